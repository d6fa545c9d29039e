"""A project's triggers, as a server or a worker holds them. The editor only shows and tries them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from time import time as now

from studio.errors import NotFound, StoreError
from studio.graph.edits.base import existing
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.schedules import Schedule
from studio.runtime.inputs import first_input
from studio.service.dispatcher import Dispatcher
from studio.service.runs import Runs
from studio.service.triggers.catalog import BEAT_SECONDS, Catalog, Listed, log
from studio.service.triggers.deliveries import Delivery
from studio.service.triggers.inputs import Sample, input_of, key_of
from studio.service.triggers.scheduler import Scheduler
from studio.service.triggers.standing import Standing, standings
from studio.service.triggers.webhooks import Receipt, Unavailable, Webhooks
from studio.service.workspace.project import Project
from studio.service.workspace.python_graphs import PythonGraphs
from studio.service.workspace.watcher import Watcher
from studio.store.files import StoredFiles
from studio.store.triggers import Place

_IN_THE_EDITOR = (
    "The editor fires no triggers. Serve this project with `studio serve`, or try the trigger on the canvas."
)


class Triggers:
    def __init__(self, dispatcher: Dispatcher, project: Project, runs: Runs, *, with_webhooks: bool) -> None:
        self._database, self._runs, self.with_webhooks = dispatcher.database, runs, with_webhooks
        # Projects that share a database go by their Temporal queues. A folder's path differs by machine.
        queue = dispatcher.threads.assignment.queue
        self._project = "" if queue in (None, "default") else str(queue)
        self._catalog = Catalog(project, self._database, self._project, with_webhooks=with_webhooks)
        self._webhooks = Webhooks(project, self._database, runs, self._catalog)
        self._schedulers: dict[Place, tuple[Listed, asyncio.Task[None]]] = {}
        self._is_draining = False

    async def standings(self, path: str, graph: Graph) -> dict[str, Standing]:
        """For each trigger of `graph`, which is at `path` in the project and need not be saved."""
        return await asyncio.to_thread(standings, self._database, self._project, path, graph)

    def sample(
        self,
        graph: Graph,
        name: str,
        *,
        time: float | datetime | None = None,
        body: Json = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Json] | None = None,
    ) -> Sample:
        """What the trigger would start a thread with. It stores no firing, and raises `InputError`.

        `time` is the schedule's next by default. With no zone of its own, it is in the schedule's.
        `body` is the value that expressions see, or the bytes of a request.
        """
        trigger = existing(graph.triggers, name, "trigger")
        if trigger.kind == "schedule":
            schedule = Schedule(trigger.cron or "", trigger.timezone)
            if isinstance(time, datetime):
                time = time.replace(tzinfo=time.tzinfo or schedule.zone).timestamp()
            sample = Sample(input_of(trigger, {"time": schedule.text(time or schedule.next(now()))}))
        else:
            sent = {header.lower(): text for header, text in (headers or {}).items()}
            request = Delivery(body if isinstance(body, bytes) else b"", sent)
            variables = request.variables(StoredFiles(self._database).save) | {"query": dict(query or {})}
            variables["time"] = datetime.now(UTC).isoformat(timespec="seconds")
            variables |= {} if isinstance(body, bytes) else {"body": body}
            sample = Sample(input_of(trigger, variables), key_of(trigger, variables))
        first_input(graph, sample.input)
        return sample

    async def receive(self, name: str, delivery: Delivery) -> Receipt:
        """Take a request to /hooks/NAME."""
        if not self.with_webhooks:
            raise NotFound(_IN_THE_EDITOR)
        if self._is_draining:
            raise Unavailable("The server is shutting down. Deliver this again later.")
        return await self._webhooks.receive(name, delivery)

    async def keep_firing(self, watcher: Watcher) -> None:
        """Follow the project's files and fire their schedules, until this is cancelled or drained."""
        changed, is_failing = asyncio.Event(), False
        watcher.subscribers.add(lambda _: changed.set())
        try:
            while not self._is_draining:
                walk = changed.is_set()
                changed.clear()
                try:
                    await self._catalog.refresh(walk=walk)
                    is_failing = False
                except Exception as error:
                    if not is_failing:
                        trace = None if isinstance(error, StoreError) else error
                        log.error("Triggers wait: %s", error, exc_info=trace)
                    is_failing = True
                self._follow({} if self._is_draining else self._catalog.listed)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), BEAT_SECONDS)
        finally:
            self._follow({})

    def drain(self) -> None:
        self._is_draining = True
        self._follow({})

    def _follow(self, listed: Mapping[Place, Listed]) -> None:
        """Have one scheduler at work for each of these that is a schedule."""
        for place, (was, task) in list(self._schedulers.items()):
            if place not in listed or listed[place].trigger != was.trigger:
                task.cancel()
                del self._schedulers[place]
        for place, each in listed.items():
            if each.trigger.enabled and each.trigger.kind == "schedule" and place not in self._schedulers:
                scheduler = Scheduler(self._database, self._runs, each)
                self._schedulers[place] = each, asyncio.create_task(scheduler.keep_firing())


async def fire_schedules(dispatcher: Dispatcher) -> None:
    """For a worker, which has no `Studio`. It goes on until it is cancelled."""
    project = Project(dispatcher.database.folder, read_only=True)
    runs = Runs(dispatcher, project, PythonGraphs(project), flush=partial(asyncio.sleep, 0))
    await (watcher := Watcher(project)).start()
    try:
        await Triggers(dispatcher, project, runs, with_webhooks=False).keep_firing(watcher)
    finally:
        await watcher.stop()
