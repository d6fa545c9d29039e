"""Reading and writing a thread's row, its records and its graph's versions, within a transaction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from itertools import chain
from time import time
from typing import Any, TypedDict, Unpack, cast

from sqlalchemy import (
    Connection,
    Insert,
    Select,
    Table,
    bindparam,
    delete,
    func,
    select,
    text,
    tuple_,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from studio.engine.records import CallRecord, Record, StepRecord
from studio.errors import NotFound
from studio.graph.fields import Json
from studio.store import file_uses
from studio.store.codec import dumps
from studio.store.outbox_table import OUTBOX
from studio.store.tables import (
    BATCH_ROWS,
    EDITS,
    INPUTS,
    LEDGER,
    PAUSES,
    RECORDS,
    SIGNALS,
    SNAPSHOTS,
    THREADS,
    TOTALS,
    VERSIONS,
)
from studio.store.tables import ThreadRow as ThreadRow

# What a replay needs. Events and streamed text are only for watching.
REPLAYED = ("input", "node", "edit", "pass", "discard", "start", "call", "failure", "end")

_ROWS_AN_INSERT = 50

# The statements that every run needs are built once, since building one takes longer than running it.
_LAST_OF_THREAD = select(func.coalesce(func.max(RECORDS.c.seq), 0)).where(RECORDS.c.thread == THREADS.c.key)
LAST_SEQ = _LAST_OF_THREAD.scalar_subquery()  # a column for a query of threads
DELETED = " (deleted)"  # follows a deleted thread's id in the ledger
KEYS: Any = bindparam("keys", expanding=True, literal_execute=True)  # more than a statement has parameters
_FIND = select(THREADS).where(THREADS.c.id == bindparam("thread_id"))
_FIND_AND_LOCK = _FIND.with_for_update()
_CHANGE = update(THREADS).where(THREADS.c.key == bindparam("thread")).values(signal=THREADS.c.signal + 1)
_VERSION = select(VERSIONS.c.graphs).where(VERSIONS.c.digest == bindparam("digest"))
_OF_THREAD = RECORDS.c.thread == bindparam("thread")
_LAST_SEQ = select(func.max(RECORDS.c.seq)).where(_OF_THREAD)
_TIME = select(RECORDS.c.time).where(_OF_THREAD, RECORDS.c.seq == bindparam("seq"))
_STEPS = select(RECORDS.c.step).where(_OF_THREAD, RECORDS.c.step.is_not(None))
_LAST_STEP = _STEPS.order_by(RECORDS.c.seq.desc()).limit(1)
_PLACE = RECORDS.c.thread, RECORDS.c.seq
_STALE_TEXT = select(*_PLACE).where(text("kind = 'token'"), RECORDS.c.time < bindparam("before"))
_DROP_TEXT = delete(RECORDS).where(tuple_(*_PLACE).in_(_STALE_TEXT.with_for_update(skip_locked=True)))


class Changes(TypedDict, total=False):
    """The columns of a thread that may be set freely. Its phase and its lease belong to `lifecycle`."""

    version: str
    runnable: bool
    notifies: bool
    input_digest: str
    steps: int
    queued_inputs: int
    batch: str | None
    experiment: int | None
    recordings: dict[str, Json] | None
    pins: Json
    trial: Json
    owner: str | None
    via: str | None
    max_iterations: int | None
    budget: Decimal | None
    interrupt_before: list[str] | None
    interrupt_after: list[str] | None
    breakpoints: list[list[str]] | None
    hold: bool
    step: bool
    ask_again: bool
    turn_input: dict[str, Json] | None
    batch_budget: Decimal | None


def where(connection: Connection, *conditions: Any) -> Sequence[ThreadRow]:
    return cast(Sequence[ThreadRow], connection.execute(select(THREADS).where(*conditions)).all())


def find(connection: Connection, thread_id: str, *, lock: bool = False) -> ThreadRow | None:
    found = connection.execute(_FIND_AND_LOCK if lock else _FIND, {"thread_id": str(thread_id)})
    return cast(ThreadRow | None, found.first())


def require(connection: Connection, thread_id: str, *, lock: bool = False) -> ThreadRow:
    row = find(connection, thread_id, lock=lock)
    if row is None:
        raise NotFound(f'There is no thread "{thread_id}" in this database. `studio threads` lists them.')
    return row


def insert_new(connection: Connection, table: Table, *, returning: bool = False) -> Insert:
    """An insert that does nothing if its row is there already."""
    return _insert_new(connection.dialect.name, table, returning)


@cache
def _insert_new(dialect: str, table: Table, returning: bool) -> Insert:
    query: Insert = (postgresql if dialect == "postgresql" else sqlite).insert(table).on_conflict_do_nothing()
    return query.returning(table) if returning else query


def change(connection: Connection, key: int, **changes: Unpack[Changes]) -> None:
    """Update a thread, and let its driver and whoever lists threads know."""
    connection.execute(_CHANGE, {"thread": key, "updated": time(), **changes})
    file_uses.note_pinned(connection, key, changes.get("pins"))


def remove(connection: Connection, threads: Sequence[ThreadRow]) -> None:
    """Delete threads. What they spent stays in the ledger, under names that no new thread will take."""
    keys, ids = [row.key for row in threads], [row.id for row in threads]
    for table in (RECORDS, PAUSES, SNAPSHOTS, SIGNALS, INPUTS, OUTBOX):
        connection.execute(delete(table).where(table.c.thread.in_(keys)))
    file_uses.release(connection, *map(file_uses.of_thread, keys))
    if of_batches := [row.id for row in threads if row.batch is not None]:  # or they would seem unstarted
        connection.execute(update(BATCH_ROWS).where(BATCH_ROWS.c.thread.in_(of_batches)).values(pruned=True))
    connection.execute(delete(TOTALS).where(TOTALS.c.thread.in_(ids)))
    connection.execute(delete(THREADS).where(THREADS.c.key.in_(keys)))
    theirs = LEDGER.c.thread.in_(ids)
    connection.execute(delete(LEDGER).where(theirs, LEDGER.c.inherited))
    connection.execute(update(LEDGER).where(theirs).values(thread=LEDGER.c.thread + DELETED))


def add_version(connection: Connection, digest: str, graphs: list[dict[str, Json]]) -> None:
    connection.execute(insert_new(connection, VERSIONS), {"digest": digest, "graphs": graphs})


def describe_version(connection: Connection, digest: str, graphs: list[dict[str, Json]]) -> None:
    """Store a version again, with a change that leaves its digest as it is."""
    connection.execute(update(VERSIONS).where(VERSIONS.c.digest == digest).values(graphs=graphs))


def version(connection: Connection, digest: str) -> list[dict[str, Json]]:
    graphs = connection.scalar(_VERSION, {"digest": digest})
    if graphs is None:
        raise NotFound(f'There is no graph version "{digest}" in this database.')
    return cast(list[dict[str, Json]], graphs)


def last_seq(connection: Connection, key: int) -> int:
    return connection.scalar(_LAST_SEQ, {"thread": key}) or 0


def time_of(connection: Connection, key: int, seq: int) -> float | None:
    return cast(float | None, connection.scalar(_TIME, {"thread": key, "seq": seq}))


def last_step(connection: Connection, key: int) -> int:
    return connection.scalar(_LAST_STEP, {"thread": key}) or 0


def last_edit(connection: Connection, key: int, *, after: int) -> int:
    """The sequence number of the last edit after that one, or 0."""
    edits = RECORDS.c.thread == key, RECORDS.c.seq > after, EDITS
    return connection.scalar(select(func.max(RECORDS.c.seq)).where(*edits)) or 0


def next_end(connection: Connection, key: int, *, after: int) -> int:
    """The sequence number of the first end of a run after that one, or 0."""
    return next((seq for seq, _ in records(connection, key, after=after, kinds=["end"], limit=1)), 0)


def kind_of(record: Record) -> str:
    return record["event"] if record["type"] == "event" else record["type"]


def append(connection: Connection, key: int, records: Iterable[Record]) -> None:
    placeholder = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    new = numbered(key, last_seq(connection, key), records)
    insert_records(connection.connection.cursor(), placeholder, new)


def numbered(key: int, last: int, records: Iterable[Record]) -> list[tuple[object, ...]]:
    """The rows of the records that follow the one numbered `last`."""
    return [(key, n, kind_of(r), r.get("step"), r["time"], dumps(r)) for n, r in enumerate(records, last + 1)]


def insert_records(cursor: Any, placeholder: str, new: Sequence[tuple[Any, ...]]) -> None:
    """In the driver's own SQL, since a statement through SQLAlchemy costs more than a step."""
    for start in range(0, len(new), _ROWS_AN_INSERT):
        some = new[start : start + _ROWS_AN_INSERT]
        cursor.execute(insert_sql(placeholder, len(some)), [*chain.from_iterable(some)])
    if mentions := [(row[0], row[-1]) for row in new if file_uses.may_mention(row[-1])]:
        file_uses.note_mentions(cursor, placeholder, mentions)


@cache
def insert_sql(placeholder: str, count: int) -> str:
    values = ", ".join(["(?, ?, ?, ?, ?, ?)"] * count).replace("?", placeholder)
    return f"INSERT INTO studio_records (thread, seq, kind, step, time, data) VALUES {values}"


def records(
    connection: Connection,
    key: int,
    *,
    after: int = 0,
    kinds: Iterable[str] | None = None,
    limit: int | None = None,
) -> Iterator[tuple[int, Record]]:
    query = _records_query(None if kinds is None else tuple(kinds), limit is not None)
    with connection.execute(query, {"thread": key, "after": after, "limit": limit}) as found:
        yield from found


@lru_cache
def _records_query(kinds: tuple[str, ...] | None, is_limited: bool) -> Select[int, Any]:
    query = select(RECORDS.c.seq, RECORDS.c.data).where(_OF_THREAD, RECORDS.c.seq > bindparam("after"))
    if kinds is not None:
        query = query.where(RECORDS.c.kind.in_(kinds))
    return query.order_by(RECORDS.c.seq).limit(bindparam("limit") if is_limited else None)


def calls(connection: Connection, keys: Sequence[int]) -> Iterator[tuple[int, CallRecord]]:
    """The recorded calls of these threads, each with its thread's key."""
    query = select(RECORDS.c.thread, RECORDS.c.data).where(
        RECORDS.c.thread.in_(KEYS), RECORDS.c.kind == "call"
    )
    with connection.execute(query, {"keys": list(keys)}) as found:
        yield from found


def records_numbered(connection: Connection, key: int, numbers: Sequence[int]) -> list[Record]:
    query = select(RECORDS.c.data).where(RECORDS.c.thread == key, RECORDS.c.seq.in_(numbers))
    return list(connection.scalars(query.order_by(RECORDS.c.seq)))


def steps(connection: Connection, key: int, first: int, limit: int) -> list[StepRecord]:
    # No step's number exceeds its record's, so the index skips most of what lies before the first.
    later = RECORDS.c.thread == key, RECORDS.c.seq >= first, RECORDS.c.step >= first
    return list(connection.scalars(select(RECORDS.c.data).where(*later).order_by(RECORDS.c.seq).limit(limit)))


def drop_streamed_text(connection: Connection, before: float) -> None:
    connection.execute(_DROP_TEXT, {"before": before})
