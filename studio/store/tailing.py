"""Cheap looks at the store, which tell whether anything has changed without reading what."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Connection, bindparam, cast, func, select

from studio.engine.records import Record
from studio.store import leases, lifecycle, pauses, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.tables import THREADS

_LEASES = select(THREADS.c.key, THREADS.c.lease, THREADS.c.holder, THREADS.c.expires)
_DRIVEN = _LEASES.where(THREADS.c.phase.in_(sorted(lifecycle.DRIVEN)))
_MARKS = _LEASES.add_columns(
    THREADS.c.id, THREADS.c.phase, THREADS.c.signal, rows.LAST_SEQ.label("seq")
).where(THREADS.c.id.in_(bindparam("ids", expanding=True)))
# A sum, since changes need not be committed in the order of their times.
_TOTALS = select(func.count(), func.sum(cast(THREADS.c.updated * 1000, BigInteger)))


@dataclass(frozen=True)
class ThreadUpdate:
    """A thread as it stood at one moment, and its next records."""

    summary: Summary
    records: list[tuple[int, Record]]
    behind: bool  # more records were there already, so the summary is ahead of these


def update(database: Database, thread_id: str, after: int, limit: int) -> ThreadUpdate:
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        records = list(rows.records(connection, row.key, after=after, limit=limit))
        behind = len(records) == limit and records[-1][0] < rows.last_seq(connection, row.key)
        return ThreadUpdate(summary_of(row), records, behind)


def thread_marks(database: Database, thread_ids: Collection[str]) -> dict[str, Hashable]:
    """For each thread that exists, a value that differs once it has changed in any way."""
    with database.read() as connection:
        found = connection.execute(_MARKS, {"ids": list(thread_ids)}).all()
        lost = _without_driver(connection, [row for row in found if row.phase in lifecycle.DRIVEN])
    return {row.id: (row.key, row.seq, row.signal, row.key in lost) for row in found}


def list_mark(database: Database) -> Hashable:
    """Differs once a thread has come or gone, changed its status, or met a pause."""
    with database.read() as connection:
        lost = _without_driver(connection, connection.execute(_DRIVEN).all())
        return (*connection.execute(_TOTALS).one(), lost)


def _without_driver(connection: Connection, driven: Iterable[Any]) -> frozenset[int]:
    """The keys of those that no longer show as running: the one change of status that is not stored."""
    if not (keys := [row.key for row in leases.lapsed(driven)]):
        return frozenset()
    lapsed = rows.where(connection, THREADS.c.key.in_(keys))
    return frozenset(row.key for row in lapsed if lifecycle.status_of(row) != "running")


def inbox_mark(database: Database) -> tuple[int, Hashable]:
    """How many pauses wait for a person, and a value that differs once they are others, or revised."""
    with database.read() as connection:
        waiting = frozenset(pauses.open_ids(connection).items())
    return len(waiting), hash(waiting)
