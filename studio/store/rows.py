"""Reading and writing a thread's row, its records and its graph's versions, within a transaction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from time import time
from typing import Any, TypedDict, Unpack, cast

from sqlalchemy import Connection, Insert, Table, delete, func, insert, select, text, tuple_, update
from sqlalchemy.dialects import postgresql, sqlite

from studio.engine.records import Record, StepRecord
from studio.errors import NotFound
from studio.graph.fields import Json
from studio.store.tables import EDITS, LEDGER, PAUSES, RECORDS, SNAPSHOTS, THREADS, TOTALS, VERSIONS
from studio.store.tables import ThreadRow as ThreadRow

# What a replay needs. Events and streamed text are only for watching.
REPLAYED = ("input", "node", "edit", "pass", "start", "call", "failure", "end")


class Changes(TypedDict, total=False):
    """The columns of a thread that may be set freely. Its phase and its lease belong to `lifecycle`."""

    version: str
    runnable: bool
    input_digest: str
    steps: int
    batch: str | None
    max_iterations: int | None
    budget: Decimal | None
    interrupt_before: list[str] | None
    interrupt_after: list[str] | None
    breakpoints: list[list[str]] | None
    hold: bool
    step: bool
    ask_again: bool
    next_input: dict[str, Json] | None
    batch_budget: Decimal | None


def where(connection: Connection, *conditions: Any) -> Sequence[ThreadRow]:
    return cast(Sequence[ThreadRow], connection.execute(select(THREADS).where(*conditions)).all())


def find(connection: Connection, thread_id: str, *, lock: bool = False) -> ThreadRow | None:
    query = select(THREADS).where(THREADS.c.id == str(thread_id))
    return cast(ThreadRow | None, connection.execute(query.with_for_update() if lock else query).first())


def require(connection: Connection, thread_id: str, *, lock: bool = False) -> ThreadRow:
    row = find(connection, thread_id, lock=lock)
    if row is None:
        raise NotFound(f'There is no thread "{thread_id}" in this database. `studio threads` lists them.')
    return row


def insert_new(connection: Connection, table: Table) -> Insert:
    """An insert that does nothing if its row is there already."""
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    query: Insert = dialect.insert(table).on_conflict_do_nothing()
    return query


def change(connection: Connection, key: int, **changes: Unpack[Changes]) -> None:
    """Update a thread, and let its driver and whoever lists threads know."""
    query = update(THREADS).where(THREADS.c.key == key)
    connection.execute(query.values(updated=time(), signal=THREADS.c.signal + 1, **changes))


def remove(connection: Connection, row: ThreadRow) -> None:
    """Delete a thread. What it spent stays in the ledger, under a name that no new thread will take."""
    connection.execute(delete(RECORDS).where(RECORDS.c.thread == row.key))
    connection.execute(delete(PAUSES).where(PAUSES.c.thread == row.key))
    connection.execute(delete(SNAPSHOTS).where(SNAPSHOTS.c.thread == row.key))
    connection.execute(delete(TOTALS).where(TOTALS.c.thread == row.id))
    connection.execute(delete(THREADS).where(THREADS.c.key == row.key))
    connection.execute(delete(LEDGER).where(LEDGER.c.thread == row.id, LEDGER.c.inherited))
    connection.execute(update(LEDGER).where(LEDGER.c.thread == row.id).values(thread=f"{row.id} (deleted)"))


def add_version(connection: Connection, digest: str, graphs: list[dict[str, Json]]) -> None:
    connection.execute(insert_new(connection, VERSIONS), {"digest": digest, "graphs": graphs})


def version(connection: Connection, digest: str) -> list[dict[str, Json]]:
    graphs = connection.scalar(select(VERSIONS.c.graphs).where(VERSIONS.c.digest == digest))
    if graphs is None:
        raise NotFound(f'There is no graph version "{digest}" in this database.')
    return cast(list[dict[str, Json]], graphs)


def last_seq(connection: Connection, key: int) -> int:
    return connection.scalar(select(func.max(RECORDS.c.seq)).where(RECORDS.c.thread == key)) or 0


def last_step(connection: Connection, key: int) -> int:
    query = select(RECORDS.c.step).where(RECORDS.c.thread == key, RECORDS.c.step.is_not(None))
    return connection.scalar(query.order_by(RECORDS.c.seq.desc()).limit(1)) or 0


def last_edit(connection: Connection, key: int, *, after: int) -> int:
    """The sequence number of the last edit after that one, or 0."""
    edits = RECORDS.c.thread == key, RECORDS.c.seq > after, EDITS
    return connection.scalar(select(func.max(RECORDS.c.seq)).where(*edits)) or 0


def kind_of(record: Record) -> str:
    return record["event"] if record["type"] == "event" else record["type"]


def append(connection: Connection, key: int, records: Iterable[Record]) -> None:
    rows = [
        {"thread": key, "seq": seq, "kind": kind_of(r), "step": r.get("step"), "time": r["time"], "data": r}
        for seq, r in enumerate(records, last_seq(connection, key) + 1)
    ]
    if rows:
        connection.execute(insert(RECORDS), rows)


def records(
    connection: Connection,
    key: int,
    *,
    after: int = 0,
    kinds: Iterable[str] | None = None,
    limit: int | None = None,
) -> Iterator[tuple[int, Record]]:
    query = select(RECORDS.c.seq, RECORDS.c.data).where(RECORDS.c.thread == key, RECORDS.c.seq > after)
    if kinds is not None:
        query = query.where(RECORDS.c.kind.in_(kinds))
    yield from connection.execute(query.order_by(RECORDS.c.seq).limit(limit))


def records_numbered(connection: Connection, key: int, numbers: Sequence[int]) -> list[Record]:
    query = select(RECORDS.c.data).where(RECORDS.c.thread == key, RECORDS.c.seq.in_(numbers))
    return list(connection.scalars(query.order_by(RECORDS.c.seq)))


def steps(connection: Connection, key: int, first: int, limit: int) -> list[StepRecord]:
    # No step's number exceeds its record's, so the index skips most of what lies before the first.
    later = RECORDS.c.thread == key, RECORDS.c.seq >= first, RECORDS.c.step >= first
    return list(connection.scalars(select(RECORDS.c.data).where(*later).order_by(RECORDS.c.seq).limit(limit)))


def drop_streamed_text(connection: Connection, before: float) -> None:
    place = RECORDS.c.thread, RECORDS.c.seq
    stale = select(*place).where(text("kind = 'token'"), RECORDS.c.time < before)
    connection.execute(delete(RECORDS).where(tuple_(*place).in_(stale.with_for_update(skip_locked=True))))
