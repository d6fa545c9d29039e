"""Cheap looks at the store, which tell whether anything has changed without reading what."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, cast, func, select

from studio.engine.records import Record
from studio.store import lifecycle, pauses, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.tables import RECORDS, THREADS

_LAST_SEQ = select(func.max(RECORDS.c.seq)).where(RECORDS.c.thread == THREADS.c.key).scalar_subquery()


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
    query = select(THREADS, _LAST_SEQ.label("seq")).where(THREADS.c.id.in_(thread_ids))
    with database.read() as connection:
        found: Any = connection.execute(query)
        return {row.id: (row.key, row.seq, row.signal, lifecycle.status_of(row)) for row in found}


def list_mark(database: Database) -> Hashable:
    """Differs once a thread has come or gone, changed its status, or met a pause."""
    # A sum, since changes need not be committed in the order of their times.
    totals = select(func.count(), func.sum(cast(THREADS.c.updated * 1000, BigInteger)))
    with database.read() as connection:
        driven = rows.where(connection, THREADS.c.phase.in_(lifecycle.DRIVEN))
        dead = frozenset(row.key for row in driven if lifecycle.status_of(row) != "running")
        return (*connection.execute(totals).one(), dead)


def inbox_mark(database: Database) -> tuple[int, Hashable]:
    """How many pauses wait for a person, and a value that differs once they are others, or revised."""
    with database.read() as connection:
        waiting = frozenset(pauses.open_ids(connection).items())
    return len(waiting), hash(waiting)
