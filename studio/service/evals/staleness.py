"""What has changed in an eval and its graph since an experiment ran. It blocks."""

from __future__ import annotations

from collections.abc import Sequence

from studio.graph.merge import same
from studio.runtime.graph_changes import changes_since
from studio.runtime.reading import ThreadReader
from studio.service.evals.files.model import Eval
from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.storing import Recipe
from studio.store import experiments
from studio.store.database import Database
from studio.text.wording import counted


def changed_since(
    database: Database, eval: Eval, experiment: Experiment, runs: Sequence[CaseResult]
) -> list[str]:
    """Each in a few words, such as `the graph (node "classify")`. Empty if it would run as it did."""
    if experiment.variant not in eval.bundles:
        return [f'its variant "{experiment.variant}", which is gone']
    recipe = Recipe(database, eval, experiment.variant, experiment.mode, experiment.repeats)
    with database.read() as connection:
        row = experiments.require(connection, experiment.file, experiment.number)
    if row.fingerprint == recipe.fingerprint:
        return []
    found, now = [], recipe.columns
    if is_other := recipe.bundle.version(database.folder).digest != experiment.version:
        if (thread := next((run.thread_id for run in runs if run.thread_id), None)) is None:
            found.append("the graph")
        elif parts := changes_since(ThreadReader(database), thread, recipe.bundle):
            found.append(f"the graph ({parts})")
    if not same(row.checks, now["checks"]):
        found.append("the checks")
    elif row.minimums != now["minimums"]:
        found.append("the minimums")
    if any(now["code"].get(name, digest) != digest for name, digest in row.code.items()):
        found.append("the Python")
    before = {run.name: [dict(run.input), run.expected] for run in runs if run.status != "invalid"}
    after = {case.name: [case.input, case.expected] for case in eval.cases if not case.problem}
    if count := sum(not same(before.get(name), after.get(name)) for name in before | after):
        found.append(counted(count, "case"))
    return found or ([] if is_other else ["the cases"])
