"""The dispatcher that hands threads to Temporal's workers."""

from __future__ import annotations

import asyncio
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING

from studio.service.cluster.settings import Settings, TemporalError
from studio.service.dispatcher import Dispatcher
from studio.store.database import Database
from studio.store.lifecycle import Assignment

if TYPE_CHECKING:
    from temporalio.client import Client


class Cluster(Dispatcher):
    """Hands threads to Temporal. Its workers also find queued ones that Temporal never heard of."""

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database, Assignment(settings.queue))
        self.settings = settings
        self._client: Client | None = None

    @classmethod
    def configured(cls, database: Database, address: str | None) -> Cluster | None:
        settings = Settings.given(address)
        return None if settings is None else cls(database, settings)

    @cached_property
    def task_queue(self) -> str:
        """The task queue's name, from the database's identity, since its URL may differ between machines."""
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
        """Import Temporal's library but do not connect, so that the editor opens while Temporal is down."""
        await asyncio.to_thread(import_module, "studio.service.cluster.temporal")

    async def dispatch(self, thread_id: str) -> None:
        try:
            await self.offer(thread_id, wake=True)
        except TemporalError as error:
            raise TemporalError(
                f'{error} Thread "{thread_id}" is stored, and goes on once a worker reaches Temporal.'
            ) from error

    async def close(self) -> None:
        self._client = None
