"""A batch: which of its rows need running, running them, and how each stands.

The store is its only memory, so the same command, run again, does just what is left.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from studio.errors import InputError, StoreError, StudioError, ThreadBusy
from studio.graph.agent import SCRIPTED
from studio.graph.fields import Json
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.runtime.costs import CostReport
from studio.runtime.inputs import Options, digest, thread_name
from studio.runtime.run import Run
from studio.service.batch.rows import Row
from studio.service.dispatcher import Dispatcher
from studio.store import batches, ledger, lifecycle
from studio.store.rows import ThreadRow

# Any other stop was a person's decision or the cycle guard's, which running the batch again must not undo.
_STOPS_RESUMED = ("interrupted", "budget")


@dataclass
class Result:
    """How a row stands. Its status is its thread's, or `invalid`, `changed` or `unstarted`."""

    row: Row
    thread_id: str | None
    status: str
    reason: str | None = None
    detail: str | None = None
    error: dict[str, Json] | None = None
    output: Json = None
    cost: Decimal | None = Decimal(0)  # none if it is unknown
    example_cost: Decimal = Decimal(0)  # the part of it that is scripted models'

    @property
    def is_due(self) -> bool:
        resumed = self.status == "stopped" and self.reason in _STOPS_RESUMED
        return resumed or self.status in ("unstarted", "ready", "failed", "crashed")


class Batch:
    def __init__(
        self,
        dispatcher: Dispatcher,
        bundle: Bundle,
        source: str,
        name: str,
        rows: Sequence[Row],
        *,
        budget: Decimal | None = None,
        latest: bool = False,
    ) -> None:
        """`source` is the graph's file as threads name it. With `latest`, rows that go on take this graph."""
        if not name.strip() or "/" in thread_name(name):
            raise InputError(f'A batch cannot be called "{name}". Give --name some text without "/".')
        self.name, self.budget, self._latest = name, budget, latest
        self._dispatcher, self._threads = dispatcher, dispatcher.threads
        self._bundle, self._source, self._rows = bundle, source, rows
        self._outputs: dict[str, Json] = {}
        self._refusals: dict[str, str] = {}
        self._threads.enforce_deadlines()
        with dispatcher.database.write() as connection:
            batches.register(connection, name)

    def _entries(self) -> list[ledger.Entry]:
        with self._threads.database.read() as connection:
            return batches.entries(connection, self.name)

    def spent(self) -> Decimal:
        """The known cost of all its rows so far."""
        with self._threads.database.read() as connection:
            return batches.spent(connection, self.name)

    @property
    def has_stand_ins(self) -> bool:
        return any(
            agent.model == SCRIPTED for graph in self._bundle.graphs for agent in graph.agents.values()
        )

    def is_over_budget(self) -> bool:
        return self.budget is not None and self.spent() >= self.budget

    def costs(self) -> CostReport:
        """What the batch has cost, over every time that it was run."""
        return CostReport(self._entries())

    def results(self) -> list[Result]:
        """Each row as the store has it now, without its output."""
        with self._threads.database.read() as connection:
            stored = {thread.id: thread for thread in batches.threads(connection, self.name)}
        paid = defaultdict(list)
        for entry in self._entries():
            paid[entry.thread].append(entry)
        results = [self._result(row, stored.get(self._thread_id(row))) for row in self._rows]
        for result in results:
            if result.thread_id and result.thread_id in paid:
                costs = CostReport(paid[result.thread_id])
                result.cost, result.example_cost = costs.total, costs.example_total
        return results

    def _thread_id(self, row: Row) -> str:
        return f"{self.name}/{row.key}"

    def _result(self, row: Row, thread: ThreadRow | None) -> Result:
        thread_id = self._thread_id(row)
        if row.problem is not None:
            return Result(row, None, "invalid", detail=row.problem)
        if thread_id in self._refusals:
            return Result(row, thread_id, "failed", detail=self._refusals[thread_id])
        if thread is None:
            return Result(row, thread_id, "unstarted")
        if thread.input_digest != digest(row.input):
            detail = f'Its input has changed since thread "{thread_id}" began, so it was not run.'
            return Result(row, thread_id, "changed", detail=detail)
        return Result(row, thread_id, lifecycle.status_of(thread), thread.reason, thread.detail, thread.error)

    def add_outputs(self, results: Sequence[Result]) -> None:
        """Fill in the output of each completed row: its whole state, if the graph names no output."""
        for result in results:
            if result.status == "completed" and (thread_id := result.thread_id):
                if thread_id not in self._outputs:
                    self._keep(self._threads.get(thread_id))
                result.output = self._outputs[thread_id]

    def _keep(self, run: Run) -> None:
        if run.status == "completed":
            self._outputs[run.thread_id] = run.state if self._bundle.graphs[0].output is None else run.output

    async def run(
        self, due: Sequence[Result], concurrency: int, on_result: Callable[[Result], object]
    ) -> None:
        """Run the rows that are due. After this is cancelled, the same batch can go on."""

        async def work(queue: Iterator[Result]) -> None:
            for before in queue:
                if not (
                    (before.status == "unstarted" or before.reason == "budget") and self.is_over_budget()
                ):
                    on_result(await self._run_row(before))
                    await asyncio.sleep(0)  # a row that is refused awaits nothing, and Ctrl-C must be heard

        queue = iter(due)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(concurrency, len(due))):
                    group.create_task(work(queue))
        except* StoreError as errors:
            raise errors.exceptions[0] from None

    async def _run_row(self, before: Result) -> Result:
        row, thread_id = before.row, self._thread_id(before.row)
        options = Options(batch=self.name, batch_budget=self.budget)
        try:
            if before.status == "unstarted":
                self._threads.start(
                    self._bundle,
                    row.input,
                    thread_id=thread_id,
                    once=True,
                    source=self._source,
                    options=options,
                )
            else:
                latest = self._bundle if self._latest or is_python_graph(self._source) else None
                self._threads.resume(thread_id, latest=latest, passing=False, options=options)
            run = await self._dispatcher.drive(thread_id)
        except StoreError:
            raise
        except ThreadBusy as error:
            return Result(row, thread_id, "running", detail=str(error))
        except StudioError as error:
            self._refusals[thread_id] = str(error)
            return self._result(row, None)
        self._keep(run)
        return Result(row, thread_id, run.status, run.reason, run.detail, run.error)
