"""The runs that tabs are looking at. Each is read and replayed once, however many tabs show it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from studio.engine.values import State
from studio.errors import NotFound, StoreError, StudioError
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
    """One thread, kept up to date. All of it belongs to the event loop."""

    def __init__(self, threads: ThreadReader, feed: Feed, summary: Summary) -> None:
        self.thread_id, self.summary = summary.thread_id, summary
        self.trace, self.reader = Trace(), JournalReader(threads.database, summary.thread_id)
        self.pending: list[Pause] = []
        self.bundles: dict[str, Bundle] = {}
        self.loaded = False
        self.lost: str | None = None
        """Why it can be followed no longer."""
        self.subscribers: Subscribers[None] = Subscribers()
        self._threads, self._feed = threads, feed
        self._worked_out: dict[str, Any] = {}
        self.task = asyncio.create_task(self._follow())

    @property
    def running(self) -> bool:
        return self.summary.status == "running"

    @property
    def state(self) -> State:
        if "state" not in self._worked_out:
            self._worked_out["state"] = self.trace.progress.overall().state
        state: State = self._worked_out["state"]
        return state

    @property
    def places(self) -> list[Place]:
        if "places" not in self._worked_out:
            over = self.summary.status == "completed"
            found = [] if over else self.trace.places(self.running, [pause.id for pause in self.pending])
            self._worked_out["places"] = found
        places: list[Place] = self._worked_out["places"]
        return places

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
            self.bundles[version] = await asyncio.to_thread(self.reader.bundle, version)
        if not kinds.isdisjoint(_MAY_BE_CHARGED):
            self.trace.charge(await asyncio.to_thread(self.reader.charges, len(self.trace.ledger)))
        if not update.behind and (update.summary != self.summary or not self.loaded):
            self.pending = await asyncio.to_thread(self._threads.pending, self.thread_id)
        for seq, record in update.records:
            self.trace.add(seq, record)
        self._worked_out.clear()
        if not update.behind:
            self.summary, self.loaded = update.summary, True
        if self.loaded:
            self.subscribers.tell(None)


class Traces:
    def __init__(self, threads: ThreadReader, feed: Feed) -> None:
        self._threads, self._feed = threads, feed
        self._watched: dict[tuple[str, float], LiveTrace] = {}

    @property
    def is_loading(self) -> bool:
        return any(not each.loaded and each.lost is None for each in self._watched.values())

    def watch(self, summary: Summary, listener: Callable[[], object]) -> tuple[LiveTrace, Callable[[], None]]:
        """Gives the thread, which may still be loading, and the way to leave it."""
        key = summary.thread_id, summary.created  # a deleted thread's id may be used again
        watched = self._watched[key] = self._watched.get(key) or LiveTrace(self._threads, self._feed, summary)
        unsubscribe = watched.subscribers.add(lambda _: listener())

        def leave() -> None:
            unsubscribe()
            if not watched.subscribers and self._watched.get(key) is watched:
                self._watched.pop(key).task.cancel()

        return watched, leave
