"""Firing a schedule. Any number of processes may try: the row's `settled` lets one of them through.

A time that cannot fire yet is held, until it can or until a later one takes its place.
"""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from studio.errors import GraphError, InputError, NotFound, OverLimit, StoreError, StudioError
from studio.graph.schedules import Schedule
from studio.runtime.inputs import Options, thread_name
from studio.secrets import redact
from studio.service.runs import Runs
from studio.service.triggers.catalog import Listed, log, named, timing_of
from studio.service.triggers.inputs import input_of
from studio.store import clock, triggers
from studio.store.database import Connection, Database
from studio.store.rows import ThreadRow
from studio.store.triggers import Firing, TriggerRow

_RETRY_SECONDS = 0.5
_LONGEST_SLEEP = 10  # a machine's own sleep stops the timer, and a clock can be set
_MISSED = "No server or worker was there to fire it in time."


class _Overtaken(Exception):
    """Another process has dealt with this time, or has seen the schedule change."""


class Scheduler:
    """Fires one trigger."""

    def __init__(self, database: Database, runs: Runs, listed: Listed) -> None:
        self._database, self._runs, self._place, self._trigger = database, runs, listed.place, listed.trigger
        self._schedule = Schedule(listed.trigger.cron or "", listed.trigger.timezone)
        self._stored: Firing | None = None  # or two processes would take turns to give their own reasons

    async def keep_firing(self) -> None:
        trouble = None
        while True:
            seconds = _RETRY_SECONDS
            try:
                with suppress(_Overtaken):
                    seconds = await self._look()
                trouble = None
            except Exception as error:
                if type(error) is not trouble:
                    trace = None if isinstance(error, StudioError) else error
                    log.error("%s: %s", named(self._place), error, exc_info=trace)
                trouble = type(error)
            await asyncio.sleep(min(seconds, _LONGEST_SLEEP))

    async def _look(self) -> float:
        """Fire what is due. Gives the seconds until it is worth looking again."""
        row, now, last = await asyncio.to_thread(self._read)
        if row is None or row.timing is None:  # the catalog is about to make it anew, or to drop this trigger
            return _RETRY_SECONDS
        if (due := self._schedule.latest(row.settled, now)) is None:
            return self._schedule.next(max(now, row.settled)) - now
        if last is None:
            firing = await self._fire(row, due)
        else:
            why = "The last thread is paused." if last.phase == "paused" else "The last thread has not ended."
            firing = Firing("held", due, last.id, why)
        if firing is None:
            return 0
        if firing not in (self._stored, *triggers.firings_of(row)[:1]):
            await asyncio.to_thread(self._store, row, firing)
            self._stored = firing
        return _RETRY_SECONDS

    def _read(self) -> tuple[TriggerRow | None, float, ThreadRow | None]:
        """Its row, the time, and its unfinished thread."""
        with self._database.read() as connection:
            row, last = triggers.find(connection, self._place), triggers.unfinished(connection, self._place)
            return row, clock.now(connection), last

    async def _fire(self, row: TriggerRow, due: float) -> Firing | None:
        """Start the thread. Gives what became of the firing instead, if it could not."""
        place, firing = self._place, Firing("started", due, thread_name(None))
        try:
            bundle = await self._runs.bundle(place.graph)
            trigger = bundle.graphs[0].triggers.get(place.name)
            if trigger is None or timing_of(trigger) != timing_of(self._trigger):
                raise _Overtaken
            values = await asyncio.to_thread(input_of, trigger, {"time": self._schedule.text(due)})
            await self._runs.start(
                place.graph,
                values,
                thread_id=firing.thread_id,
                options=Options(via=place.via),
                claim=partial(self._settle, row, firing),
            )
        except StoreError:
            raise
        except (GraphError, NotFound, OverLimit) as error:
            return Firing("held", due, why=redact(str(error)))
        except InputError as error:
            return Firing("failed", due, why=redact(str(error)))
        self._log(*self._passed_over(row, due), firing)
        return None

    def _store(self, seen: TriggerRow, firing: Firing) -> None:
        with self._database.write() as connection:
            self._settle(seen, firing, connection)
        self._log(*self._passed_over(seen, firing.time), firing)

    def _settle(self, seen: TriggerRow, firing: Firing, connection: Connection) -> None:
        row = triggers.find(connection, self._place, lock=True)
        if row is None or (row.settled, row.firings) != (seen.settled, seen.firings):
            raise _Overtaken
        settled = firing.time - 0.5 if firing.outcome == "held" else firing.time  # times are whole seconds
        triggers.note(connection, row, *self._passed_over(row, firing.time), firing, settled=settled)

    def _passed_over(self, row: TriggerRow, due: float) -> list[Firing]:
        """The earlier times that have not fired: one that was held, and those that nobody looked at."""
        held = [each for each in triggers.firings_of(row) if each.outcome == "held" and each.time < due]
        skipped, after = (
            [replace(each, outcome="skipped") for each in held],
            held[0].time if held else row.settled,
        )
        if (last := self._schedule.latest(after, due - 1)) is not None:
            first = self._schedule.next(after)
            skipped.append(Firing("skipped", last, why=_MISSED, since=first if first < last else None))
        return skipped

    def _log(self, *firings: Firing) -> None:
        for each in firings:
            times = " to ".join(self._schedule.text(time) for time in (each.since, each.time) if time)
            said = f"started {each.thread_id}" if each.outcome == "started" else f"{each.outcome}. {each.why}"
            thread = f" ({each.thread_id})" if each.thread_id and each.outcome != "started" else ""
            level = logging.INFO if each.outcome == "started" else logging.WARNING
            log.log(level, "%s, %s: %s%s", named(self._place), times, said, thread)
