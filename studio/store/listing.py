"""Threads in brief, as their rows tell them: no journal is read."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, false, func, or_, select

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.store import leases, rows
from studio.store.codec import plain
from studio.store.database import Database
from studio.store.tables import THREADS

STATUSES = ("ready", "running", "paused", "completed", "stopped", "failed", "crashed")


@dataclass(frozen=True)
class Summary:
    thread_id: str
    status: str
    reason: str | None
    detail: str | None
    error: dict[str, Json] | None
    graph: str  # relative to the project: its file, `file.py:name`, or the script that ran it
    name: str | None
    version: str
    runnable: bool  # if not, only its script can drive it
    queue: str | None  # of the Temporal workers that are to drive it, if any
    steps: int  # the last step's number, when it was last idle
    parent: str | None
    parent_step: int | None
    created: float
    updated: float
    pid: int | None  # of its driver
    queued: bool  # a server has promised it a driver
    stepping: bool
    breakpoints: frozenset[tuple[str, ...]]


def summary_of(row: rows.ThreadRow) -> Summary:
    status = leases.status_of(row)
    copied = "reason detail error graph name version runnable queue steps parent parent_step created updated"
    return Summary(
        thread_id=row.id,
        status=status,
        pid=row.holder["pid"] if status == "running" else None,
        queued=row.runnable and ("queued" in row.control or row.queue is not None),
        stepping=row.control.get("hold", False),
        breakpoints=frozenset(map(tuple, row.control.get("breakpoints", ()))),
        **{column: getattr(row, column) for column in copied.split()},
    )


def refuse_unrunnable(summary: Summary) -> None:
    if not summary.runnable and summary.status in ("ready", "crashed"):
        raise GraphError(
            f'Thread "{summary.thread_id}" has functions that only its own program holds. '
            f"Run {summary.graph or 'that program'} again, with this thread's id, to go on."
        )


@dataclass(frozen=True)
class Filter:
    statuses: Collection[str] = ()
    graph: str | None = None
    text: str = ""  # within the id, the graph's file or its name
    prefix: str = ""  # of the id
    parent: str | None = None
    since: float | None = None  # of its last change
    before: float | None = None

    def where(self, connection: Connection) -> list[ColumnElement[bool]]:
        column = THREADS.c
        where = [self._status(connection)] if self.statuses else []
        if self.text:
            searched = (column.id, column.graph, column.name)
            where.append(or_(*(each.icontains(self.text, autoescape=True) for each in searched)))
        if self.prefix:
            where.append(func.substr(column.id, 1, len(self.prefix)) == plain(self.prefix))
        where += [
            each == value
            for each, value in ((column.graph, self.graph), (column.parent, self.parent))
            if value is not None
        ]
        where += [column.updated >= self.since] if self.since is not None else []
        return where + ([column.updated < self.before] if self.before is not None else [])

    def _status(self, connection: Connection) -> ColumnElement[bool]:
        uncertain = THREADS.c.status.in_(("running", "crashed"))
        found = connection.execute(select(THREADS).where(uncertain))
        keys = [row.key for row in found if leases.status_of(row) in self.statuses]
        stored = and_(THREADS.c.status.in_(self.statuses), ~uncertain)
        return or_(stored, THREADS.c.key.in_(keys) if keys else false())


def summaries(database: Database, wanted: Filter, limit: int | None, offset: int) -> list[Summary]:
    with database.read() as connection:
        query = select(THREADS).where(*wanted.where(connection)).order_by(THREADS.c.key.desc())
        return [summary_of(row) for row in connection.execute(query.limit(limit).offset(offset))]


def count(database: Database, wanted: Filter) -> int:
    with database.read() as connection:
        return (
            connection.scalar(select(func.count()).select_from(THREADS).where(*wanted.where(connection))) or 0
        )
