"""The loop that feeds stored batches' rows to a dispatcher, for batches and for experiments alike.

The store is the only memory. A batch's lease says which process starts its rows, and no more of them are
queued than can run, so that a person's own run never waits behind a batch.
"""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import time
from typing import TypeVar
from uuid import uuid4

from studio.errors import NotFound, StoreError, StudioError
from studio.graph.python.references import is_python_graph
from studio.service.batch import advancing
from studio.service.batch.advancing import Advance, Course, Pinned
from studio.service.dispatcher import Dispatcher
from studio.store import batch_plans, leases
from studio.store.batch_plans import PlanRow

_LOOK_SECONDS = 0.5
_GATHER_SECONDS = 0.02  # A look costs about as much as a quick row, so rows that end together share one.

T = TypeVar("T")


@dataclass
class _Fed:
    """What this process holds for a batch that it runs."""

    course: Course | None = None
    waits: set[asyncio.Task[None]] = field(default_factory=set)


class Feeder:
    """With `resumes`, a batch whose server has died goes on here unasked. That of a command does not."""

    def __init__(self, dispatcher: Dispatcher, resumes: bool) -> None:
        self._dispatcher, self._database, self._resumes = dispatcher, dispatcher.database, resumes
        self._lease, self._wake = uuid4().hex, asyncio.Event()
        self._fed: dict[str, _Fed] = {}
        self._waits: set[asyncio.Task[None]] = set()
        self._mark: object = None
        self._is_draining = False

    def is_ours(self, plan: PlanRow) -> bool:
        """False for a batch of another project that shares the database."""
        here = self._database.folder
        if Path(plan.folder) == here or Path(self._database.target).is_relative_to(here):
            return True
        return not os.path.exists(Path(plan.folder, file_of(plan.graph)))

    def drain(self) -> None:
        self._is_draining = True

    async def keep_going(self) -> None:
        """Start rows as there is room for them, until cancelled."""
        batch_plans.held.add(self._lease)
        try:
            while True:
                self._wake.clear()
                try:
                    await self._look()
                except StoreError as error:
                    self._meet(error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await self._wake.wait()
                if self._waits:
                    await asyncio.wait(self._waits, timeout=_GATHER_SECONDS)
        finally:
            batch_plans.held.discard(self._lease)
            self._forget(*self._fed)
            await asyncio.gather(*self._waits, return_exceptions=True)

    def _runs_here(self, plan: PlanRow) -> bool:
        """Whether the batch is of the kind that this feeder runs."""
        raise NotImplementedError

    def _course(self, plan: PlanRow, graph: Pinned) -> Course:
        """This blocks."""
        return Course(self._database, graph)

    def _step(self, plan: PlanRow, course: Course, most: int) -> Advance:
        """This blocks."""
        return advancing.advance(self._dispatcher.threads.assignment, plan, course, most)

    def _meet(self, error: StoreError) -> None:
        """The store has failed. A server tries again, and its feed tells of it."""

    async def _give_up(self, plan: PlanRow, error: Exception) -> None:
        logging.getLogger("studio").error('The batch "%s" cannot go on.', plan.name, exc_info=error)
        await self._stop(plan.name)

    async def _stop(self, name: str) -> None:
        async def stop() -> None:
            for thread_id in await asyncio.to_thread(advancing.stop, self._database, name):
                await self._dispatcher.cancel(thread_id)
            self._wake.set()

        await asyncio.shield(stop())

    async def _change(self, change: Callable[[], T]) -> T:
        try:
            return await asyncio.to_thread(change)
        finally:
            self._wake.set()

    async def _look(self) -> None:
        mark, plans, among = await asyncio.to_thread(self._survey)
        if mark != self._mark:
            self._mark = mark
            self._dispatcher.feed.threads.tell(None)
        self._forget(*self._fed.keys() - {plan.name for plan in plans})
        for plan in () if self._is_draining else plans:
            try:
                await self._advance(plan, among)
            except StoreError:
                raise
            except Exception as error:  # or no batch would ever go on
                with suppress(NotFound):
                    await self._give_up(plan, error)

    def _forget(self, *names: str) -> None:
        """Cease to follow these batches' rows. That interrupts those that this very process drives."""
        for name in names:
            for wait in self._fed.pop(name).waits:
                wait.cancel()

    def _survey(self) -> tuple[object, list[PlanRow], int]:
        """A value that differs once any batch does, those that run here, and how many this process runs."""
        database, seconds = self._database, self._database.lease_seconds
        with database.read() as connection:
            mark, plans = batch_plans.mark(connection), batch_plans.meant_to_run(connection)
        left = [plan for plan in plans if self._runs_here(plan) and not batch_plans.is_attended(plan)]
        for plan in left if self._resumes and not self._is_draining else ():
            if not plan.holder["cli"] and self.is_ours(plan):
                advancing.adopt(database, plan.name, self._lease)
        own = [plan for plan in plans if plan.lease == self._lease]
        for plan in own:
            if (plan.expires or 0) - time() < seconds - seconds / leases.RENEWALS:
                with database.write() as connection:
                    batch_plans.renew(connection, plan.name, self._lease, seconds)
        among = max(1, sum(plan.lease in batch_plans.held for plan in plans))
        return (mark, [plan.name for plan in left]), own, among

    async def _advance(self, plan: PlanRow, among: int) -> None:
        fed = self._fed.setdefault(plan.name, _Fed())

        def advance() -> Advance:
            if fed.course is None or fed.course.graph.stored.digest != plan.version:
                with self._database.read() as connection:
                    if (graphs := batch_plans.graphs(connection, plan.name)) is None:
                        return Advance()  # it has just been deleted
                fed.course = self._course(plan, Pinned(graphs, self._database.folder))
            # One place is left free, and the batches share the rest.
            places = self._dispatcher.places(fed.course.has_python or is_python_graph(plan.graph))
            most = (
                plan.concurrency if places is None else min(plan.concurrency, max(1, (places - 1) // among))
            )
            return self._step(plan, fed.course, most)

        done = await asyncio.to_thread(advance)
        for thread_id in done.queued:
            wait = asyncio.create_task(self._follow(thread_id))
            for waits in (fed.waits, self._waits):
                waits.add(wait)
                wait.add_done_callback(waits.discard)
        if done.has_more:
            self._wake.set()

    async def _follow(self, thread_id: str) -> None:
        with suppress(StudioError):  # it is queued in the store, and is found there
            await self._dispatcher.see_through(thread_id)
        self._wake.set()


def file_of(graph: str) -> str:
    return graph.rpartition(":")[0] if is_python_graph(graph) else graph
