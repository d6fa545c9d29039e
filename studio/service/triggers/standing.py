"""How a trigger stands: when it fires next, what became of its last firings, and whether anyone fires it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from studio.errors import InputError
from studio.graph.model import Graph
from studio.graph.schedules import Schedule
from studio.graph.triggers import Trigger
from studio.service.triggers.catalog import SILENCE_SECONDS
from studio.store import clock, lifecycle, rows, triggers
from studio.store.database import Connection, Database
from studio.store.triggers import Firing, Place


@dataclass(frozen=True)
class Standing:
    is_served: bool
    """A `studio serve` or a `studio worker` on this database fires it."""
    next: float | None
    """The next time of a schedule that is enabled and can be read, whether or not it is served."""
    firings: list[Firing]
    """The latest first. One that is held or skipped has the thread that was in its way, if any was."""
    statuses: dict[str, str]
    """Of those firings' threads, by id. One that was deleted has none."""

    @property
    def last(self) -> Firing | None:
        return self.firings[0] if self.firings else None


def standings(database: Database, project: str, path: str, graph: Graph) -> dict[str, Standing]:
    with database.read() as connection:
        return {
            name: _standing(connection, Place(project, path, name), trigger)
            for name, trigger in graph.triggers.items()
        }


def _standing(connection: Connection, place: Place, trigger: Trigger) -> Standing:
    row, now, upcoming = triggers.find(connection, place), clock.now(connection), None
    if trigger.enabled and trigger.cron:
        with suppress(InputError):
            upcoming = Schedule(trigger.cron, trigger.timezone).next(now)
    firings = triggers.firings_of(row) if row else []
    threads = (rows.find(connection, firing.thread_id) for firing in firings if firing.thread_id)
    is_served = trigger.enabled and row is not None and row.seen > now - SILENCE_SECONDS
    return Standing(is_served, upcoming, firings, {t.id: lifecycle.status_of(t) for t in threads if t})
