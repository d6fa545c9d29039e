"""The tables. Any change to them needs a migration.

JSON is kept as text, since PostgreSQL's own JSON type refuses NUL characters. Times are Unix seconds.
"""

from __future__ import annotations

from typing import Any

from sqlalchemy import BigInteger, Dialect, Index, Integer, MetaData, Table, Text, TypeDecorator, text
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


# 64 bits on both. SQLite numbers rows by itself only in a column that is called INTEGER.
Whole: Any = BigInteger().with_variant(Integer, "sqlite")


class Base(SQLModel):
    metadata = MetaData()  # apart from the tables of a user who has SQLModel too


class ThreadRow(Base, table=True):
    __tablename__ = "studio_threads"
    __table_args__ = ({"sqlite_autoincrement": True},)

    key: int | None = Field(sa_type=Whole, default=None, primary_key=True)
    id: str = Field(sa_type=PlainText, unique=True)
    salt: str = Field(sa_type=Text)
    graph: str = Field(sa_type=PlainText, index=True)  # its file, `file.py:name`, or the script that ran it
    name: str | None = Field(sa_type=PlainText)
    folder: str = Field(sa_type=PlainText)  # the project folder, when the thread began
    version: str = Field(sa_type=Text)
    runnable: bool  # by a process other than its script
    status: str = Field(sa_type=Text, index=True)  # `running` under a lapsed lease is read as `crashed`
    queue: str | None = Field(sa_type=PlainText)  # of the Temporal workers that are to drive it, if any
    reason: str | None = Field(sa_type=PlainText)
    detail: str | None = Field(sa_type=PlainText)
    error: Any = Field(sa_type=JsonText, nullable=True)
    input: str = Field(sa_type=Text)  # a digest of this turn's
    steps: int = Field(sa_type=Whole)
    parent: str | None = Field(sa_type=PlainText)
    parent_step: int | None = Field(sa_type=Whole)
    created: float = Field(sa_type=SharedTime)
    updated: float = Field(sa_type=SharedTime, index=True)
    control: Any = Field(sa_type=JsonText, nullable=False)
    signal: int = Field(sa_type=Whole)  # goes up whenever the driver has something to pick up
    lease: str | None = Field(sa_type=Text)
    holder: Any = Field(sa_type=JsonText, nullable=True)
    expires: float | None = Field(sa_type=SharedTime)


_TOKENS = text("kind = 'token'")


class RecordRow(Base, table=True):
    __tablename__ = "studio_records"
    __table_args__ = (
        Index("ix_studio_records_tokens", "time", sqlite_where=_TOKENS, postgresql_where=_TOKENS),
    )

    thread: int = Field(sa_type=Whole, primary_key=True)
    seq: int = Field(sa_type=Whole, primary_key=True)
    kind: str = Field(sa_type=Text)  # the record's type, or an event's
    step: int | None = Field(sa_type=Whole)
    time: float = Field(sa_type=Double)
    data: Any = Field(sa_type=JsonText, nullable=False)


class PauseRow(Base, table=True):
    __tablename__ = "studio_pauses"

    id: str = Field(sa_type=Text, primary_key=True)
    thread: int = Field(sa_type=Whole, index=True)
    seq: int = Field(sa_type=Whole)  # of the record that asks
    visit: int = Field(sa_type=Whole)
    slot: str = Field(sa_type=Text)
    kind: str = Field(sa_type=Text)
    state: str = Field(sa_type=Text, index=True)  # open, answered, expired or withdrawn
    used: bool  # its visit is over
    asked: float = Field(sa_type=SharedTime)
    deadline: float | None = Field(sa_type=SharedTime)
    settled: float | None = Field(sa_type=SharedTime)
    answer: Any = Field(sa_type=JsonText, nullable=True)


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
    cost: str | None = Field(sa_type=Text)  # a decimal, so that sums are exact; null is unknown
    outcome: str = Field(sa_type=PlainText)
    inherited: bool  # paid for by the thread that this one was forked from
    time: float = Field(sa_type=SharedTime, index=True)


def _table(row: Any) -> Table:
    return Base.metadata.tables[str(row.__tablename__)]


THREADS, RECORDS, PAUSES, VERSIONS, LEDGER = map(
    _table, (ThreadRow, RecordRow, PauseRow, VersionRow, LedgerRow)
)
