"""The threads that one person has begun on a graph's chat page."""

from __future__ import annotations

from collections.abc import Collection
from typing import cast

from sqlalchemy import select

from studio.engine.records import StepRecord
from studio.store.database import Database
from studio.store.tables import RECORDS, THREADS

VIA = "chat"
_FIRST_INPUT = 2  # its sequence number: a new thread stores its version, and then that


def latest(database: Database, graph: str, owner: str | None, limit: int) -> list[tuple[str, str]]:
    """Their ids and phases, the last to change first. The server's own token is the owner `None`."""
    column = THREADS.c
    theirs = column.via == VIA, column.graph == graph, column.owner == owner
    query = select(column.id, column.phase).where(*theirs).order_by(column.updated.desc(), column.key)
    with database.read() as connection:
        return [(row.id, row.phase) for row in connection.execute(query.limit(limit))]


def first_inputs(database: Database, thread_ids: Collection[str]) -> dict[str, StepRecord]:
    query = select(THREADS.c.id, RECORDS.c.data).join(RECORDS, RECORDS.c.thread == THREADS.c.key)
    query = query.where(
        THREADS.c.id.in_(thread_ids), RECORDS.c.seq == _FIRST_INPUT, RECORDS.c.kind == "input"
    )
    with database.read() as connection:
        return cast(dict[str, StepRecord], dict(connection.execute(query).all()))
