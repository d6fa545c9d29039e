"""Stored experiments and their cases. Whoever changes one locks its batch's plan first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

from sqlalchemy import Connection, and_, bindparam, delete, func, insert, select, update

from studio.errors import NotFound
from studio.graph.fields import Json
from studio.store import batch_plans, rows
from studio.store.experiment_tables import CASES, EVALS, EXPERIMENTS
from studio.store.experiment_tables import ExperimentRow as ExperimentRow
from studio.store.tables import BATCH_ROWS, PAUSES, RECORDS

_OWN, _CASE, _ROW = EXPERIMENTS.c, CASES.c, BATCH_ROWS.c
_LIGHT = select(*(column for column in _OWN if column.name != "checks_graphs"))
_COUNTS = select(_OWN.scored, _OWN.unrecorded, _OWN.sums).where(_OWN.batch == bindparam("name"))
_CHANGE = update(EXPERIMENTS).where(_OWN.batch == bindparam("name"))
_OF_EXPERIMENT = _CASE.experiment == bindparam("of")
_CHANGE_CASE = update(CASES).where(_OF_EXPERIMENT, _CASE.number == bindparam("case"))
_AWAIT = update(CASES).where(_OF_EXPERIMENT, _CASE.number.in_(rows.KEYS)).values(awaits=_CASE.number)
_AWAITED = (
    select(CASES, _ROW.thread, _ROW.wish, _ROW.refusal, _ROW.halted, _ROW.input)
    .join(BATCH_ROWS, and_(_ROW.batch == bindparam("name"), _ROW.number == _CASE.awaits))
    .where(_OF_EXPERIMENT, _CASE.awaits > 0, _ROW.wish.is_(None))
    .order_by(_CASE.awaits)
)


def next_number(connection: Connection, file: str) -> int:
    connection.execute(rows.insert_new(connection, EVALS), {"file": file, "last": 0})
    query = update(EVALS).where(EVALS.c.file == file).values(last=EVALS.c.last + 1)
    number: int = connection.execute(query.returning(EVALS.c.last)).scalar_one()
    return number


def add(connection: Connection, columns: Mapping[str, object], cases: Sequence[Mapping[str, object]]) -> None:
    key = connection.execute(insert(EXPERIMENTS).returning(_OWN.key), columns).scalar_one()
    fresh = {"experiment": key, "scored": False, "unrecorded": False, "calls": 0, "reused": 0}
    connection.execute(insert(CASES), [{**fresh, **case} for case in cases])


def require(connection: Connection, file: str, number: int) -> ExperimentRow:
    """The experiment, without its `checks_graphs`."""
    query = _LIGHT.where(_OWN.file == file, _OWN.number == min(max(number, 0), 2**63 - 1))
    if (found := connection.execute(query).first()) is None:
        raise NotFound(f"{file} has no experiment {number}. It may have been deleted.")
    return cast(ExperimentRow, found)


def of_batch(connection: Connection, name: str) -> ExperimentRow | None:
    found = connection.execute(select(EXPERIMENTS).where(_OWN.batch == name)).first()
    return cast(ExperimentRow | None, found)


def of_file(connection: Connection, file: str) -> Sequence[ExperimentRow]:
    """The newest first."""
    query = _LIGHT.where(_OWN.file == file).order_by(_OWN.number.desc())
    return cast(Sequence[ExperimentRow], connection.execute(query).all())


def latest_of_each(connection: Connection) -> Sequence[ExperimentRow]:
    query = _LIGHT.where(_OWN.key.in_(select(func.max(_OWN.key)).group_by(_OWN.file)))
    return cast(Sequence[ExperimentRow], connection.execute(query.order_by(_OWN.file)).all())


def explain(connection: Connection, name: str, detail: str | None) -> None:
    connection.execute(_CHANGE, {"name": name, "detail": detail})


def remove(connection: Connection, key: int) -> None:
    connection.execute(delete(CASES).where(_CASE.experiment == key))
    connection.execute(delete(EXPERIMENTS).where(_OWN.key == key))


def cases(connection: Connection, experiment: ExperimentRow) -> Sequence[Any]:
    """Each `CaseRow` in order, with its `input`, and the ids that its `thread` and `checks_thread` take."""
    checks = BATCH_ROWS.alias()
    query = (
        select(CASES, _ROW.input, _ROW.thread, checks.c.thread.label("checks_thread"))
        .join(BATCH_ROWS, and_(_ROW.batch == experiment.batch, _ROW.number == _CASE.number))
        .outerjoin(checks, and_(checks.c.batch == experiment.batch, checks.c.number == _CASE.number + 1))
    )
    return connection.execute(query.where(_CASE.experiment == experiment.key).order_by(_CASE.number)).all()


def note_started(connection: Connection, key: int, numbers: Collection[int]) -> None:
    connection.execute(_AWAIT, {"of": key, "keys": list(numbers)})


def awaited(connection: Connection, experiment: ExperimentRow) -> Sequence[Any]:
    """Each `CaseRow` that is under way, with the row that it awaits, unless that waits for its turn."""
    return connection.execute(_AWAITED, {"of": experiment.key, "name": experiment.batch}).all()


def ask(connection: Connection, name: str, numbers: Collection[int]) -> None:
    query = update(BATCH_ROWS).where(_ROW.batch == name, _ROW.number.in_(rows.KEYS))
    connection.execute(query.values(wish="go"), {"keys": list(numbers)})


def ask_for_unstarted(connection: Connection, name: str) -> None:
    own = select(_OWN.key).where(_OWN.batch == name).scalar_subquery()
    unstarted = select(_CASE.number).where(_CASE.experiment == own, _CASE.awaits.is_(None), ~_CASE.scored)
    query = update(BATCH_ROWS).where(_ROW.batch == name, _ROW.number.in_(unstarted))
    connection.execute(query.values(wish="go"))


def change_case(connection: Connection, key: int, number: int, changes: Mapping[str, object]) -> None:
    connection.execute(_CHANGE_CASE, {"of": key, "case": number, **changes})


def count_scores(connection: Connection, name: str, scored: Sequence[Mapping[str, Json]]) -> None:
    """Add these cases' scores to the experiment's sums, which are exact whatever their order."""
    count, unrecorded, sums = connection.execute(_COUNTS, {"name": name}).one()
    for check, before in sums.items():
        sums[check] = str(sum((Decimal(str(it["scores"][check]["value"])) for it in scored), Decimal(before)))
    counts = {
        "scored": count + len(scored),
        "unrecorded": unrecorded + sum(it["unrecorded"] for it in scored),
    }
    connection.execute(_CHANGE, {"name": name, "sums": sums, **counts})
    batch_plans.change(connection, name)


def answered(connection: Connection, thread: int) -> Counter[tuple[tuple[str | int, ...], str]]:
    """How many of a thread's pauses have been answered or timed out, by their path and node."""
    its_record = and_(RECORDS.c.thread == PAUSES.c.thread, RECORDS.c.seq == PAUSES.c.seq)
    query = select(RECORDS.c.data).select_from(PAUSES).join(RECORDS, its_record)
    query = query.where(PAUSES.c.thread == thread, PAUSES.c.kind != "step")
    query = query.where(PAUSES.c.state.in_(("answered", "expired")))
    return Counter((tuple(record["path"]), record["node"]) for record in connection.scalars(query))
