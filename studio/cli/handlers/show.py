"""`show`, `threads` and `cost`: reading the store. They run no user code and create no store."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence

from studio.cli import report
from studio.cli.project import Project
from studio.cli.terminal import Terminal, styled
from studio.cli.wording import coloured, in_brief, place
from studio.errors import InputError, NotFound, did_you_mean
from studio.graph.fields import Json
from studio.runtime.costs import cost_report
from studio.runtime.listing import STATUSES, Filter, Summary
from studio.runtime.run import as_json
from studio.runtime.trace.history import Step
from studio.text.wording import clock

_ON_A_TERMINAL = 50
_LISTED = (
    "thread_id",
    "status",
    "reason",
    "graph",
    "name",
    "steps",
    "parent",
    "parent_step",
    "created",
    "updated",
)


def filter_of(statuses: Collection[str], search: str, days: float | None = None) -> Filter:
    for status in statuses:
        if status not in STATUSES:
            advice = did_you_mean(status, STATUSES) or f" Use one of: {', '.join(STATUSES)}."
            raise InputError(f'"{status}" is not a status.{advice}')
    return Filter(statuses, text=search, before=None if days is None else time.time() - days * 86_400)


def _listed(thread: Summary) -> dict[str, Json]:
    return {name: getattr(thread, name) for name in _LISTED}


def show(terminal: Terminal, db: str | None, thread_id: str) -> None:
    project = Project(db)
    try:
        run = project.threads.get(thread_id)
    except NotFound:
        raise project.no_thread(thread_id) from None
    thread, steps = project.threads.summary(thread_id), project.threads.history(thread_id)
    if terminal.as_json:
        history = [{"step": s.step, "kind": s.kind, "node": s.node, "path": s.path} for s in steps]
        return terminal.document(_listed(thread) | as_json(run) | {"history": history})
    forked = f", forked from {thread.parent} at step {thread.parent_step}" if thread.parent else ""
    terminal.result(f"{thread.graph or 'A program'}, started {clock(thread.created)}{forked}", "dim")
    terminal.result("\nSteps", "bold")
    terminal.table([(f"  {step.step}", _step_name(step), (_step_effect(step), "dim")) for step in steps])
    terminal.result("\nState", "bold")
    for name, value in run.state.items():
        terminal.result(report.labelled(name, value))
    terminal.result()
    for line in report.standing(project, run):
        terminal.result(line)
    return None


def _step_name(step: Step) -> str:
    return place(step.path, step.node) if step.kind == "node" else f"({step.kind})"


def _step_effect(step: Step) -> str:
    if step.error:
        return f"failed with {step.error['type']}, handled"
    return "  ".join(f"{name}={in_brief(value)}" for name, value in step.updates.items())


def threads(terminal: Terminal, db: str | None, wanted: Filter, limit: int | None) -> None:
    stored = Project(db).threads
    stored.enforce_deadlines()
    if limit is None and not terminal.as_json and terminal.out.file.isatty():
        limit = _ON_A_TERMINAL
    found = stored.summaries(wanted, limit=limit)
    if terminal.as_json:
        return terminal.document([_listed(thread) for thread in found])
    if not found:
        return terminal.note(
            "No threads match." if stored.count() else "No threads yet. `studio run` starts one."
        )
    list_threads(terminal, found)
    if (total := stored.count(wanted)) > len(found):
        terminal.note(f"The newest {len(found):,} of {total:,}. --limit shows more.", "dim")
    return None


def list_threads(terminal: Terminal, found: Sequence[Summary]) -> None:
    heading = [(title, "dim") for title in ("THREAD", "STATUS", "UPDATED", "GRAPH")]
    rows = [(t.thread_id, coloured(t.status), clock(t.updated), t.graph) for t in found]
    terminal.table([heading, *rows])


def cost(terminal: Terminal, db: str | None, thread_id: str | None, by: Sequence[str], as_csv: bool) -> None:
    project = Project(db)
    try:
        costs = cost_report(project.database, thread_id, by)
    except NotFound:
        raise project.no_thread(thread_id or "") from None
    terminal.document(costs.to_dict())
    terminal.result(styled(costs.to_csv().removesuffix("\n") if as_csv else str(costs)))
