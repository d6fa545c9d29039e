"""A batch's stored rows: how each stands, and what has been asked for it.

A row's status is its thread's, or else `unstarted`, `invalid`, `changed`, `deleted` or `rejected`. The
database works it out, so that a page of a long batch is read without its other rows.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    case,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from studio.engine.execution import STOPPED
from studio.graph.fields import Json
from studio.store import batch_reviews, lifecycle, pauses, rows
from studio.store.spending import Spent, spent_by
from studio.store.tables import BATCH_ROWS, LEDGER, PAUSES, THREADS
from studio.store.tables import StoredRow as StoredRow
from studio.store.tables import Wish as Wish

# Any other stop was a person's decision or the cycle guard's, which going on with the batch must not undo.
STOPS_RESUMED = ("interrupted", "budget")

_ROW, _THREAD = BATCH_ROWS.c, THREADS.c
_JOINED = BATCH_ROWS.outerjoin(THREADS, _THREAD.id == _ROW.thread)
_OF_BATCH = _ROW.batch == bindparam("of")
_CHANGE = update(BATCH_ROWS).where(_OF_BATCH, _ROW.number == bindparam("row"))
_ASKED = (
    select(BATCH_ROWS).where(_OF_BATCH, _ROW.wish.is_not(None)).order_by(_ROW.number).limit(bindparam("most"))
)
# Joined to a text, so that the database looks among the few that run, not among all of the batch.
_ACTIVE = select(THREADS).where(
    _THREAD.phase.in_(sorted(lifecycle.DRIVEN | {"queued"})), _THREAD.batch + "" == bindparam("of")
)
_NO_THREAD = _THREAD.key.is_(None)
_NOT_ASKED = _ROW.wish.is_(None)
_HALTED = and_(_ROW.halted, _THREAD.reason == STOPPED.reason)


class NewRow(TypedDict):
    number: int
    line: int
    key: str
    thread: str | None
    cells: dict[str, Json] | None
    typed: dict[str, Json] | None
    input: dict[str, Json] | None
    input_digest: str | None
    problem: str | None
    on_disk: bool


@dataclass(frozen=True)
class Standing:
    """A stored row, with what the store has of its thread."""

    row: StoredRow
    status: str
    thread_key: int | None
    reason: str | None
    detail: str | None
    updated: float | None


@dataclass(frozen=True)
class Tally:
    """So many rows are alike in all of this."""

    status: str
    is_left: bool  # they go on when the batch does
    on_disk: bool
    count: int


def add(connection: Connection, name: str, new: Sequence[NewRow]) -> None:
    if new:
        connection.execute(insert(BATCH_ROWS), [{"batch": name, **each} for each in new])


def clear(connection: Connection, name: str) -> None:
    connection.execute(delete(BATCH_ROWS).where(_ROW.batch == name))


def change(connection: Connection, row: StoredRow, **changes: object) -> None:
    connection.execute(_CHANGE, {"of": row.batch, "row": row.number, **changes})


def active(connection: Connection, name: str) -> list[rows.ThreadRow]:
    """The batch's threads that have a driver, or are queued for one."""
    found = cast(Sequence[rows.ThreadRow], connection.execute(_ACTIVE, {"of": name}).all())
    return [row for row in found if lifecycle.status_of(row) != "crashed"]


def _status(connection: Connection, name: str) -> ColumnElement[str]:
    driven = rows.where(connection, _THREAD.phase.in_(sorted(lifecycle.DRIVEN)), _THREAD.batch.is_not(None))
    lost = [(row.key, status) for row in driven if (status := lifecycle.status_of(row)) != "running"]
    refused: Any = bindparam(
        None, batch_reviews.rejected(connection, name), expanding=True, literal_execute=True
    )
    return case(
        (_ROW.problem.is_not(None), "invalid"),
        (and_(_NO_THREAD, _NOT_ASKED, _ROW.refusal.is_not(None)), "failed"),
        (and_(_NO_THREAD, _NOT_ASKED, _ROW.pruned), "deleted"),
        (_NO_THREAD, "unstarted"),
        (_ROW.wish == "retry", "ready"),
        (_ROW.input_digest != _THREAD.input_digest, "changed"),
        *(
            (_THREAD.key.in_([key for key, its in lost if its == status]), status)
            for status in {its for _, its in lost}
        ),
        (_THREAD.phase.in_(sorted(lifecycle.DRIVEN)), "running"),
        (_THREAD.phase == "queued", "ready"),
        (and_(_THREAD.phase == "stopped", _THREAD.reason == "rejected"), "rejected"),
        (and_(_THREAD.phase == "completed", _THREAD.key.in_(refused)), "rejected"),
        else_=_THREAD.phase,
    )


def _is_left(status: ColumnElement[str]) -> ColumnElement[bool]:
    resumed = or_(_HALTED, _THREAD.reason.in_(STOPS_RESUMED))
    return or_(
        status.in_(("unstarted", "crashed")),
        and_(status == "ready", or_(_THREAD.phase != "queued", ~_NOT_ASKED)),
        and_(status == "stopped", resumed),
    )


def tally(connection: Connection, name: str) -> list[Tally]:
    status = _status(connection, name)
    on_disk = case((and_(_ROW.on_disk, _NO_THREAD), 1), else_=0)
    left = case((_is_left(status), 1), else_=0)
    each = select(status.label("status"), left.label("is_left"), on_disk.label("on_disk"))
    alike = each.select_from(_JOINED).where(_ROW.batch == name).subquery()
    found: Any = connection.execute(select(*alike.c, func.count()).group_by(*alike.c))
    return [Tally(its, bool(left), bool(disk), count) for its, left, disk, count in found]


def standings(
    connection: Connection, name: str, status: str = "", *, limit: int | None = None, offset: int = 0
) -> list[Standing]:
    """The batch's rows in order: all of them, or those of one status."""
    its = _status(connection, name)
    told = (
        its.label("status"),
        _THREAD.key.label("thread_key"),
        _THREAD.reason,
        _THREAD.detail,
        _THREAD.updated,
    )
    query = select(BATCH_ROWS, *told).select_from(_JOINED).where(_ROW.batch == name)
    query = (query.where(its == status) if status else query).order_by(_ROW.number)
    found = connection.execute(query.limit(limit).offset(offset))
    return [
        Standing(cast(StoredRow, each), each.status, each.thread_key, each.reason, each.detail, each.updated)
        for each in found
    ]


def ask(connection: Connection, name: str, wish: Wish) -> None:
    """Note a wish for the rows that are left or, to retry, for those that failed. An earlier wish stands."""
    status = _status(connection, name)
    wanted = (
        status == "failed" if wish == "retry" else and_(_is_left(status), ~and_(_ROW.on_disk, _NO_THREAD))
    )
    chosen = select(_ROW.number).select_from(_JOINED).where(_ROW.batch == name, wanted).correlate(None)
    query = update(BATCH_ROWS).where(_ROW.batch == name, _ROW.number.in_(chosen), _NOT_ASKED)
    connection.execute(query.values(wish=wish))


def ask_afresh(connection: Connection, name: str, numbers: Collection[int]) -> None:
    """These rows have no thread now, and their files are stored. They are to start as new ones do."""
    query = update(BATCH_ROWS).where(_ROW.batch == name, _ROW.number.in_(rows.KEYS))
    afresh = query.values(wish="go", refusal=None, halted=False, pruned=False, on_disk=False)
    connection.execute(afresh, {"keys": list(numbers)})


def asked(connection: Connection, name: str, limit: int) -> Sequence[StoredRow]:
    return cast(Sequence[StoredRow], connection.execute(_ASKED, {"of": name, "most": limit}).all())


def drop_wishes(connection: Connection, name: str) -> None:
    connection.execute(update(BATCH_ROWS).where(_ROW.batch == name, ~_NOT_ASKED).values(wish=None))


def halt(connection: Connection, name: str, thread_ids: Iterable[str]) -> None:
    """Note that these rows' threads were stopped with the batch, and so go on with it."""
    chosen = _ROW.batch == name, _ROW.thread.in_(list(thread_ids))
    connection.execute(update(BATCH_ROWS).where(*chosen).values(halted=True))


def interrupt_halted(connection: Connection, name: str) -> None:
    """Mark the rows that were stopped with the batch as interrupted, so that `studio batch` resumes them."""
    halted = select(_THREAD.key).select_from(_JOINED).where(_ROW.batch == name, _HALTED).correlate(None)
    connection.execute(update(THREADS).where(_THREAD.key.in_(halted)).values(reason="interrupted"))


def _ids(name: str) -> Select[Any]:
    return select(_THREAD.id).where(_THREAD.batch == name)


def spending(connection: Connection, name: str) -> Spent:
    """What the batch's present threads have spent."""
    return sum(spent_by(connection, (), LEDGER.c.thread.in_(_ids(name))).values(), Spent())


def spending_of(connection: Connection, thread_ids: Collection[str]) -> dict[str, Spent]:
    found = spent_by(connection, (LEDGER.c.thread,), LEDGER.c.thread.in_(thread_ids))
    return {thread_id: spent for (thread_id,), spent in found.items()}


def waiting(connection: Connection, name: str, among: Collection[str] | None = None) -> set[str]:
    """The batch's threads that have a question for a person."""
    query = _ids(name).join(PAUSES, PAUSES.c.thread == _THREAD.key)
    query = query.where(PAUSES.c.state == "open", pauses.FOR_PEOPLE)
    return set(connection.scalars(query if among is None else query.where(_THREAD.id.in_(among))))


def finished(connection: Connection, name: str) -> Sequence[rows.ThreadRow]:
    """The rows' threads that have a result, or wait for a person. Each has only what names its version."""
    query = select(_THREAD.key, _THREAD.id, _THREAD.version, _THREAD.folder).select_from(_JOINED)
    query = query.where(
        _ROW.batch == name, _status(connection, name).in_(("completed", "rejected", "paused", "stopped"))
    )
    return cast(Sequence[rows.ThreadRow], connection.execute(query).all())


def last_version(connection: Connection, name: str) -> str | None:
    """That of the batch's newest thread."""
    query = select(_THREAD.version).where(_THREAD.batch == name).order_by(_THREAD.key.desc())
    return cast(str | None, connection.scalar(query.limit(1)))
