"""A server's batches: all that can be done to one."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from studio.errors import Conflict, InputError, NotFound, StoreError, StudioError
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.service.batch import advancing, outcomes, stored
from studio.service.batch.feeder import Feeder, file_of
from studio.service.batch.outcomes import Outdated
from studio.service.batch.stored import NewBatch
from studio.service.dispatcher import Dispatcher
from studio.service.runs import Runs
from studio.service.workspace.project import Project
from studio.store import batch_plans, batches, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection
from studio.store.stored_rows import Standing
from studio.text.wording import price


@dataclass(frozen=True)
class Limits:
    budget: Decimal | None
    concurrency: int


class Batches(Feeder):
    """With `resumes`, a batch whose server has died goes on here without being asked."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        project: Project,
        runs: Runs,
        flush: Callable[[], Awaitable[None]],
        resumes: bool,
    ) -> None:
        super().__init__(dispatcher, resumes)
        self._project, self._runs, self._flush = project, runs, flush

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
        await self._stop(name)

    async def delete(self, name: str, created: float) -> None:
        await self._change(lambda: advancing.delete(self._database, name, created))

    def has_graph(self, plan: PlanRow) -> bool:
        with suppress(InputError):  # it is outside the project
            return self.is_ours(plan) and self._project.resolve(file_of(plan.graph)).is_file()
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
                if batches.is_spent(connection, name, changes.get("budget", plan.budget)):
                    spent = price(batches.spent(connection, name), precise=True)
                    raise InputError(f"The batch has spent {spent}. Give it a higher budget.")
                batch_plans.change(connection, name, **changes)
                note(connection)
                if not is_attended:
                    batch_plans.take(connection, name, self._lease, database.lease_seconds)

        plan, has_graph = await asyncio.to_thread(read)
        present = await self._runs.bundle(plan.graph) if has_graph else None
        await self._change(ask)

    def _runs_here(self, plan: PlanRow) -> bool:
        return not batch_plans.is_experiment(plan.name)
