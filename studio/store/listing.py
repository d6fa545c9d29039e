"""Finding threads, and summing each up from its row alone."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from time import time
from typing import cast

from sqlalchemy import ColumnElement, Connection, and_, false, func, or_, select

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.store import leases, lifecycle, rows
from studio.store.codec import plain
from studio.store.database import Database
from studio.store.reach import EVERYTHING, Reach
from studio.store.searching import contains
from studio.store.tables import PAUSES, THREADS, Phase, Source

_HAND_OVER_SECONDS = 1.0  # for which a waiting thread is left to whoever made it ready
_COUNT_QUEUED = select(func.count()).where(THREADS.c.phase == "queued")


@dataclass(frozen=True)
class Summary:
    thread_id: str
    status: str
    reason: str | None
    detail: str | None
    error: dict[str, Json] | None
    graph: str  # relative to the project: its file, `file.py:name`, or the script that ran it
    source: Source
    name: str | None
    version: str
    runnable: bool  # if not, only its script can drive it
    queue: str | None  # of the Temporal workers that are to drive it, if any
    steps: int  # the last step's number, when it was last idle
    queued_inputs: int  # how many wait for its turn to complete
    parent: str | None
    parent_step: int | None
    owner: str | None  # the name of the token that started it
    via: str | None
    notifies: bool
    created: float
    updated: float
    pid: int | None  # of its driver
    queued: bool  # it is ready, and a server or Temporal will drive it
    stepping: bool
    breakpoints: frozenset[tuple[str, ...]]

    @property
    def goes_on(self) -> bool:
        """Whether it has a driver, or is queued for one."""
        return self.status == "running" or self.queued

    @property
    def is_waiting(self) -> bool:
        """Whether it is paused only for a time or a signal. Its `detail` then says for which."""
        return self.status == "paused" and self.reason is not None

    @property
    def is_at_rest(self) -> bool:
        """Whether to give up waiting for it. Any process may be about to take a thread that is ready."""
        if (self.status, self.reason) == ("paused", "retry"):  # its result is still to come
            return False
        return not (self.goes_on or (self.status == "ready" and self.runnable))


def summary_of(row: rows.ThreadRow) -> Summary:
    status = lifecycle.status_of(row)
    copied = (
        "reason detail error graph source name version runnable queue steps queued_inputs parent parent_step"
    )
    return Summary(
        thread_id=row.id,
        status=status,
        owner=row.owner,
        via=row.via,
        notifies=bool(row.notifies),
        created=row.created,
        updated=row.updated,
        pid=row.holder["pid"] if status == "running" else None,
        queued=status == "ready" and row.runnable and (row.phase == "queued" or row.queue is not None),
        stepping=row.hold,
        breakpoints=frozenset(map(tuple, row.breakpoints or ())),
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
    batch: str | None = None
    without_rows: bool = False  # of batches
    with_tries: bool = False  # of one node
    with_evals: bool = False  # their cases and checks, which a search finds too
    reach: Reach = EVERYTHING

    def where(self, connection: Connection) -> list[ColumnElement[bool]]:
        column = THREADS.c
        where = self.reach.threads() + ([self._status(connection)] if self.statuses else [])
        if self.text:
            searched = (column.id, column.graph, column.name)
            where.append(or_(*(contains(each, self.text) for each in searched)))
        if self.prefix:
            where.append(func.substr(column.id, 1, len(self.prefix)) == plain(self.prefix))
        where += [
            each == value
            for each, value in (
                (column.graph, self.graph),
                (column.parent, self.parent),
                (column.batch, self.batch),
            )
            if value is not None
        ]
        where += [column.batch.is_(None)] if self.without_rows else []
        where += [] if self.with_tries else [column.trial.is_(None)]
        where += [] if self.with_evals or self.text or self.batch else [column.experiment.is_(None)]
        where += [column.updated >= self.since] if self.since is not None else []
        return where + ([column.updated < self.before] if self.before is not None else [])

    def _status(self, connection: Connection) -> ColumnElement[bool]:
        """The status of a thread that has, or has lost, a driver depends on more than its phase."""
        uncertain = THREADS.c.phase.in_(lifecycle.DRIVEN | {"crashed"})
        found = rows.where(connection, uncertain)
        keys = [row.key for row in found if lifecycle.status_of(row) in self.statuses]
        phases = [*self.statuses, *(lifecycle.WAITING if "ready" in self.statuses else ())]
        return or_(
            and_(THREADS.c.phase.in_(phases), ~uncertain), THREADS.c.key.in_(keys) if keys else false()
        )


def summaries(database: Database, wanted: Filter, limit: int | None, offset: int) -> list[Summary]:
    with database.read() as connection:
        query = select(THREADS).where(*wanted.where(connection)).order_by(THREADS.c.key.desc())
        found = connection.execute(query.limit(limit).offset(offset))
        return [summary_of(cast(rows.ThreadRow, row)) for row in found]


def count(database: Database, wanted: Filter) -> int:
    with database.read() as connection:
        return (
            connection.scalar(select(func.count()).select_from(THREADS).where(*wanted.where(connection))) or 0
        )


def phases(database: Database, thread_ids: Collection[str]) -> dict[str, Phase]:
    query = select(THREADS.c.id, THREADS.c.phase).where(THREADS.c.id.in_(thread_ids))
    with database.read() as connection:
        return dict(connection.execute(query).all())


def stopping(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(THREADS.c.id).where(THREADS.c.phase == "stopping")))


def crashed(database: Database, is_known: Callable[[str], bool]) -> list[str]:
    """The threads that a server could resume: they have lost a driver that nobody else looks after."""
    column = THREADS.c
    wanted = column.phase.in_(lifecycle.DRIVEN | {"crashed"}), column.queue.is_(None), column.runnable
    on_its_own = column.trial.is_(None), column.experiment.is_(None)  # an experiment resumes its cases itself
    with database.read() as connection:
        found = rows.where(connection, *wanted, *on_its_own, column.lost_workers < lifecycle.MAX_CRASHES)
    return [row.id for row in found if not is_known(row.id) and lifecycle.status_of(row) == "crashed"]


def lost_and_notifying(database: Database) -> list[str]:
    """The threads with `notify` whose driver has died, while that is not stored."""
    wanted = THREADS.c.phase.in_(lifecycle.DRIVEN), THREADS.c.notifies, THREADS.c.queue.is_(None)
    with database.read() as connection:
        lapsed = leases.lapsed(rows.where(connection, *wanted))
    return [row.id for row in lapsed if lifecycle.status_of(row) == "crashed"]


def count_queued(database: Database) -> int:
    """How many threads wait for a worker."""
    with database.read() as connection:
        return connection.scalar(_COUNT_QUEUED) or 0


def queued_for_server(database: Database) -> list[str]:
    """The threads that a server is to drive, oldest first."""
    query = select(THREADS.c.id).where(THREADS.c.phase == "queued", THREADS.c.queue.is_(None))
    with database.read() as connection:
        return list(connection.scalars(query.order_by(THREADS.c.updated)))


def queued_for_temporal(database: Database, queue: str, limit: int) -> list[tuple[str, int]]:
    """The threads that have waited longest, each with a number that is new whenever it is ready anew."""
    query = select(THREADS.c.id, THREADS.c.signal).where(THREADS.c.queue == queue, *_left_alone())
    with database.read() as connection:
        ready = Filter(statuses=("ready",), with_tries=True, with_evals=True)
        query = query.where(*ready.where(connection)).order_by(THREADS.c.updated)
        return [(row.id, row.signal) for row in connection.execute(query.limit(limit))]


def left_expired(database: Database) -> list[str]:
    """Threads whose deadline was enforced by a process that only looked, and that nobody has taken up."""
    query = select(THREADS.c.id).join(PAUSES, PAUSES.c.thread == THREADS.c.key).distinct()
    query = query.where(PAUSES.c.state == "expired", ~PAUSES.c.used, THREADS.c.phase == "ready")
    with database.read() as connection:
        return list(connection.scalars(query.where(*_left_alone())))


def _left_alone() -> list[ColumnElement[bool]]:
    return [THREADS.c.runnable, THREADS.c.updated < time() - _HAND_OVER_SECONDS]
