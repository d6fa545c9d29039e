"""The tables. Any change to them needs a migration.

JSON is kept as text, since PostgreSQL's own JSON type refuses NUL characters. Times are Unix seconds.
"""

from __future__ import annotations

from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)
from sqlmodel import Double, Field, SQLModel

from studio.graph.fields import Json
from studio.store.clock import SharedTime
from studio.store.codec import dumps, loads, plain


class JsonText(TypeDecorator[Json]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: Json, dialect: Dialect) -> str | None:
        return None if value is None else dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Json:
        return None if value is None else loads(value)


class PlainText(TypeDecorator[str]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else plain(value)


class Dollars(TypeDecorator[Decimal]):
    """A decimal kept as text, so that sums are exact."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


Phase = Literal[
    "ready", "queued", "running", "stopping", "paused", "completed", "stopped", "failed", "crashed"
]

# Where a thread's graph came from: a graph file, `file.py:name`, or the script that ran it.
Source = Literal["file", "python", "script"]

# 64 bits on both. SQLite numbers rows by itself only in a column that is called INTEGER.
Whole: Any = BigInteger().with_variant(Integer, "sqlite")


class Base(SQLModel):
    metadata = MetaData()  # apart from the tables of a user who has SQLModel too


_TRIES = text("trial IS NOT NULL")


class ThreadRow(Base, table=True):
    __tablename__ = "studio_threads"
    __table_args__ = (
        Index("ix_studio_threads_tries", "graph", sqlite_where=_TRIES, postgresql_where=_TRIES),
        {"sqlite_autoincrement": True},
    )

    key: int = Field(sa_type=Whole, default=None, primary_key=True)
    id: str = Field(sa_type=PlainText, unique=True)
    salt: str = Field(sa_type=Text)
    graph: str = Field(sa_type=PlainText, index=True)  # the path of its source
    source: Source = Field(sa_type=Text)
    name: str | None = Field(sa_type=PlainText)
    folder: str = Field(sa_type=PlainText)  # the project folder, when the thread began
    version: str = Field(sa_type=Text)
    runnable: bool  # by a process other than its script
    input_digest: str = Field(sa_type=Text)  # of this turn's input
    parent: str | None = Field(sa_type=PlainText)
    parent_step: int | None = Field(sa_type=Whole)
    batch: str | None = Field(sa_type=PlainText, index=True)
    experiment: int | None = Field(sa_type=Whole)  # the key of the one that it belongs to
    trial: Any = Field(sa_type=JsonText, nullable=True)  # set if one node of its graph runs alone
    owner: str | None = Field(sa_type=PlainText, index=True)  # the name of the token that started it
    via: str | None = Field(sa_type=PlainText)  # "chat", "openai", "mcp" or "trigger NAME"
    notifies: bool | None  # its version has `notify`
    created: float = Field(sa_type=SharedTime)
    updated: float = Field(sa_type=SharedTime, index=True)

    phase: Phase = Field(sa_type=Text, index=True)  # only `lifecycle` writes it
    reason: str | None = Field(sa_type=PlainText)
    detail: str | None = Field(sa_type=PlainText)
    error: Any = Field(sa_type=JsonText, nullable=True)
    steps: int = Field(sa_type=Whole)
    queued_inputs: int = Field(sa_type=Whole, default=0)  # none wait in a completed thread

    # Options, which it keeps until they are given again.
    max_iterations: int | None = Field(sa_type=Whole)
    budget: Decimal | None = Field(sa_type=Dollars)
    interrupt_before: list[str] | None = Field(sa_type=JsonText)
    interrupt_after: list[str] | None = Field(sa_type=JsonText)
    breakpoints: list[list[str]] | None = Field(sa_type=JsonText)
    hold: bool = False  # pause before every node
    recordings: Any = Field(sa_type=JsonText, nullable=True)  # where its calls are looked up and kept
    pins: Any = Field(sa_type=JsonText, nullable=True)  # the outputs that stand in for nodes

    # For its next run alone.
    step: bool = False  # the first node runs despite `hold`
    ask_again: bool = False  # rejected and expired pauses are asked anew
    turn_input: Any = Field(sa_type=JsonText, nullable=True)  # it has yet to pass a reducer written in Python
    batch_budget: Decimal | None = Field(sa_type=Dollars)  # for all the threads of its batch together

    queue: str | None = Field(sa_type=PlainText)  # of the Temporal workers that are to drive it, if any
    crash_step: int = Field(sa_type=Whole, default=0)
    lost_workers: int = Field(sa_type=Whole, default=0)  # workers lost since `crash_step`
    signal: int = Field(sa_type=Whole)  # goes up whenever the driver has something to pick up
    lease: str | None = Field(sa_type=Text)
    holder: Any = Field(sa_type=JsonText, nullable=True)
    expires: float | None = Field(sa_type=SharedTime)


class InputRow(Base, table=True):
    """Input that waits for its thread's turn to complete."""

    __tablename__ = "studio_inputs"

    id: int | None = Field(sa_type=Whole, default=None, primary_key=True)
    thread: int = Field(sa_type=Whole, index=True)
    data: Any = Field(sa_type=JsonText, nullable=False)
    keeps_pins: bool = False  # it came from the editor


class BatchRow(Base, table=True):
    __tablename__ = "studio_batches"

    name: str = Field(sa_type=PlainText, primary_key=True)
    spent: Decimal = Field(sa_type=Dollars)  # a running total, so that no model call has to sum the ledger


class PlanRow(Base, table=True):
    """What a batch is to do. One that an older release ran has no copy of its graph, and no columns."""

    __tablename__ = "studio_batch_plans"

    name: str = Field(sa_type=PlainText, primary_key=True)
    graph: str = Field(sa_type=PlainText)  # the path of its source
    folder: str = Field(sa_type=PlainText)  # the project folder
    graphs: Any = Field(sa_type=JsonText, nullable=True)  # the bundle that its rows start on
    version: str | None = Field(sa_type=Text)  # the digest of that
    origin: str = Field(sa_type=PlainText)  # where its rows came from
    columns: list[str] | None = Field(sa_type=JsonText)
    from_cli: bool
    budget: Decimal | None = Field(sa_type=Dollars)
    concurrency: int = Field(sa_type=Whole)
    stopped: bool  # by a person, since it was last run
    created: float = Field(sa_type=SharedTime)
    updated: float = Field(sa_type=SharedTime)
    signal: int = Field(sa_type=Whole)  # goes up with every change

    # Set while it is meant to be running.
    lease: str | None = Field(sa_type=Text)
    holder: Any = Field(sa_type=JsonText, nullable=True)
    expires: float | None = Field(sa_type=SharedTime)


# What a row is to do when its turn comes: start or go on, or go on with the present graph after a failure.
Wish = Literal["go", "retry"]

_ASKED = text("wish IS NOT NULL")


class StoredRow(Base, table=True):
    """One row of a batch. Those that an older release ran have no cells and no input."""

    __tablename__ = "studio_batch_rows"
    __table_args__ = (
        Index("ix_studio_batch_rows_asked", "batch", "number", sqlite_where=_ASKED, postgresql_where=_ASKED),
    )

    batch: str = Field(sa_type=PlainText, primary_key=True)
    number: int = Field(sa_type=Whole, primary_key=True)
    line: int = Field(sa_type=Whole)
    key: str = Field(sa_type=PlainText)
    thread: str | None = Field(sa_type=PlainText, index=True)  # the id that its thread has, or will have
    input_digest: str | None = Field(sa_type=Text)
    problem: str | None = Field(sa_type=PlainText)  # why it is invalid
    on_disk: bool  # it has files, which only `studio batch` can reach until it has started
    wish: Wish | None = Field(sa_type=Text, default=None)
    refusal: str | None = Field(sa_type=PlainText, default=None)  # why its last wish was not granted
    halted: bool = False  # its thread was stopped with the batch
    pruned: bool = False  # a thread of it was deleted
    # Last, so that a look at the other columns reads past no long text.
    cells: Any = Field(sa_type=JsonText, nullable=True)
    typed: Any = Field(sa_type=JsonText, nullable=True)
    input: Any = Field(sa_type=JsonText, nullable=True)


BATCH_PLANS, BATCH_ROWS = (Base.metadata.tables[name] for name in ("studio_batch_plans", "studio_batch_rows"))

_TOKENS = text("kind = 'token'")
EDITS = text("kind = 'edit'")
DISCARDS = text("kind = 'discard'")


class RecordRow(Base, table=True):
    __tablename__ = "studio_records"
    __table_args__ = (
        Index("ix_studio_records_tokens", "time", sqlite_where=_TOKENS, postgresql_where=_TOKENS),
        Index("ix_studio_records_edits", "thread", "seq", sqlite_where=EDITS, postgresql_where=EDITS),
        Index(
            "ix_studio_records_discards", "thread", "seq", sqlite_where=DISCARDS, postgresql_where=DISCARDS
        ),
    )

    thread: int = Field(sa_type=Whole, primary_key=True)
    seq: int = Field(sa_type=Whole, primary_key=True)
    kind: str = Field(sa_type=Text)  # the record's type, or an event's
    step: int | None = Field(sa_type=Whole)
    time: float = Field(sa_type=Double)
    data: Any = Field(sa_type=JsonText, nullable=False)


class SnapshotRow(Base, table=True):
    """A thread's latest snapshot. It is only a cache, and may be deleted at any time."""

    __tablename__ = "studio_snapshots"

    thread: int = Field(sa_type=Whole, primary_key=True, sa_column_kwargs={"autoincrement": False})
    seq: int = Field(sa_type=Whole)  # of the last record that it takes in
    format: int = Field(sa_type=Whole)
    checksum: int = Field(sa_type=Whole)
    data: bytes = Field(sa_type=LargeBinary)


class PauseRow(Base, table=True):
    __tablename__ = "studio_pauses"
    __table_args__ = (
        Index("ix_studio_pauses_order", "thread", "state", "seq"),
        Index("ix_studio_pauses_deadlines", "thread", "state", "deadline"),
        Index("ix_studio_pauses_settled", "thread", "used", "settled"),
        Index("ix_studio_pauses_overdue", "state", "deadline"),
    )

    id: str = Field(sa_type=Text, primary_key=True)
    thread: int = Field(sa_type=Whole)
    seq: int = Field(sa_type=Whole)  # of the record that asks
    visit: int = Field(sa_type=Whole)
    slot: str = Field(sa_type=Text)
    kind: str = Field(sa_type=Text)
    state: str = Field(sa_type=Text)  # open, answered, expired or withdrawn
    used: bool  # its visit is over
    asked: float = Field(sa_type=SharedTime)
    deadline: float | None = Field(sa_type=SharedTime)
    settled: float | None = Field(sa_type=SharedTime)
    answer: Any = Field(sa_type=JsonText, nullable=True)


class SignalRow(Base, table=True):
    __tablename__ = "studio_signals"
    __table_args__ = (Index("ix_studio_signals_thread", "thread", "used"),)

    id: int = Field(sa_type=Whole, primary_key=True)
    thread: int = Field(sa_type=Whole)
    name: str = Field(sa_type=Text)
    key: str | None = Field(sa_type=Text)  # the sender's, which tells a repeat
    given: Any = Field(sa_type=JsonText, nullable=True)  # the value and its sender, until it is used
    sent: float = Field(sa_type=SharedTime)
    used: bool


class VersionRow(Base, table=True):
    __tablename__ = "studio_versions"

    digest: str = Field(sa_type=PlainText, primary_key=True)
    graphs: Any = Field(sa_type=JsonText, nullable=False)


class LedgerRow(Base, table=True):
    __tablename__ = "studio_ledger"

    id: int | None = Field(sa_type=Whole, default=None, primary_key=True)
    thread: str = Field(sa_type=PlainText, index=True)
    graph: str = Field(sa_type=PlainText)
    node: str = Field(sa_type=PlainText)
    visit: int = Field(sa_type=Whole)
    agent: str = Field(sa_type=PlainText)
    provider: str = Field(sa_type=PlainText)
    model: str = Field(sa_type=PlainText)
    input_tokens: int = Field(sa_type=Whole)
    cached_tokens: int = Field(sa_type=Whole)
    output_tokens: int = Field(sa_type=Whole)
    cost: Decimal | None = Field(sa_type=Dollars)  # null is unknown
    outcome: str = Field(sa_type=PlainText)
    inherited: bool  # paid for by the thread that this one was forked from
    time: float = Field(sa_type=SharedTime, index=True)


class TotalRow(Base, table=True):
    """One agent's entries in a thread's ledger, added up, so that no run has to read them all."""

    __tablename__ = "studio_totals"

    thread: str = Field(sa_type=PlainText, primary_key=True)
    agent: str = Field(sa_type=PlainText, primary_key=True)
    replies: int = Field(sa_type=Whole)  # inherited ones too
    spent: Decimal = Field(sa_type=Dollars)  # by this thread itself


class FileRow(Base, table=True):
    """A content whose chunks are all stored."""

    __tablename__ = "studio_files"

    sha256: str = Field(sa_type=PlainText, primary_key=True)
    size: int = Field(sa_type=Whole)


class FileChunkRow(Base, table=True):
    __tablename__ = "studio_file_chunks"

    sha256: str = Field(sa_type=Text, primary_key=True)
    number: int = Field(sa_type=Whole, primary_key=True)
    data: bytes = Field(sa_type=LargeBinary)


class FileUseRow(Base, table=True):
    __tablename__ = "studio_file_uses"

    sha256: str = Field(sa_type=Text, primary_key=True)
    holder: str = Field(sa_type=PlainText, primary_key=True, index=True)  # a thread, an upload or a batch
    expires: float | None = Field(sa_type=SharedTime, index=True)  # long ago, once it is released


def _table(row: Any) -> Table:
    return Base.metadata.tables[str(row.__tablename__)]


THREADS, INPUTS, BATCHES, RECORDS, PAUSES, VERSIONS, LEDGER, SNAPSHOTS, TOTALS = map(
    _table, (ThreadRow, InputRow, BatchRow, RecordRow, PauseRow, VersionRow, LedgerRow, SnapshotRow, TotalRow)
)
FILES, FILE_CHUNKS, FILE_USES = map(_table, (FileRow, FileChunkRow, FileUseRow))
SIGNALS = _table(SignalRow)
