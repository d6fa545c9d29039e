"""A server's batches: all that can be done to one, and the loop that feeds their rows to the dispatcher.

The store is the only memory. A batch's lease says which process starts its rows, and no more of them are
queued than can run, so that a person's own run never waits behind a batch.
"""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from time import time
from uuid import uuid4

from studio.errors import Conflict, InputError, NotFound, StoreError, StudioError
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.service.batch import advancing, outcomes, stored
from studio.service.batch.advancing import Pinned
from studio.service.batch.outcomes import Outdated
from studio.service.batch.stored import NewBatch
from studio.service.dispatcher import Dispatcher
from studio.service.runs import Runs
from studio.service.workspace.project import Project
from studio.store import batch_plans, batches, leases, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection
from studio.store.stored_rows import Standing
from studio.text.wording import price

_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Limits:
    budget: Decimal | None
    concurrency: int


class Batches:
    """With `resumes`, a batch whose server has died goes on here without being asked."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        project: Project,
        runs: Runs,
        flush: Callable[[], Awaitable[None]],
        resumes: bool,
    ) -> None:
        self._dispatcher, self._database, self._project = dispatcher, dispatcher.database, project
        self._runs, self._flush, self._resumes = runs, flush, resumes
        self._lease, self._wake = uuid4().hex, asyncio.Event()
        self._graphs: dict[str, Pinned] = {}  # of the batches that run, by version
        self._waits: set[asyncio.Task[None]] = set()
        self._mark: object = None
        self._is_draining = False

    async def start(self, new: NewBatch) -> None:
        """Store a new batch and run it. Raises `NameTaken` sooner than join another."""
        await self._change(lambda: stored.create(self._database, new, self._lease))

    async def go_on(self, name: str, limits: Limits | None = None) -> None:
        """Run the rows that are left: those that have not started, or were cut short."""
        await self._ask(name, limits, lambda connection: stored_rows.ask(connection, name, "go"))

    async def retry(self, name: str, limits: Limits | None = None) -> None:
        """Run the failed rows from their last finished node, with the present graph."""
        await self._ask(name, limits, lambda connection: stored_rows.ask(connection, name, "retry"))

    async def restart(self, name: str, status: str, limits: Limits | None = None) -> None:
        """Run the rows of a status from the beginning, or as `older` those that came from an older graph."""
        older: Collection[int] = ()
        if status == "older":
            await self._flush()
            older = (await asyncio.to_thread(self.outdated, name)).threads

        def is_chosen(row: Standing) -> bool:
            return row.status == status or row.thread_key in older

        await self._ask(name, limits, lambda connection: advancing.restart(connection, name, is_chosen))

    async def stop(self, name: str) -> None:
        async def stop() -> None:
            for thread_id in await asyncio.to_thread(advancing.stop, self._database, name):
                await self._dispatcher.cancel(thread_id)
            self._wake.set()

        await asyncio.shield(stop())

    async def delete(self, name: str, created: float) -> None:
        await self._change(lambda: advancing.delete(self._database, name, created))

    def is_ours(self, plan: PlanRow) -> bool:
        """False for a batch of another project that shares the database."""
        here = self._database.folder
        if Path(plan.folder) == here or Path(self._database.target).is_relative_to(here):
            return True
        return not os.path.exists(Path(plan.folder, _file_of(plan.graph)))

    def has_graph(self, plan: PlanRow) -> bool:
        with suppress(InputError):  # it is outside the project
            return self.is_ours(plan) and self._project.resolve(_file_of(plan.graph)).is_file()
        return False

    def outdated(self, name: str) -> Outdated:
        """The finished rows that came from an older graph. This blocks."""
        try:
            return outcomes.outdated(self._database, name, self._present(name))
        except StoreError:
            raise
        except StudioError as error:
            return Outdated(problem=str(error))

    def download(self, name: str, suffix: str, *, spread: bool) -> bytes:
        """The file of results, as `studio batch --out` writes it. This blocks."""
        present = None
        with suppress(StudioError):  # results are worth having, even while the graph is broken
            present = self._present(name)
        return outcomes.download(self._dispatcher, name, present, suffix, spread=spread)

    def _present(self, name: str) -> Bundle | None:
        """The batch's graph file as it stands. One built in Python is not built for a look at it."""
        with self._database.read() as connection:
            plan = batch_plans.require(connection, name)
        if is_python_graph(plan.graph) or not self.has_graph(plan):
            return None
        return Bundle.gathered(self._project.read_graph(plan.graph))

    def drain(self) -> None:
        self._is_draining = True

    async def keep_going(self) -> None:
        """Start rows as there is room for them, until cancelled."""
        batch_plans.held.add(self._lease)
        try:
            while True:
                self._wake.clear()
                with suppress(StoreError):  # the feed tells of it
                    await self._look()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await self._wake.wait()
        finally:
            batch_plans.held.discard(self._lease)
            for wait in self._waits:
                wait.cancel()

    async def _change(self, change: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(change)
        finally:
            self._wake.set()

    async def _ask(self, name: str, limits: Limits | None, note: Callable[[Connection], None]) -> None:
        """Note wishes for rows, and have the batch run: on the present graph, or else on its own copy."""
        database = self._database

        def read() -> tuple[PlanRow, bool]:
            with database.read() as connection:
                plan = batch_plans.require(connection, name)
            if not self.is_ours(plan):
                raise Conflict(f"This batch belongs to the project in {plan.folder}. Run it from there.")
            return plan, self.has_graph(plan)

        def ask() -> None:
            changes = stored.graph_columns(database, present) if present else {}
            if limits is not None:
                stored.check_concurrency(limits.concurrency)
                changes |= {"budget": limits.budget, "concurrency": limits.concurrency}
            with database.write() as connection:
                plan = batch_plans.require(connection, name, lock=True)
                if (is_attended := batch_plans.is_attended(plan)) and plan.holder["cli"]:
                    raise Conflict("`studio batch` is running this batch. Wait for it, or stop it.")
                if present is None and plan.version is None:
                    raise NotFound(f"There is no graph {plan.graph} to run these rows with.")
                budget, spent = changes.get("budget", plan.budget), batches.spent(connection, name)
                if budget is not None and spent >= budget:
                    raise InputError(
                        f"The batch has spent {price(spent, precise=True)}. Give it a higher budget."
                    )
                batch_plans.change(connection, name, **changes)
                note(connection)
                if not is_attended:
                    batch_plans.take(connection, name, self._lease, database.lease_seconds)

        plan, has_graph = await asyncio.to_thread(read)
        present = await self._runs.bundle(plan.graph) if has_graph else None
        await self._change(ask)

    async def _look(self) -> None:
        mark, plans = await asyncio.to_thread(self._survey)
        if mark != self._mark:
            self._mark = mark
            self._dispatcher.feed.threads.tell(None)
        self._graphs = {
            key: graph for key, graph in self._graphs.items() if any(key == p.version for p in plans)
        }
        for plan in () if self._is_draining else plans:
            try:
                await self._advance(plan, len(plans))
            except StoreError:
                raise
            except Exception:  # or no batch would ever go on
                logging.getLogger("studio").exception('The batch "%s" cannot go on.', plan.name)
                with suppress(NotFound):
                    await self.stop(plan.name)

    def _survey(self) -> tuple[object, list[PlanRow]]:
        """A value that differs once any batch does, and the batches that this server runs."""
        database, seconds = self._database, self._database.lease_seconds
        with database.read() as connection:
            mark, plans = batch_plans.mark(connection), batch_plans.meant_to_run(connection)
        left = [plan for plan in plans if not batch_plans.is_attended(plan)]
        for plan in left if self._resumes and not self._is_draining else ():
            if not plan.holder["cli"] and self.is_ours(plan):
                advancing.adopt(database, plan.name, self._lease)
        own = [plan for plan in plans if plan.lease == self._lease]
        for plan in own:
            if (plan.expires or 0) - time() < seconds - seconds / leases.RENEWALS:
                with database.write() as connection:
                    batch_plans.renew(connection, plan.name, self._lease, seconds)
        return (mark, [plan.name for plan in left]), own

    async def _advance(self, plan: PlanRow, among: int) -> None:
        dispatcher = self._dispatcher

        def advance() -> advancing.Advance:
            if (graph := self._graphs.get(str(plan.version))) is None:
                with self._database.read() as connection:
                    if (graphs := batch_plans.graphs(connection, plan.name)) is None:
                        return advancing.Advance()  # it has just been deleted
                graph = Pinned(graphs, self._database.folder)
                self._graphs[graph.stored.digest] = graph
            # One place is left free, and the batches share the rest.
            places = dispatcher.places(graph.has_python or is_python_graph(plan.graph))
            most = (
                plan.concurrency if places is None else min(plan.concurrency, max(1, (places - 1) // among))
            )
            return advancing.advance(self._database, dispatcher.threads.assignment, plan, graph, most)

        done = await asyncio.to_thread(advance)
        for thread_id in done.queued:
            self._waits.add(wait := asyncio.create_task(self._follow(thread_id)))
            wait.add_done_callback(self._waits.discard)
        if done.has_more:
            self._wake.set()

    async def _follow(self, thread_id: str) -> None:
        with suppress(StudioError):  # it is queued in the store, and is found there
            await self._dispatcher.dispatch(thread_id)
            await self._dispatcher.feed.wait(thread_id, lambda thread: thread.is_at_rest)
        self._wake.set()


def _file_of(graph: str) -> str:
    return graph.rpartition(":")[0] if is_python_graph(graph) else graph
