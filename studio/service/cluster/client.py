"""Handing threads to the workers, and following them through the store."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from time import monotonic, sleep
from typing import TYPE_CHECKING

from studio.engine.events import Event, events_of
from studio.errors import StoreError
from studio.runtime.run import Run
from studio.runtime.threads import Threads
from studio.service.cluster.backlog import is_owed
from studio.service.cluster.settings import Settings, TemporalError
from studio.store import rows, tailing
from studio.store.database import Database
from studio.store.listing import refuse_unrunnable

if TYPE_CHECKING:
    from temporalio.client import Client

OUTAGE_SECONDS = 30  # for which a database that has gone away is waited for
_POLL_SECONDS, _QUIET_POLL_SECONDS = 0.05, 0.25
_NOTICE_SECONDS = 3
_PAGE = 1000


class Cluster:
    """The `Dispatcher` for Temporal. What its `threads` leave ready, the workers find even without it."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self.threads = Threads(database, settings.queue)
        self._client: Client | None = None

    @classmethod
    def configured(cls, database: Database, address: str | None) -> Cluster | None:
        settings = Settings.given(address)
        return None if settings is None else cls(database, settings)

    @cached_property
    def task_queue(self) -> str:
        """Named after the database itself, whose URL may differ from one machine to the next."""
        with self.database.read() as connection:
            identity = self.database.backend.identity(connection)
        return f"studio-{sha256(identity.encode(errors='replace')).hexdigest()[:12]}-{self.settings.queue}"

    async def connect(self) -> Client:
        from studio.service.cluster import temporal

        self._client = self._client or await temporal.connect(self.settings)
        return self._client

    async def offer(self, thread_id: str, *, wake: bool) -> None:
        from studio.service.cluster import temporal

        task_queue = await asyncio.to_thread(lambda: self.task_queue)
        await temporal.offer(await self.connect(), self.settings, task_queue, thread_id, wake=wake)

    async def start(self) -> None:
        """Nothing is connected until a run needs it, so the editor opens while Temporal is down."""
        await asyncio.to_thread(import_module, "studio.service.cluster.temporal")

    async def dispatch(self, thread_id: str) -> None:
        try:
            await self.offer(thread_id, wake=True)
        except TemporalError as error:
            raise TemporalError(
                f'{error} Thread "{thread_id}" is stored, and goes on once a worker reaches Temporal.'
            ) from error

    async def cancel(self, thread_id: str) -> None:
        """The worker reads the request from the store."""

    async def close(self) -> None:
        self._client = None

    def drive(
        self, thread_id: str, on_event: Callable[[Event], object], on_notice: Callable[[str], object]
    ) -> Run:
        """Have a worker drive the thread, and wait until it ends or pauses."""
        with self.database.read() as connection:
            after = rows.last_seq(connection, rows.require(connection, thread_id).key)
        summary = self.threads.summary(thread_id)
        refuse_unrunnable(summary)
        if is_owed(summary):
            asyncio.run(self.dispatch(thread_id))
        self._follow(thread_id, after, on_event, on_notice)
        return self.threads.get(thread_id)

    def _follow(
        self,
        thread_id: str,
        after: int,
        on_event: Callable[[Event], object],
        on_notice: Callable[[str], object],
    ) -> None:
        heard = driven = monotonic()
        pause, told = _POLL_SECONDS, None
        while True:
            notice = None
            try:
                update = tailing.update(self.database, thread_id, after, _PAGE)
            except StoreError as error:
                if monotonic() - heard > OUTAGE_SECONDS:
                    raise StoreError(f'{error} The workers go on with thread "{thread_id}".') from error
                notice = "The database does not answer. Waiting for it."
            else:
                heard = monotonic()
                for seq, record in update.records:
                    after = seq
                    for event in events_of(record, thread_id):
                        on_event(event)
                if update.behind:
                    continue
                if not is_owed(update.summary) and update.summary.status != "running":
                    return
                pause = _POLL_SECONDS if update.records else min(1.3 * pause, _QUIET_POLL_SECONDS)
                if update.summary.status == "running":
                    driven = heard
                elif heard - driven > _NOTICE_SECONDS:
                    notice = f"Waiting for a `studio worker` on the database {self.database.backend.shown}."
            if notice is not None and notice != told:
                on_notice(notice)
            told = notice
            sleep(pause)
