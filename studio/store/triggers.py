"""What the processes that fire triggers share: how far each schedule has got, and the keys that were seen.

Times are the database's own. A transaction that starts a thread locks its trigger's row first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, Text, delete, select, update
from sqlmodel import Double, Field

from studio.store import lifecycle, rows
from studio.store.tables import THREADS, Base, JsonText, PlainText

_FIRINGS_KEPT = 20

Outcome = Literal["started", "held", "skipped", "failed", "refused", "repeated"]


class TriggerRow(Base, table=True):
    __tablename__ = "studio_triggers"

    project: str = Field(sa_type=PlainText, primary_key=True)
    graph: str = Field(sa_type=PlainText, primary_key=True)
    name: str = Field(sa_type=PlainText, primary_key=True)
    # From the last process that said that it fires this trigger.
    seen: float = Field(sa_type=Double)
    folder: str = Field(sa_type=PlainText)
    digest: str = Field(sa_type=Text)  # of its graph
    settings: Any = Field(sa_type=JsonText, nullable=False)  # these hold while its file cannot be read

    timing: str | None = Field(sa_type=PlainText)  # when it fires. None once it has left the project.
    settled: float = Field(sa_type=Double)  # no time up to this one is fired again
    firings: Any = Field(sa_type=JsonText, nullable=False)  # the latest first


class WebhookKeyRow(Base, table=True):
    """It outlives its thread and its graph, since a sender may repeat a delivery at any time."""

    __tablename__ = "studio_webhook_keys"

    digest: str = Field(sa_type=Text, primary_key=True)
    thread: str = Field(sa_type=Text)


TRIGGERS, KEYS = Base.metadata.tables["studio_triggers"], Base.metadata.tables["studio_webhook_keys"]


class Place(NamedTuple):
    project: str
    graph: str
    name: str

    @property
    def via(self) -> str:
        return f"trigger {self.name}"


@dataclass(frozen=True)
class Firing:
    outcome: Outcome
    time: float
    """When it was due, or when the request came."""
    thread_id: str | None = None
    why: str | None = None
    since: float | None = None
    """If it stands for several in a row, the time of the first."""


def _at(place: Place) -> list[ColumnElement[bool]]:
    return [TRIGGERS.c[column] == value for column, value in place._asdict().items()]


def place_of(row: TriggerRow) -> Place:
    return Place(row.project, row.graph, row.name)


def of_project(connection: Connection, project: str) -> dict[Place, TriggerRow]:
    found = connection.execute(select(TRIGGERS).where(TRIGGERS.c.project == project)).all()
    return {place_of(row): row for row in cast(Sequence[TriggerRow], found)}


def find(connection: Connection, place: Place, *, lock: bool = False) -> TriggerRow | None:
    query = select(TRIGGERS).where(*_at(place))
    return cast(TriggerRow | None, connection.execute(query.with_for_update() if lock else query).first())


def lock(connection: Connection, place: Place) -> TriggerRow:
    """The trigger's row, which is made if need be."""
    while (row := find(connection, place, lock=True)) is None:
        blank = {"seen": 0, "folder": "", "digest": "", "settings": {}, "settled": 0, "firings": []}
        connection.execute(rows.insert_new(connection, TRIGGERS), place._asdict() | blank)
    return row


def change(connection: Connection, place: Place, **columns: Any) -> None:
    connection.execute(update(TRIGGERS).where(*_at(place)).values(columns))


def firings_of(row: TriggerRow) -> list[Firing]:
    return [Firing(**each) for each in row.firings]


def note(connection: Connection, row: TriggerRow, *new: Firing, **columns: Any) -> None:
    """Add firings to a locked row, oldest first. They take the place of one that was held."""
    kept = [asdict(firing) for firing in firings_of(row) if firing.outcome != "held"]
    for firing in map(asdict, new):
        if kept and all(kept[0][part] == firing[part] for part in ("outcome", "thread_id", "why")):
            same = kept.pop(0)
            firing["since"] = same["since"] or same["time"]
        kept.insert(0, firing)
    change(connection, place_of(row), firings=kept[:_FIRINGS_KEPT], **columns)


def unfinished(connection: Connection, place: Place) -> rows.ThreadRow | None:
    """A thread of this trigger that goes on by itself, or once it is answered."""
    column, phases = THREADS.c, lifecycle.WAITING | lifecycle.DRIVEN | {"paused", "crashed"}
    is_ours = column.queue.is_(None) | (column.queue == (place.project or "default"))
    found = rows.where(
        connection,
        *(column.phase.in_(sorted(phases)), column.graph == place.graph, column.via == place.via, is_ours),
        column.lost_workers < lifecycle.MAX_CRASHES,
    )
    return min(found, key=lambda row: row.key, default=None)


def thread_of_key(connection: Connection, digest: str) -> str | None:
    return cast(str | None, connection.scalar(select(KEYS.c.thread).where(KEYS.c.digest == digest)))


def claim_key(connection: Connection, digest: str, thread_id: str) -> bool:
    """False if the key has its thread already."""
    query = rows.insert_new(connection, KEYS, returning=True)
    return connection.execute(query, {"digest": digest, "thread": thread_id}).first() is not None


def move(connection: Connection, old: str, new: str, is_ours: Callable[[str], bool]) -> None:
    """Put a graph's triggers under another path, where a server may have come upon them already."""
    query = select(TRIGGERS).where(TRIGGERS.c.graph == old).order_by(TRIGGERS.c.name).with_for_update()
    for row in cast(Sequence[TriggerRow], connection.execute(query).all()):
        if old != new and is_ours(row.folder):
            target = place_of(row)._replace(graph=new)
            there = find(connection, target, lock=True)
            settled = max(row.settled, there.settled if there else 0)
            connection.execute(delete(TRIGGERS).where(*_at(target)))
            change(connection, place_of(row), graph=new, settled=settled)
