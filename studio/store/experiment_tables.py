"""The tables of experiments. An experiment's graph, limits and lease are in its batch's plan."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from sqlalchemy import Index, Text, UniqueConstraint
from sqlmodel import Double, Field

from studio.store.tables import Base, Dollars, JsonText, PlainText, Whole


class EvalRow(Base, table=True):
    """Numbers an eval file's experiments, so that a deleted one's number is never given again."""

    __tablename__ = "studio_evals"

    file: str = Field(sa_type=PlainText, primary_key=True)
    last: int = Field(sa_type=Whole)


class ExperimentRow(Base, table=True):
    __tablename__ = "studio_experiments"
    __table_args__ = (UniqueConstraint("file", "number"), {"sqlite_autoincrement": True})

    key: int = Field(sa_type=Whole, default=None, primary_key=True)
    file: str = Field(sa_type=PlainText)
    number: int = Field(sa_type=Whole)
    batch: str = Field(sa_type=PlainText, unique=True)
    variant: str | None = Field(sa_type=PlainText)
    mode: str = Field(sa_type=Text)
    recordings: str = Field(sa_type=PlainText)  # the file's path in the project
    fingerprint: str = Field(sa_type=Text)  # of all that decides its results
    repeats: int = Field(sa_type=Whole)
    total: int = Field(sa_type=Whole)
    scored: int = Field(sa_type=Whole)
    unrecorded: int = Field(sa_type=Whole)
    detail: str | None = Field(sa_type=PlainText)  # why it could not go on
    sums: Any = Field(sa_type=JsonText, nullable=False)  # of each check's scores, as decimals
    checks: Any = Field(sa_type=JsonText, nullable=False)
    minimums: Any = Field(sa_type=JsonText, nullable=False)
    code: Any = Field(sa_type=JsonText, nullable=False)  # digests of its Python files
    checks_graphs: Any = Field(sa_type=JsonText, nullable=True)


class CaseRow(Base, table=True):
    """One run of a case. Its input is in the batch's row of its number, and its checks run in the next."""

    __tablename__ = "studio_experiment_cases"
    __table_args__ = (Index("ix_studio_experiment_cases_awaits", "experiment", "awaits"),)

    experiment: int = Field(sa_type=Whole, primary_key=True)
    number: int = Field(sa_type=Whole, primary_key=True)
    name: str = Field(sa_type=PlainText)
    repeat: int = Field(sa_type=Whole)
    awaits: int | None = Field(sa_type=Whole)  # the batch's row, from its start until it is scored
    scored: bool
    unrecorded: bool  # offline, it or one of its checks asked for a call that is not recorded
    # These are set once its own thread has ended.
    status: str | None = Field(sa_type=Text)
    detail: str | None = Field(sa_type=PlainText)
    cost: Decimal | None = Field(sa_type=Dollars)
    seconds: float | None = Field(sa_type=Double)
    calls: int = Field(sa_type=Whole)
    reused: int = Field(sa_type=Whole)
    scores: Any = Field(sa_type=JsonText, nullable=True)
    output: Any = Field(sa_type=JsonText, nullable=True)

    expected: Any = Field(sa_type=JsonText, nullable=True)
    answers: Any = Field(sa_type=JsonText, nullable=True)


EVALS, EXPERIMENTS, CASES = (
    Base.metadata.tables[name] for name in ("studio_evals", "studio_experiments", "studio_experiment_cases")
)
