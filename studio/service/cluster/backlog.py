"""What the store says of a queue's threads. It, and not Temporal, decides whether one is to be driven."""

from __future__ import annotations

from time import time
from typing import Literal

from sqlalchemy import Connection, select

from studio.engine.journal import Outcome
from studio.runtime.starting import idle_row
from studio.store import leases, rows
from studio.store.database import Database
from studio.store.listing import Filter, Summary, summary_of
from studio.store.tables import THREADS

MAX_CRASHES = 5  # with no step in between
_HAND_OVER_SECONDS = 1.0  # for which a thread is left to whoever made it ready


def is_owed(summary: Summary) -> bool:
    """Whether the workers have yet to bring the thread to rest."""
    return summary.queue is not None and summary.runnable and summary.status in ("ready", "running")


def undriven(database: Database, queue: str, limit: int) -> list[tuple[str, int]]:
    """The threads that have waited longest, each with a number that is new whenever it is ready anew."""
    query = select(THREADS.c.id, THREADS.c.signal).where(THREADS.c.queue == queue, THREADS.c.runnable)
    query = query.where(THREADS.c.updated < time() - _HAND_OVER_SECONDS)
    with database.read() as connection:
        query = query.where(*Filter(statuses=("ready",)).where(connection))
        return [
            (row.id, row.signal) for row in connection.execute(query.order_by(THREADS.c.updated).limit(limit))
        ]


def standing(database: Database, queue: str, thread_id: str) -> Literal["free", "busy", "settled"]:
    with database.read() as connection:  # with no lock, which a frozen driver may hold
        row = rows.find(connection, thread_id)
    if row is None or row.queue != queue or not is_owed(summary := summary_of(row)):
        return "settled"
    if leases.has_crashed(row) and not _forgive_crash(database, thread_id):
        return "settled"
    return "busy" if summary.status == "running" else "free"


def _forgive_crash(database: Database, thread_id: str) -> bool:
    """A node that kills its process would otherwise kill every worker in turn, for ever."""
    with database.write() as connection:
        row = idle_row(connection, thread_id)
        if row.status != "crashed":
            return True
        control: rows.Control = row.control
        step = rows.last_step(connection, row.key)
        at, count = control.pop("crashes", (step, 0))
        count = count + 1 if at == step else 1
        if count < MAX_CRASHES:
            control["crashes"] = (step, count)
            rows.change(connection, row.key, status="ready", detail=None, control=control)
            return True
        detail = (
            f"It lost its worker {count} times after step {step}, so it is not tried again. "
            "Look for a node that ends its process or runs out of memory, then resume."
        )
        _unqueue(connection, row.key, detail, steps=step, control=control)
        return False


def refuse(database: Database, thread_id: str, detail: str) -> None:
    """Give up on a thread that could not even be taken, which would otherwise be offered for ever."""
    with database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        if row is not None and row.status == "ready":
            _unqueue(connection, row.key, detail)


def _unqueue(connection: Connection, key: int, detail: str, **more: object) -> None:
    rows.append(connection, key, [Outcome("crashed").record()])
    rows.change(connection, key, status="crashed", queue=None, detail=detail, **more)
