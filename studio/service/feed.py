"""The one tailer of the store, which serves every tab and every event stream, whoever drives the runs.

It keeps no records. It only wakes followers, and each reads on from its own place a page at a time, so a
slow one falls behind and costs no memory.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Hashable
from itertools import count

from studio.errors import StoreError
from studio.service.subscribers import Subscribers
from studio.store import tailing
from studio.store.database import Database
from studio.store.tailing import ThreadUpdate

TICK_SECONDS = 0.05
PAGE = 500
_TICKS_A_LISTING = 5


class Feed:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._followers: dict[str, set[asyncio.Event]] = {}
        self._marks: dict[str, Hashable] = {}
        self._list_mark: Hashable = None
        self._inbox_mark: Hashable = None
        self._threads: Subscribers[None] = Subscribers()
        self._inbox: Subscribers[int] = Subscribers()
        self._troubles: Subscribers[str | None] = Subscribers()
        self.waiting = 0
        """How many pauses wait for a person, across all threads."""
        self.trouble: str | None = None
        """Why the store cannot be used just now."""

    async def follow(self, thread_id: str, after: int = 0) -> AsyncGenerator[ThreadUpdate, None]:
        """The thread as it stands, with its records after that sequence number, and then each change.

        Never ends by itself. Raises `NotFound` once the thread is deleted, and `StoreError`.
        """
        changed = asyncio.Event()
        self._followers.setdefault(thread_id, set()).add(changed)
        try:
            summary = None
            while True:
                changed.clear()
                update = await asyncio.to_thread(tailing.update, self._database, thread_id, after, PAGE)
                if update.records or update.summary != summary:
                    summary, after = update.summary, update.records[-1][0] if update.records else after
                    yield update
                if not update.behind:
                    await changed.wait()
        finally:
            self._followers[thread_id].discard(changed)
            if not self._followers[thread_id]:
                del self._followers[thread_id]

    def on_threads(self, function: Callable[[], object]) -> Callable[[], None]:
        """Hear that a thread has come, gone, paused or changed its status. Gives the way to unsubscribe."""
        return self._threads.add(lambda _: function())

    def on_inbox(self, function: Callable[[int], object]) -> Callable[[], None]:
        """Hear the number of waiting pauses, whenever one comes or goes."""
        return self._inbox.add(function)

    def on_trouble(self, function: Callable[[str | None], object]) -> Callable[[], None]:
        """Hear why the store fails, and `None` when it works again."""
        return self._troubles.add(function)

    async def tail(self) -> None:
        """Runs until it is cancelled."""
        for tick in count():
            trouble = None
            try:
                await self._look_at_threads()
                if tick % _TICKS_A_LISTING == 0 or self.trouble:
                    await self._look_at_list()
                    await asyncio.to_thread(self._database.check)
            except StoreError as error:
                trouble = str(error)
            if trouble != self.trouble:
                self.trouble = trouble
                logging.getLogger("studio").warning("%s", trouble or "The database works again.")
                self._troubles.tell(trouble)
                self._wake(list(self._followers))
            await asyncio.sleep(1 if trouble else TICK_SECONDS)

    async def _look_at_threads(self) -> None:
        # A follower that has been woken already will read on by itself.
        idle = [key for key, events in self._followers.items() if not all(each.is_set() for each in events)]
        found = await asyncio.to_thread(tailing.thread_marks, self._database, idle) if idle else {}
        before = {key: mark for key, mark in self._marks.items() if key in self._followers}
        self._marks = before | found
        self._wake([each for each in idle if each not in found or found[each] != before.get(each)])

    def _wake(self, thread_ids: list[str]) -> None:
        for thread_id in thread_ids:
            for changed in self._followers.get(thread_id, ()):
                changed.set()

    async def _look_at_list(self) -> None:
        mark = await asyncio.to_thread(tailing.list_mark, self._database)
        if mark == self._list_mark:
            return
        self.waiting, inbox = await asyncio.to_thread(tailing.inbox_mark, self._database)
        self._list_mark = mark
        self._threads.tell(None)
        if inbox != self._inbox_mark:
            self._inbox_mark = inbox
            self._inbox.tell(self.waiting)
