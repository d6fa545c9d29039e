"""Reading stored experiments. Every function here blocks on the database, and reads no file."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from decimal import Decimal
from typing import Any, cast

from studio.service.evals.results import CaseResult, CheckResult, Experiment, Mode, Score
from studio.store import batch_plans, batches, lifecycle
from studio.store import experiments as stored
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection, Database
from studio.store.experiments import ExperimentRow
from studio.store.rows import ThreadRow


def experiments(database: Database, file: str) -> list[Experiment]:
    """Those of the eval file at this path in the project, the newest first."""
    with database.read() as connection:
        return [experiment_of(connection, row) for row in stored.of_file(connection, file)]


def experiment(database: Database, file: str, number: int) -> Experiment:
    """Raises `NotFound`."""
    with database.read() as connection:
        return experiment_of(connection, stored.require(connection, file, number))


def latest_of_each(database: Database) -> dict[str, Experiment]:
    """By eval file."""
    with database.read() as connection:
        return {row.file: experiment_of(connection, row) for row in stored.latest_of_each(connection)}


def mark(database: Database) -> Hashable:
    """Differs once an experiment has come, gone, scored a case or changed its status."""
    with database.read() as connection:
        left = [
            each.name for each in batch_plans.meant_to_run(connection) if not batch_plans.is_attended(each)
        ]
        return (*batch_plans.mark(connection), *left)


def cases(database: Database, experiment: Experiment) -> list[CaseResult]:
    """In the file's order, with each case's repeats together. A thread that was deleted has no id here."""
    with database.read() as connection:
        row = stored.require(connection, experiment.file, experiment.number)
        threads = {thread.id: thread for thread in batches.threads(connection, row.batch)}
        return [_case_of(case, threads) for case in stored.cases(connection, row)]


def experiment_of(connection: Connection, row: ExperimentRow) -> Experiment:
    plan = batch_plans.require(connection, row.batch)
    checks = [
        CheckResult(name, check["kind"], check["rule"], row.minimums.get(name), float(mean), check["version"])
        for name, check in row.checks.items()
        for mean in [Decimal(row.sums[name]) / row.total]
    ]
    status, detail = _standing(connection, row, plan)
    is_enough = all(each.mean >= (each.minimum or 0) for each in checks)
    return Experiment(
        file=row.file,
        number=row.number,
        variant=row.variant,
        graph=plan.graph,
        version=str(plan.version),
        created=plan.created,
        status=status,
        repeats=row.repeats,
        total=row.total,
        scored=row.scored,
        checks=checks,
        passed=status == "finished" and is_enough and not row.unrecorded,
        spent=batches.spent(connection, row.batch),
        detail=detail,
        mode=cast(Mode, row.mode),
        budget=plan.budget,
        unrecorded=row.unrecorded,
    )


def _standing(connection: Connection, row: ExperimentRow, plan: PlanRow) -> tuple[Any, str | None]:
    if batch_plans.is_attended(plan):
        return "running", None
    if plan.lease:
        return "crashed", "The process that ran it has ended."
    if row.scored == row.total:
        return "finished", None
    if plan.stopped:
        return "stopped", row.detail or "It was stopped."
    if plan.budget is not None and batches.is_spent(connection, plan.name, plan.budget):
        return "stopped", batches.budget_advice(plan.budget, plan.name)
    return "stopped", "It was interrupted."


def _case_of(case: Any, threads: Mapping[str, ThreadRow]) -> CaseResult:
    thread = threads.get(case.thread)
    return CaseResult(
        name=case.name,
        repeat=case.repeat,
        status=case.status or (lifecycle.status_of(thread) if thread else "unstarted"),
        thread_id=thread.id if thread else None,
        input=case.input or {},
        expected=case.expected,
        output=case.output,
        scores={name: Score(**score) for name, score in case.scores.items()} if case.scored else {},
        detail=case.detail if case.status or not thread else thread.detail,
        cost=case.cost,
        seconds=case.seconds,
        calls=case.calls,
        reused=case.reused,
        checks_thread_id=case.checks_thread if case.checks_thread in threads else None,
        unrecorded=case.unrecorded,
    )
