"""Getting a ready thread driven: the one hand-over for the pages, the API, the command line and batches.

The driver may be this process (`InProcess`), a worker of the server (`WorkerPool`) or one of Temporal's
(`Cluster`). All else goes through the store: answers, requests to stop, and what the run does.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing
from time import monotonic

from studio.engine.events import Event, events_of
from studio.errors import StoreError
from studio.runtime.bundle import Bundle
from studio.runtime.run import Run
from studio.runtime.threads import Threads
from studio.runtime.unpatching import Unpatcher
from studio.service.feed import Feed
from studio.store import rows
from studio.store.database import Database
from studio.store.lifecycle import UNASSIGNED, Assignment
from studio.store.listing import refuse_unrunnable

OUTAGE_SECONDS = 30  # for which `run` waits for a database that has gone away
_NOTICE_SECONDS = 3  # without a driver, after which `run` says so
_STOP_SECONDS = 5  # for which Ctrl-C waits for the driver to stop

OnEvent = Callable[[Event], object]
OnNotice = Callable[[str], object]


class Dispatcher:
    """What its `threads` leave ready is stored as assigned to it, so that a crash loses no hand-over."""

    def __init__(self, database: Database, assignment: Assignment = UNASSIGNED) -> None:
        self.database, self.threads, self.feed = database, Threads(database, assignment), Feed(database)

    async def start(self) -> None:
        """Called before a server takes requests."""

    async def close(self) -> None:
        """Called when a server shuts down."""

    async def drain(self) -> None:
        """Start no more runs, and wait until those of a server's own workers are left queued or at rest."""

    def expect(self, providers: Iterable[str]) -> None:
        """Runs may soon call these providers."""

    def places(self, has_python: bool) -> int | None:
        """How many runs, with or without the user's Python, it drives at once. `None` if it cannot tell."""
        return None

    def signal(self, thread_id: str) -> None:
        """A change to the thread is stored. Wake those who would otherwise find it by polling."""
        self.feed.wake(thread_id)

    def prepare(self, bundle: Bundle, path: str) -> None:
        """Raise if the graph's Python does not import, provided that it is to run in this process."""

    async def dispatch(self, thread_id: str) -> None:
        """See that a queued thread gets a driver, now or later. The same thread may be given twice."""
        raise NotImplementedError

    async def cancel(self, thread_id: str) -> None:
        """A request to stop is stored. End the driver, if that is in this dispatcher's power."""
        self.signal(thread_id)

    async def hand_over(self, thread_id: str) -> None:
        """Have a thread driven if it is ready, and do not wait for it."""
        if await asyncio.to_thread(self.threads.enqueue, thread_id):
            await self.dispatch(thread_id)
        self.signal(thread_id)

    async def see_through(self, thread_id: str) -> None:
        """Have a thread driven, and wait until it is at rest."""
        await self.hand_over(thread_id)
        await self.feed.wait(thread_id, lambda thread: thread.is_at_rest)

    async def drive(self, thread_id: str) -> Run:
        """As `see_through`, and gives the run. If this is cancelled, its driver goes on."""
        await self.see_through(thread_id)
        return await asyncio.to_thread(self.threads.get, thread_id)

    def run(self, thread_id: str, on_event: OnEvent, on_notice: OnNotice) -> Run:
        """As `drive`, for a terminal: it blocks, tells what happens, and Ctrl-C stops the thread."""
        try:
            refuse_unrunnable(self.threads.summary(thread_id))
            asyncio.run(self._relay(thread_id, on_event, on_notice))
        except KeyboardInterrupt:
            self.threads.stop(thread_id)
            self.wait_until_idle(thread_id, _STOP_SECONDS)
            raise
        return self.threads.get(thread_id)

    def wait_until_idle(self, thread_id: str, seconds: float | None = None) -> None:
        asyncio.run(self.feed.wait(thread_id, lambda thread: thread.status != "running", seconds))

    async def _relay(self, thread_id: str, on_event: OnEvent, on_notice: OnNotice) -> None:
        with self.database.read() as connection:
            after = rows.last_seq(connection, rows.require(connection, thread_id).key)
        await self.hand_over(thread_id)
        undriven = f"Waiting for a `studio worker` on the database {self.database.backend.shown}."
        notice: asyncio.TimerHandle | None = None
        failing_since, unpatcher = None, Unpatcher(thread_id)
        knows_of_retry = False  # a wait that began before this call has no event
        while True:
            try:
                async with aclosing(self.feed.until_rest(thread_id, after)) as updates:
                    async for update in updates:
                        failing_since = None
                        for seq, record in unpatcher.read(self.database, update.records):
                            after = seq
                            for event in events_of(record, thread_id):
                                knows_of_retry |= event.type == "node_retry"
                                on_event(event)
                        if update.summary.reason == "retry" and not knows_of_retry:
                            knows_of_retry = True
                            on_notice(update.summary.detail or "")
                        if notice is not None:
                            notice.cancel()
                        if update.summary.status == "ready":
                            notice = asyncio.get_running_loop().call_later(
                                _NOTICE_SECONDS, on_notice, undriven
                            )
                return
            except StoreError as error:
                if failing_since is None:
                    failing_since = monotonic()
                    on_notice("The database does not answer. Waiting for it.")
                elif monotonic() - failing_since > OUTAGE_SECONDS:
                    raise StoreError(f'{error} The workers go on with thread "{thread_id}".') from error
                await asyncio.sleep(0.25)
