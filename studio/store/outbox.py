"""Notifications that are still to be delivered. Each is added in the transaction of its event.

A sender claims one by putting its `due` off for the length of a lease. So the claim of a sender that has died
runs out by itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from time import time
from typing import Any, cast
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from studio.store import pauses, rows
from studio.store.outbox_table import OUTBOX, NotificationRow
from studio.store.tables import PAUSES, THREADS

_MOST_FAILURES = 20
_COLUMN = OUTBOX.c
_PAUSE_IS_OPEN = select(PAUSES.c.id).where(PAUSES.c.id == _COLUMN.pause, PAUSES.c.state == "open").exists()
_STILL_MATTERS = _COLUMN.pause.is_(None) | _PAUSE_IS_OPEN


@dataclass(frozen=True)
class Scope:
    """The notifications of one thread, of one batch, or else all."""

    thread_id: str | None = None
    batch: str | None = None

    def where(self) -> list[ColumnElement[bool]]:
        given = (THREADS.c.id, self.thread_id), (THREADS.c.batch, self.batch)
        return [
            _COLUMN.thread.in_(select(THREADS.c.key).where(column == value))
            for column, value in given
            if value is not None
        ]


@dataclass(frozen=True)
class Claim:
    row: NotificationRow
    thread: rows.ThreadRow
    lease: str


@dataclass(frozen=True)
class Failure:
    """A notification whose last attempt has failed."""

    id: str
    event: str
    attempts: int
    error: str
    next_attempt: float | None  # `None` once it is given up


def _is_told(row: rows.ThreadRow) -> bool:
    return bool(row.notifies) and row.experiment is None and row.trial is None


def add_end(
    connection: Connection, row: rows.ThreadRow, event: str, why: str | None = None, delay: float = 0
) -> None:
    if _is_told(row):
        _add(connection, row, event, [None], why, delay)


def add_pauses(connection: Connection, row: rows.ThreadRow, after: int) -> None:
    """For the pauses in the inbox that were asked after that record."""
    if _is_told(row):
        asked = PAUSES.c.thread == row.key, PAUSES.c.state == "open", PAUSES.c.seq > after, pauses.FOR_PEOPLE
        _add(connection, row, "pause", connection.scalars(select(PAUSES.c.id).where(*asked)).all(), None, 0)


def _add(
    connection: Connection,
    row: rows.ThreadRow,
    event: str,
    pause_ids: Sequence[str | None],
    why: str | None,
    delay: float,
) -> None:
    entries, now = rows.version(connection, row.version)[0]["graph"].get("notify", ()), time()
    shared = {"thread": row.key, "version": row.version, "event": event, "why": why, "attempts": 0}
    new = [
        {
            **shared,
            "id": f"msg_{uuid4().hex}",
            "entry": index,
            "receiver": sha256(ascii(entry.get("url")).encode()).hexdigest()[:16],
            "pause": pause_id,
            "created": now,
            "due": now + delay,
        }
        for index, entry in enumerate(entries)
        if event in entry.get("on", ())
        for pause_id in pause_ids
    ]
    if new:
        connection.execute(insert(OUTBOX), new)


def take_back_crash(connection: Connection, row: rows.ThreadRow) -> None:
    """The thread goes on before the notification of its crash was due."""
    if row.notifies:
        untried = _COLUMN.error.is_(None), _COLUMN.lease.is_(None), _COLUMN.due > time()
        its_crash = _COLUMN.thread == row.key, _COLUMN.event == "crashed"
        connection.execute(delete(OUTBOX).where(*its_crash, *untried))


def receivers_due(connection: Connection, scope: Scope) -> list[str]:
    query = select(_COLUMN.receiver).where(_COLUMN.due <= time(), *scope.where())
    return list(connection.scalars(query.distinct()))


def claim(
    connection: Connection, receiver: str, scope: Scope, most: int, seconds: float, late: float = 0
) -> list[Claim]:
    """Lease those that have been due longest, and for `late` seconds. Those of past pauses are dropped."""
    query = select(OUTBOX, _STILL_MATTERS.label("matters")).order_by(_COLUMN.due).limit(most)
    query = query.where(_COLUMN.receiver == receiver, _COLUMN.due <= time() - late, *scope.where())
    query = query.with_for_update(skip_locked=True, of=OUTBOX)
    found = connection.execute(query).all()
    while over := [row.id for row in found if not row.matters]:
        connection.execute(delete(OUTBOX).where(_COLUMN.id.in_(over)))
        found = connection.execute(query).all()
    lease = uuid4().hex
    taking = update(OUTBOX).where(_COLUMN.id.in_([row.id for row in found]))
    connection.execute(taking.values(lease=lease, due=time() + seconds))
    threads = {row.key: row for row in rows.where(connection, THREADS.c.key.in_([r.thread for r in found]))}
    return [Claim(cast(NotificationRow, row), threads[row.thread], lease) for row in found]


def renew(connection: Connection, claimed: Claim, seconds: float) -> None:
    _change(connection, claimed, due=time() + seconds)


def note_failure(connection: Connection, claimed: Claim, error: str, wait: float | None) -> bool:
    """Give up the lease. With no `wait`, it is not tried again. False if it is this sender's no more."""
    due = None if wait is None else time() + wait
    return _change(connection, claimed, lease=None, due=due, error=error, attempts=claimed.row.attempts + 1)


def _change(connection: Connection, claimed: Claim, **values: Any) -> bool:
    own = update(OUTBOX).where(_COLUMN.id == claimed.row.id, _COLUMN.lease == claimed.lease)
    return bool(connection.execute(own.values(values)).rowcount)


def remove(connection: Connection, notification_id: str) -> None:
    connection.execute(delete(OUTBOX).where(_COLUMN.id == notification_id))


def failures(connection: Connection, scope: Scope) -> list[Failure]:
    """The latest, newest first."""
    query = select(_COLUMN.id, _COLUMN.event, _COLUMN.attempts, _COLUMN.error, _COLUMN.due)
    query = query.where(_COLUMN.error.is_not(None), _STILL_MATTERS, *scope.where())
    query = query.order_by(_COLUMN.created.desc(), _COLUMN.id).limit(_MOST_FAILURES)
    return [Failure(*row) for row in connection.execute(query)]


def try_again(connection: Connection, scope: Scope) -> None:
    """Make the failed ones due now, but for those being sent. One that was given up starts afresh."""
    failed = update(OUTBOX).where(_COLUMN.error.is_not(None), _COLUMN.lease.is_(None), *scope.where())
    connection.execute(failed.where(_COLUMN.due.is_(None)).values(attempts=0))
    connection.execute(failed.values(due=time()))
