"""All that can be done to an experiment, on any dispatcher: for a server, the command and `evaluate`."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import EllipsisType

from studio.agents.recordings.file import check
from studio.errors import Conflict, GraphError, InputError, StoreError, StudioError
from studio.runtime.bundle import Version
from studio.runtime.inputs import dollars
from studio.service.batch import advancing
from studio.service.batch.advancing import Advance, Course, Pinned
from studio.service.batch.feeder import Feeder
from studio.service.batch.stored import check_concurrency
from studio.service.dispatcher import Dispatcher
from studio.service.evals import reading, storing
from studio.service.evals.files.model import Eval
from studio.service.evals.results import Experiment, Mode
from studio.service.evals.running import Running
from studio.service.in_process import InProcess
from studio.store import batch_plans, batches, experiments, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection
from studio.store.experiments import ExperimentRow
from studio.text.wording import price

_PROGRESS_SECONDS = 0.25

Budget = Decimal | float | str | None
OnProgress = Callable[[Experiment], object]


class Evals(Feeder):
    """A server keeps `keep_going` at work. With no server, an experiment runs while `wait` is awaited.

    With `resumes`, an experiment whose server has died goes on here without being asked.
    """

    def __init__(self, dispatcher: Dispatcher, *, resumes: bool = False) -> None:
        super().__init__(dispatcher, resumes)
        self._is_served = False
        self._feeding: asyncio.Task[None] | None = None  # for those who `wait`, if there is no server
        self._waiters: set[asyncio.Event] = set()

    async def start(
        self,
        eval: Eval,
        *,
        variant: str | None = None,
        mode: Mode = "reuse",
        repeat: int = 1,
        budget: Budget = None,
        concurrency: int = 4,
    ) -> Experiment:
        """Store a new experiment, and have it run."""
        database, limit = self._database, _limit(budget, mode)
        recipe = await asyncio.to_thread(storing.Recipe, database, eval, variant, mode, repeat)
        await self._prepare(recipe)
        batch_plans.held.add(self._lease)
        return await self._change(
            partial(
                storing.create, database, recipe, limit, concurrency, self._lease, by_cli=not self._is_served
            )
        )

    async def _prepare(self, recipe: storing.Recipe) -> None:
        """Raise for what would fail every case."""
        if problems := await asyncio.to_thread(check, recipe.eval.recordings_path):
            raise GraphError(problems)
        if recipe.columns["mode"] != "offline":
            _check_writable(recipe.eval.recordings_path)
        if not isinstance(self._dispatcher, InProcess):
            _check_portable(recipe.bundle.version(self._database.folder), recipe.columns["variant"])
        self._dispatcher.prepare(recipe.bundle, recipe.source)
        if recipe.checks_bundle is not None:
            self._dispatcher.prepare(recipe.checks_bundle, recipe.file)

    async def resume(
        self,
        experiment: Experiment,
        *,
        budget: Budget | EllipsisType = ...,
        concurrency: int | None = None,
        eval: Eval | None = None,
    ) -> Experiment:
        """Go on with the cases that are left, on the stored graph. A `budget` of `None` lifts the budget.

        One that is running or has finished is left as it is. `eval` is the one that `unfinished` found it
        by, whose graph may hold functions that cannot be stored.
        """
        database = self._database
        changes: batch_plans.Changes = {}
        if not isinstance(budget, EllipsisType):
            changes["budget"] = _limit(budget, experiment.mode)
        if concurrency is not None:
            check_concurrency(concurrency)
            changes["concurrency"] = concurrency
        if eval is not None:
            options = experiment.variant, experiment.mode, experiment.repeats
            await self._prepare(await asyncio.to_thread(storing.Recipe, database, eval, *options))

        def resume() -> Experiment:
            with database.read() as connection:
                own, plan = _find(connection, experiment)
                if (now := reading.experiment_of(connection, own)).status in ("running", "finished"):
                    return now
                graph = Pinned(batch_plans.graphs(connection, plan.name), database.folder)
            if not self.is_ours(plan):
                raise Conflict(f"This experiment belongs to the project in {plan.folder}. Run it from there.")
            if eval is None:
                _check_portable(graph.stored, own.variant)
            self._course(plan, graph)  # it refuses Python that has changed
            with database.write() as connection:
                own, plan = _find(connection, experiment, lock=True)
                if not batch_plans.is_attended(plan):
                    self._take(connection, plan, changes)
                return reading.experiment_of(connection, own)

        batch_plans.held.add(self._lease)
        return await self._change(resume)

    def _take(self, connection: Connection, plan: PlanRow, changes: batch_plans.Changes) -> None:
        name, seconds = plan.name, self._database.lease_seconds
        if plan.lease is None and batches.is_spent(connection, name, changes.get("budget", plan.budget)):
            spent = price(batches.spent(connection, name), precise=True)
            raise InputError(f"The experiment has spent {spent}. Give it a higher budget.")
        batch_plans.change(connection, name, **changes)
        experiments.explain(connection, name, None)
        experiments.ask_for_unstarted(connection, name)
        batch_plans.take(connection, name, self._lease, seconds, by_cli=not self._is_served)

    async def stop(self, experiment: Experiment) -> None:
        """Start no more cases, and stop those under way, whichever process runs them."""

        def find() -> PlanRow:
            with self._database.read() as connection:
                return _find(connection, experiment)[1]

        await self._stop((await asyncio.to_thread(find)).name)

    async def delete(self, experiment: Experiment) -> None:
        """Delete it with its threads. What it cost stays in the ledger, and its recordings in their file."""

        def delete() -> None:
            with self._database.read() as connection:
                own, plan = _find(connection, experiment)
                if batch_plans.is_attended(plan) or stored_rows.active(connection, plan.name):
                    raise Conflict(f"Experiment {own.number} is running. Stop it first.")
            advancing.delete(
                self._database, plan.name, plan.created, partial(experiments.remove, key=own.key)
            )

        await self._change(delete)

    async def wait(self, experiment: Experiment, on_progress: OnProgress | None = None) -> Experiment:
        """Wait until it runs no more, and give it as it then stands. `on_progress` hears of each change.

        With no server, cancelling this interrupts the experiment, and `unfinished` finds it.
        """
        read = partial(reading.experiment, self._database, experiment.file, experiment.number)
        self._waiters.add(ended := asyncio.Event())
        if not self._is_served and self._feeding is None:
            self._feeding = asyncio.create_task(super().keep_going())
        try:
            seen = None
            while True:
                ended.clear()
                if self._feeding is not None and self._feeding.done():
                    self._feeding.result()
                if (now := await asyncio.to_thread(read)) != seen and on_progress is not None:
                    on_progress(now)
                if (seen := now).status != "running":
                    return now
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PROGRESS_SECONDS):
                        await ended.wait()
        finally:
            self._waiters.discard(ended)
            if not self._waiters and (feeding := self._feeding):
                self._feeding = None
                feeding.cancel()
                await asyncio.wait([feeding])
                self._let_go()

    def _let_go(self) -> None:
        # A lease that is left ends with this process.
        with suppress(StoreError), self._database.write() as connection:
            for name in [
                each.name for each in batch_plans.meant_to_run(connection) if each.lease == self._lease
            ]:
                if batch_plans.require(connection, name, lock=True).lease == self._lease:
                    batch_plans.release(connection, name)

    async def keep_going(self) -> None:
        self._is_served = True
        await super().keep_going()

    def _runs_here(self, plan: PlanRow) -> bool:
        return batch_plans.is_experiment(plan.name)

    def _course(self, plan: PlanRow, graph: Pinned) -> Course:
        return Running(self._database, plan, graph, reloads=not isinstance(self._dispatcher, InProcess))

    def _step(self, plan: PlanRow, course: Course, most: int) -> Advance:
        assert isinstance(course, Running)
        return course.step(self._dispatcher.threads.assignment, plan, most)

    def _forget(self, *names: str) -> None:
        super()._forget(*names)
        for waiter in self._waiters if names else ():
            waiter.set()

    def _meet(self, error: StoreError) -> None:
        if not self._is_served:
            raise error

    async def _give_up(self, plan: PlanRow, error: Exception) -> None:
        if not isinstance(error, StudioError):
            logging.getLogger("studio").error(
                "An experiment of %s cannot go on.", plan.origin, exc_info=error
            )

        def explain() -> None:
            with self._database.write() as connection:
                experiments.explain(connection, plan.name, str(error) or type(error).__name__)

        await asyncio.to_thread(explain)
        await self._stop(plan.name)


def _check_portable(version: Version, variant: str | None) -> None:
    """A worker would build such a graph from its Python file, and so run it without the variant."""
    if variant is not None and not version.importable:
        raise Conflict(
            f'The variant "{variant}" can only be run by `studio eval`, without Temporal, since its graph '
            "has functions that cannot be imported. Give each a name at the top level of its file."
        )


def _check_writable(recordings: Path) -> None:
    """Or each call would be paid for, and its case would then fail."""
    if not all(os.access(each, os.W_OK) for each in (recordings, recordings.parent) if each.exists()):
        raise InputError(f"Cannot record calls in {recordings}. Allow writing to it, or run with --offline.")


def _limit(budget: Budget, mode: Mode) -> Decimal | None:
    """Offline, nothing is paid for."""
    limit = None if budget is None else dollars(budget)
    return None if mode == "offline" else limit


def _find(
    connection: Connection, experiment: Experiment, lock: bool = False
) -> tuple[ExperimentRow, PlanRow]:
    own = experiments.require(connection, experiment.file, experiment.number)
    return own, batch_plans.require(connection, own.batch, lock=lock)
