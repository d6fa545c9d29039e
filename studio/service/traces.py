"""The runs that tabs are looking at. Each is read and replayed once, however many tabs show it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from functools import cached_property

from studio.engine.values import State
from studio.errors import NotFound, StoreError, StudioError
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.reading import ThreadReader
from studio.runtime.run import Pause
from studio.runtime.trace.history import Change
from studio.runtime.trace.reader import JournalReader
from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import Place
from studio.service.feed import Feed
from studio.service.subscribers import Subscribers
from studio.store.listing import Summary
from studio.store.tailing import ThreadUpdate

_MAY_BE_CHARGED = ("call", "failure", "end", "input")
_BURST, _BURST_SECONDS = 20, 0.3  # a run at full speed is read in fewer, fuller pages


class LiveTrace:
    """One thread's trace, kept up to date. Use it only on the event loop."""

    def __init__(self, threads: ThreadReader, feed: Feed, summary: Summary) -> None:
        self.thread_id, self.summary = summary.thread_id, summary
        self.trace, self.reader = Trace(), JournalReader(threads.database, summary.thread_id)
        self.pending: list[Pause] = []
        self.queued: list[dict[str, Json]] = []
        self.bundles: dict[str, Bundle] = {}
        self.loaded = False
        self.lost: str | None = None
        """Why it can be followed no longer."""
        self.subscribers: Subscribers[None] = Subscribers()
        self._threads, self._feed = threads, feed
        self.task = asyncio.create_task(self._follow())

    @property
    def running(self) -> bool:
        return self.summary.status == "running"

    @cached_property
    def state(self) -> State:
        return self.trace.progress.overall().state

    @cached_property
    def places(self) -> list[Place]:
        is_over = self.summary.status == "completed"
        return [] if is_over else self.trace.places(self.running, [pause.id for pause in self.pending])

    async def change(self, step: int) -> Change:
        return self.trace.recent.get(step) or await asyncio.to_thread(self.reader.change, step)

    async def _follow(self) -> None:
        while self.lost is None:
            try:
                async with aclosing(self._feed.follow(self.thread_id, self.trace.seq)) as following:
                    async for update in following:
                        await self._take(update)
                        if len(update.records) > _BURST and not update.behind:
                            await asyncio.sleep(_BURST_SECONDS)
            except StoreError:  # the feed tells of it
                await asyncio.sleep(1)
            except NotFound:
                self.lost = f'The run "{self.thread_id}" has been deleted.'
            except Exception as error:
                if not isinstance(error, StudioError):
                    logging.getLogger("studio").exception("A run could not be replayed.")
                self.lost = f'The run "{self.thread_id}" cannot be read: {error}'
        self.subscribers.tell(None)

    async def _take(self, update: ThreadUpdate) -> None:
        # All waiting comes first, so that no tab sees a part of the update.
        kinds = {record["type"] for _, record in update.records}
        for version in {record["version"] for _, record in update.records if record["type"] == "version"}:
            self.bundles[version] = await asyncio.to_thread(self._threads.bundle, self.thread_id, version)
        if not kinds.isdisjoint(_MAY_BE_CHARGED):
            self.trace.charge(await asyncio.to_thread(self.reader.charges, len(self.trace.ledger)))
        if not update.behind and (update.summary != self.summary or not self.loaded):
            self.pending = await asyncio.to_thread(self._threads.pending, self.thread_id)
            has_any = update.summary.queued_inputs
            self.queued = await asyncio.to_thread(self._threads.queued, self.thread_id) if has_any else []
        for seq, record in update.records:
            self.trace.add(seq, record)
        for cached in ("state", "places"):
            vars(self).pop(cached, None)
        if not update.behind:
            self.summary, self.loaded = update.summary, True
        if self.loaded:
            self.subscribers.tell(None)


class Traces:
    def __init__(self, threads: ThreadReader, feed: Feed) -> None:
        self._threads, self._feed = threads, feed
        self._live: dict[tuple[str, float], LiveTrace] = {}

    @property
    def is_loading(self) -> bool:
        return any(not each.loaded and each.lost is None for each in self._live.values())

    def watch(self, summary: Summary, listener: Callable[[], object]) -> tuple[LiveTrace, Callable[[], None]]:
        """Give the thread's trace, which may still be loading, and a function that ends the watching."""
        key = summary.thread_id, summary.created  # a deleted thread's id may be used again
        live = self._live[key] = self._live.get(key) or LiveTrace(self._threads, self._feed, summary)
        unsubscribe = live.subscribers.add(lambda _: listener())

        def leave() -> None:
            unsubscribe()
            if not live.subscribers and self._live.get(key) is live:
                self._live.pop(key).task.cancel()

        return live, leave
