"""Finding a thread's turns in its journal, without reading all of it."""

from __future__ import annotations

from sqlalchemy import Connection, select

from studio.store import rows
from studio.store.tables import DISCARDS, RECORDS


def unfinished(connection: Connection, key: int) -> tuple[int, int] | None:
    """The sequence number and the step of the last turn's input, unless it was completed or discarded."""
    marks = RECORDS.c.thread == key, RECORDS.c.kind.in_(["input", "discard"])
    query = select(RECORDS.c.seq, RECORDS.c.step).where(*marks).order_by(RECORDS.c.seq.desc()).limit(1)
    seq, step = connection.execute(query).one()
    return None if step is None or has_completed(connection, key, after=seq) else (seq, step)


def has_completed(connection: Connection, key: int, *, after: int = 0) -> bool:
    """Whether any turn has completed after that record."""
    while found := list(rows.records(connection, key, after=after, kinds=["end"], limit=1)):
        ((after, end),) = found
        if end["type"] == "end" and end["data"]["status"] == "completed":
            return True
    return False


def discarded(connection: Connection, key: int) -> list[range]:
    """The steps of each turn that was discarded."""
    found = connection.scalars(select(RECORDS.c.data).where(RECORDS.c.thread == key, DISCARDS))
    return [range(record["undoes"][0], record["undoes"][1] + 1) for record in found]
