"""Following the store, for every tab, event stream and waiting command, whoever drives the runs.

The feed keeps no records. It only wakes followers, and each reads on from its own place a page at a time, so
a slow one falls behind and costs no memory. It is told of what a server and its workers do, and polls for
the rest.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Hashable
from contextlib import ExitStack, aclosing, suppress
from time import monotonic

from studio.errors import StoreError
from studio.service.subscribers import Subscribers
from studio.store import tailing
from studio.store.database import Database
from studio.store.listing import Summary
from studio.store.tailing import ThreadUpdate

TICK_SECONDS = 0.05
PAGE = 500
END = 2**62  # a sequence number after every record
_LIST_SECONDS = 0.25
_RESTS = 10  # times as long as a look took, so that polling for many threads takes little of the processor


class Feed:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._followers: dict[str, dict[asyncio.Event, bool]] = {}  # each with whether it reads records
        self._waits: set[asyncio.Timeout] | None = set()
        self._waking: asyncio.Task[None] | None = None
        self._list_mark: Hashable = None
        self._inbox_mark: Hashable = None
        self.threads: Subscribers[None] = Subscribers()  # hear that one came, went, paused or changed status
        self.inbox: Subscribers[int] = Subscribers()  # hear how many pauses wait, whenever one comes or goes
        self.troubles: Subscribers[str | None] = Subscribers()  # hear each new value of `trouble`
        self.waiting = 0
        """How many pauses wait for a person, across all threads."""
        self.trouble: str | None = None
        """Why the store cannot be used just now."""

    async def follow(self, thread_id: str, after: int = 0) -> AsyncGenerator[ThreadUpdate, None]:
        """The thread as it stands, with its records after that sequence number, and then each change.

        Never ends by itself. Raises `NotFound` once the thread is deleted, and `StoreError` if the store
        fails or, after `end_waits`, once all records are given.
        """
        changed = asyncio.Event()
        self._followers.setdefault(thread_id, {})[changed] = reads_records = after != END
        if self._waking is None or self._waking.done():
            self._waking = asyncio.create_task(self._wake_followers())
        try:
            summary = None
            while True:
                changed.clear()
                is_last = reads_records and self._waits is None
                update = await asyncio.to_thread(tailing.update, self._database, thread_id, after, PAGE)
                if update.records or update.summary != summary:
                    summary, after = update.summary, update.records[-1][0] if update.records else after
                    yield update
                if not update.behind:
                    if is_last:
                        raise StoreError("The server is shutting down. Ask again once it is back.")
                    await changed.wait()
        finally:
            del self._followers[thread_id][changed]
            if not self._followers[thread_id]:
                del self._followers[thread_id]

    async def until_rest(self, thread_id: str, after: int) -> AsyncGenerator[ThreadUpdate, None]:
        """As `follow`, but ends once the thread is at rest and all its records are given."""
        async with aclosing(self.follow(thread_id, after)) as following:
            async for update in following:
                yield update
                if update.summary.is_at_rest and not update.behind:
                    return

    async def wait(
        self, thread_id: str, until: Callable[[Summary], bool], seconds: float | None = None
    ) -> None:
        """Wait until the thread's summary passes the test, or for so many seconds at most."""
        if (waits := self._waits) is None:
            return
        waits.add(limit := asyncio.timeout(seconds))
        with suppress(TimeoutError), ExitStack() as stack:
            stack.callback(waits.discard, limit)
            async with limit, aclosing(self.follow(thread_id, END)) as following:
                async for update in following:
                    if until(update.summary):
                        return

    def end_waits(self) -> None:
        """Have each `wait` return now and from now on, as if its time had run out, and each `follow` end."""
        waits, self._waits = self._waits, None
        for limit in waits or ():
            if not limit.expired():
                limit.reschedule(0)
        for thread_id in self._followers:
            self.wake(thread_id, records_only=True)

    def wake(self, thread_id: str, records_only: bool = False) -> None:
        """The thread has changed, or has only got more records."""
        for changed, reads_records in self._followers.get(thread_id, {}).items():
            if reads_records or not records_only:
                changed.set()

    async def _wake_followers(self) -> None:
        """Runs for as long as there are any. One query serves them all."""
        marks: dict[str, Hashable] = {}
        took = 0.0
        while self._followers:
            await asyncio.sleep(min(max(TICK_SECONDS, _RESTS * took), 1))
            began = monotonic()
            # A follower that has been woken already will read on by itself.
            idle = [
                key for key, events in self._followers.items() if not all(each.is_set() for each in events)
            ]
            found: dict[str, Hashable] = {}
            with suppress(StoreError):  # then all are woken, and meet it themselves
                found = await asyncio.to_thread(tailing.thread_marks, self._database, idle) if idle else {}
            for thread_id in idle:
                if thread_id not in found or found[thread_id] != marks.get(thread_id):
                    self.wake(thread_id)
            marks = {key: mark for key, mark in (marks | found).items() if key in self._followers}
            took = monotonic() - began

    async def watch_lists(self) -> None:
        """Tell the subscribers in `threads`, `inbox` and `troubles`, until cancelled."""
        while True:
            trouble = None
            try:
                await self._look_at_list()
                await asyncio.to_thread(self._database.check)
            except StoreError as error:
                trouble = str(error)
            if trouble != self.trouble:
                self.trouble = trouble
                logging.getLogger("studio").warning("%s", trouble or "The database works again.")
                self.troubles.tell(trouble)
            await asyncio.sleep(1 if trouble else _LIST_SECONDS)

    async def _look_at_list(self) -> None:
        mark = await asyncio.to_thread(tailing.list_mark, self._database)
        if mark == self._list_mark:
            return
        self.waiting, inbox = await asyncio.to_thread(tailing.inbox_mark, self._database)
        self._list_mark = mark
        self.threads.tell(None)
        if inbox != self._inbox_mark:
            self._inbox_mark = inbox
            self.inbox.tell(self.waiting)
