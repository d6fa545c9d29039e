"""Input that waits for its thread's turn to complete. A change needs the thread's row locked.

The row counts what waits, so a thread with no such input is never looked up here.
"""

from __future__ import annotations

from sqlalchemy import Connection, delete, func, insert, select

from studio.graph.fields import Json
from studio.store import rows
from studio.store.tables import INPUTS


def add(connection: Connection, row: rows.ThreadRow, values: dict[str, Json], keeps_pins: bool) -> None:
    connection.execute(insert(INPUTS), {"thread": row.key, "data": values, "keeps_pins": keeps_pins})
    rows.change(connection, row.key, queued_inputs=row.queued_inputs + 1)


def waiting(connection: Connection, row: rows.ThreadRow, limit: int | None = None) -> list[dict[str, Json]]:
    """Oldest first."""
    if not row.queued_inputs:
        return []
    query = select(INPUTS.c.data).where(INPUTS.c.thread == row.key).order_by(INPUTS.c.id)
    return list(connection.scalars(query.limit(limit)))


def remove_first(connection: Connection, row: rows.ThreadRow) -> None:
    first = select(func.min(INPUTS.c.id)).where(INPUTS.c.thread == row.key).scalar_subquery()
    keeps_pins = connection.scalar(delete(INPUTS).where(INPUTS.c.id == first).returning(INPUTS.c.keeps_pins))
    rows.change(
        connection, row.key, queued_inputs=row.queued_inputs - 1, pins=row.pins if keeps_pins else None
    )
