"""A thread's notifications that have failed: reading them, and having them tried again."""

from __future__ import annotations

from studio.store import outbox, rows
from studio.store.database import Database
from studio.store.outbox import Failure, Scope


def failures_of(database: Database, thread_id: str) -> list[Failure]:
    with database.read() as connection:
        return outbox.failures(connection, Scope(thread_id))


def try_again(database: Database, thread_id: str) -> None:
    """Make them due now, for whichever sender comes first."""
    with database.write() as connection:
        outbox.try_again(connection, Scope(rows.require(connection, thread_id).id))


def not_delivered(event: str, error: str) -> str:
    return f'The "{event}" notification was not delivered. {error}'
