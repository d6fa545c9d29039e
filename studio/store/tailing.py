"""Cheap looks at the store, which tell whether anything has changed without reading what."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from time import time

from sqlalchemy import BigInteger, cast, func, select

from studio.engine.records import Record
from studio.store import leases, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.tables import PAUSES, RECORDS, THREADS

_STOPPING_SECONDS = 5
_LAST_SEQ = select(func.max(RECORDS.c.seq)).where(RECORDS.c.thread == THREADS.c.key).scalar_subquery()


@dataclass(frozen=True)
class ThreadUpdate:
    """A thread as it stood at one moment, and its next records."""

    summary: Summary
    records: list[tuple[int, Record]]
    behind: bool  # more records were there already, so the summary is ahead of these


def _summary(row: rows.ThreadRow) -> Summary:
    """A worker that was killed on request is about to be stored as stopped, which is no crash."""
    summary = summary_of(row)
    is_stopping = (
        row.status == "running" and row.control.get("stop") and time() < row.updated + _STOPPING_SECONDS
    )
    return replace(summary, status="running") if is_stopping else summary


def update(database: Database, thread_id: str, after: int, limit: int) -> ThreadUpdate:
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        records = list(rows.records(connection, row.key, after=after, limit=limit))
        behind = len(records) == limit and records[-1][0] < rows.last_seq(connection, row.key)
        return ThreadUpdate(_summary(row), records, behind)


def thread_marks(database: Database, thread_ids: Collection[str]) -> dict[str, Hashable]:
    """For each thread that exists, a value that differs once it has changed in any way."""
    query = select(THREADS, _LAST_SEQ.label("seq")).where(THREADS.c.id.in_(thread_ids))
    with database.read() as connection:
        return {
            row.id: (row.key, row.seq, row.signal, _summary(row).status) for row in connection.execute(query)
        }


def list_mark(database: Database) -> Hashable:
    """Differs once a thread has come or gone, changed its status, or met a pause."""
    # A sum, since changes need not be committed in the order of their times.
    totals = select(func.count(), func.sum(cast(THREADS.c.updated * 1000, BigInteger)))
    running = select(THREADS).where(THREADS.c.status == "running")
    with database.read() as connection:
        dead = frozenset(row.key for row in connection.execute(running) if not leases.is_alive(row))
        return (*connection.execute(totals).one(), dead)


def inbox_mark(database: Database) -> tuple[int, Hashable]:
    """How many pauses wait for a person, and a value that differs once they are others, or revised."""
    query = select(PAUSES.c.id, PAUSES.c.seq).where(PAUSES.c.state == "open", PAUSES.c.kind != "step")
    with database.read() as connection:
        waiting = frozenset(map(tuple, connection.execute(query)))
    return len(waiting), hash(waiting)
