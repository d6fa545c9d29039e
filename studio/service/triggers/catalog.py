"""The triggers that a project's files declare, kept in step with the files and with the store."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from time import monotonic

from studio.errors import InputError
from studio.graph.files.from_data import make
from studio.graph.files.to_data import settings_to_data
from studio.graph.schedules import Schedule
from studio.graph.triggers import Trigger
from studio.service.workspace.project import GraphEntry, Project
from studio.service.workspace.webhook_problems import why_no_secret
from studio.store import clock, triggers
from studio.store.database import Connection, Database
from studio.store.triggers import Firing, Place, TriggerRow

BEAT_SECONDS = 5  # between a process's reports that it fires a trigger
SILENCE_SECONDS = 3 * BEAT_SECONDS  # after which it no longer counts as doing so
_GONE_SECONDS = 60  # A file that is missing for less was being replaced, and its schedules catch up.
_WALK_SECONDS = 30  # some file systems tell of no changes

log = logging.getLogger("studio.worker")


def named(place: Place) -> str:
    return f'Trigger "{place.name}" ({place.graph})'


@dataclass(frozen=True)
class Listed:
    place: Place
    trigger: Trigger
    digest: str  # of its graph


def timing_of(trigger: Trigger) -> str | None:
    """What tells a change in when a trigger fires. `None` if its schedule cannot be read."""
    if not trigger.enabled:
        return "off"
    try:
        is_hook = trigger.kind == "webhook"
        return "webhook" if is_hook else Schedule(trigger.cron or "", trigger.timezone).identity
    except InputError:
        return None


class Catalog:
    """A trigger whose file or schedule cannot be read stays listed as it last was, so that it is missed."""

    def __init__(self, project: Project, database: Database, name: str, *, with_webhooks: bool) -> None:
        self._project, self._database, self._name, self._with_webhooks = (
            project,
            database,
            name,
            with_webhooks,
        )
        self.listed: dict[Place, Listed] = {}
        self.elsewhere: list[TriggerRow] = []
        """The triggers that only processes in other folders have."""
        self._entries: list[GraphEntry] = []
        self._timings: dict[Place, str | None] = {}
        self._has_rows = True
        self._said: set[str] = set()
        self._walked = float("-inf")
        self._lock = asyncio.Lock()

    async def refresh(self, *, walk: bool) -> None:
        """Tell the store what this process fires. With `walk`, and now and then without, read the files."""
        asked = monotonic()
        async with self._lock:
            if asked < self._walked:  # another caller's walk began later
                return
            began = monotonic()
            if walk := walk or asked > self._walked + _WALK_SECONDS:
                self._entries = await asyncio.to_thread(self._project.graphs)
            if self._has_rows or any(entry.triggers for entry in self._entries):
                await asyncio.to_thread(self._sync)
            self._walked = began if walk else self._walked

    def _sync(self) -> None:
        with self._database.read() as connection:
            stored, now = triggers.of_project(connection, self._name), clock.now(connection)
        listed, warnings = self._gather(stored)
        here = str(self._project.folder)
        others = [row for place, row in stored.items() if place not in listed and row.timing is not None]
        ours = {
            p: each for p, each in listed.items() if self._with_webhooks or each.trigger.kind == "schedule"
        }
        gone = {triggers.place_of(r) for r in others if r.folder == here and r.seen < now - _GONE_SECONDS}
        if ours or gone:
            with self._database.write() as connection:
                for place in sorted({*ours, *gone}):
                    row = triggers.lock(connection, place)
                    if place in ours:
                        self._report(connection, row, ours[place])
                    elif row.seen < now - _GONE_SECONDS:
                        triggers.note(
                            connection, row, *_dropped(row, "The trigger was removed."), timing=None
                        )
        for place, each in ours.items():
            warnings.update(self._warnings(each, stored.get(place), now))
            if self._timings.get(place) != timing_of(each.trigger):
                log.info("%s: %s", named(place), _described(each.trigger, now))
        for warning in sorted(warnings - self._said):
            log.warning("%s", warning)
        self._said = warnings
        self._timings = {place: timing_of(each.trigger) for place, each in ours.items()}
        self._has_rows = bool(listed or others)
        self.elsewhere = [row for row in others if row.folder != here and row.seen > now - SILENCE_SECONDS]
        self.listed = listed

    def _gather(self, stored: Mapping[Place, TriggerRow]) -> tuple[dict[Place, Listed], set[str]]:
        listed, warnings = {}, set()
        before = {
            place: Listed(place, make(Trigger, row.settings), row.digest)
            for place, row in stored.items()
            if row.timing is not None
        }
        for entry in self._entries:
            if entry.error:
                for place in (place for place in before if place.graph == entry.path):
                    listed[place] = before[place]
                    warnings.add(f"{named(place)} cannot fire until its file is mended. {entry.error}")
            for name, trigger in entry.triggers.items():
                place = Place(self._name, entry.path, name)
                if timing_of(trigger) is not None:
                    digest = sha256(ascii((entry.name, entry.node_names, trigger)).encode()).hexdigest()
                    listed[place] = Listed(place, trigger, digest)
                    continue
                warnings.add(f"{named(place)} has no schedule that can be read. `studio check` says why.")
                if place in before:
                    listed[place] = before[place]
        return listed, warnings

    def _warnings(self, listed: Listed, row: TriggerRow | None, now: float) -> Iterator[str]:
        place, trigger, here = listed.place, listed.trigger, self._project.folder
        if trigger.enabled and (why := why_no_secret(trigger, (here / place.graph).parent)):
            yield f"{named(place)}: {why}"
        if (
            row
            and row.folder != str(here)
            and row.digest != listed.digest
            and row.seen > now - SILENCE_SECONDS
        ):
            yield (
                f"{named(place)} is also fired from {row.folder}, whose graph differs. The two count as "
                "one trigger. If that is another project, rename the trigger or use another database."
            )

    def _report(self, connection: Connection, row: TriggerRow, listed: Listed) -> None:
        place, timing, now = listed.place, timing_of(listed.trigger), clock.now(connection)
        # Only news to this process counts, or two with different files would undo each other for ever.
        if row.timing != timing and (row.timing is None or self._timings.get(place) != timing):
            dropped = _dropped(row, "The trigger was changed.")
            triggers.note(connection, row, *dropped, timing=timing, settled=max(now, row.settled))
        about = {"folder": str(self._project.folder), "digest": listed.digest}
        settings = settings_to_data(listed.trigger) | {"secret_env": listed.trigger.secret_variable}
        triggers.change(connection, place, seen=now, settings=settings, **about)


def _described(trigger: Trigger, now: float) -> str:
    if not trigger.enabled:
        return "not enabled"
    if trigger.kind == "webhook":
        return f"POST /hooks/{trigger.webhook}"
    schedule = Schedule(trigger.cron or "", trigger.timezone)
    return f"next at {schedule.text(schedule.next(now))}"


def _dropped(row: TriggerRow, why: str) -> list[Firing]:
    """The firing that was held, if any, as one that is skipped."""
    held = [firing for firing in triggers.firings_of(row) if firing.outcome == "held"]
    return [replace(firing, outcome="skipped", thread_id=None, why=why) for firing in held]
