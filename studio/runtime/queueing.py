"""What the store says of threads that a server has promised to drive, and of those whose process is gone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from time import time
from typing import Any

from sqlalchemy import select

from studio.engine.journal import Outcome
from studio.engine.records import ENTER
from studio.runtime import versions
from studio.store import leases, rows
from studio.store.database import Database
from studio.store.tables import PAUSES, THREADS

_LOCAL = THREADS.c.status == "ready", THREADS.c.runnable, THREADS.c.queue.is_(None)
_CLAIM_SECONDS = 1.0  # a script that finds a deadline passed goes on by itself within this time


@dataclass(frozen=True)
class Promise:
    """Who owes a driver to a thread. It is stored in the transaction that makes the thread ready."""

    queue: str | None = None  # the Temporal workers of this queue
    queued: bool = False  # a server, also after a restart

    def columns(self, control: rows.Control, status: str | None = None) -> dict[str, Any]:
        """For a thread that becomes ready. One that was so already keeps its place in a server's queue."""
        marked = control.copy()
        if self.queued:
            marked["queued"] = True
        elif status != "ready":
            marked.pop("queued", None)
        return {"status": "ready", "queue": self.queue, "control": marked}


NO_PROMISE = Promise()


def enqueue(database: Database, thread_id: str, queue: str | None = None) -> bool:
    """See that a ready thread is owed a driver: by the Temporal workers of the `queue`, or by this machine.

    False if it cannot be.
    """
    with database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        if row is None or row.status != "ready" or not row.runnable or row.queue not in (None, queue):
            return False
        if row.queue != queue or "queued" not in row.control:
            rows.change(connection, row.key, **Promise(queue, queued=True).columns(row.control))
    return True


def queued(database: Database) -> list[str]:
    """Oldest first."""
    query = select(THREADS.c.id, THREADS.c.control).where(*_LOCAL)
    with database.read() as connection:
        return [
            row.id for row in connection.execute(query.order_by(THREADS.c.updated)) if "queued" in row.control
        ]


def left_expired(database: Database) -> list[str]:
    """Threads whose deadline was enforced by a process that only looked, and that nobody has taken up."""
    query = (
        select(THREADS.c.id, THREADS.c.control)
        .join(PAUSES, PAUSES.c.thread == THREADS.c.key)
        .where(PAUSES.c.state == "expired", ~PAUSES.c.used, *_LOCAL)
        .where(THREADS.c.updated < time() - _CLAIM_SECONDS)
    )
    with database.read() as connection:
        return list({row.id for row in connection.execute(query) if "queued" not in row.control})


def asked_to_stop(database: Database, thread_ids: Collection[str]) -> set[str]:
    query = select(THREADS.c.id, THREADS.c.control).where(THREADS.c.id.in_(thread_ids))
    with database.read() as connection:
        return {row.id for row in connection.execute(query) if row.control.get("stop")}


def goes_on(database: Database, thread_id: str) -> bool:
    """Whether a thread is driven or waits to be, and is not asked to stop."""
    with database.read() as connection:
        row = rows.find(connection, thread_id)
    return row is not None and row.status in ("ready", "running") and not row.control.get("stop")


def record_death(database: Database, thread_id: str, how: str, *, unstarted: bool = False) -> None:
    """Say why a thread has lost its driver. `how` is a clause, such as "The process exited with code 3".

    With `unstarted`, a thread that is still ready counts too: its process died before taking it.
    """
    with database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        lost = row is not None and row.status == "running" and not leases.is_alive(row)
        if row is None or not (lost or (unstarted and row.status == "ready")):
            return
        progress = versions.progress_of(connection, row)
        entering = [cursor for cursor in progress.cursors.values() if cursor.stage == ENTER and lost]
        # A start is stored a moment late, so the only branch may have died without one.
        started = [cursor for cursor in entering if cursor.id in progress.unfinished or len(entering) == 1]
        names = list(dict.fromkeys(f'"{cursor.node}"' for cursor in started))
        where = f" in {', '.join(names[:5])}" if names else ""
        outcome = Outcome("crashed", None, f"{how}{where}. Every finished step is kept: resume to go on.")
        rows.append(connection, row.key, [outcome.record()])
        rows.change(
            connection,
            row.key,
            status=outcome.status,
            detail=outcome.detail,
            steps=rows.last_step(connection, row.key),
            control={name: value for name, value in row.control.items() if name != "queued"},
            lease=None,
            holder=None,
            expires=None,
        )
