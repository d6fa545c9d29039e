"""A batch: which of its rows need running, running them, and how each stands.

The store is its only memory, so the same command, run again, does just what is left.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import select

from studio.errors import InputError, StoreError, StudioError, ThreadBusy
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.costs import CostReport
from studio.runtime.inputs import digest, thread_name
from studio.runtime.run import Run
from studio.runtime.threads import Threads
from studio.service.batch.budget import BatchBudget
from studio.service.batch.rows import Row
from studio.store import leases, ledger
from studio.store.listing import Filter
from studio.store.rows import ThreadRow
from studio.store.tables import LEDGER, THREADS

Drive = Callable[[str, BatchBudget], Awaitable[Run]]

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

    @property
    def is_due(self) -> bool:
        resumed = self.status == "stopped" and self.reason in _STOPS_RESUMED
        return resumed or self.status in ("unstarted", "ready", "failed", "crashed")


class Batch:
    def __init__(
        self,
        threads: Threads,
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
        self._threads, self._bundle, self._source, self._rows = threads, bundle, source, rows
        self._own, self._latest = Filter(prefix=f"{name}/"), latest
        self._outputs: dict[str, Json] = {}
        self._refusals: dict[str, str] = {}
        threads.enforce_deadlines()
        self.purse = BatchBudget(budget, self.costs().known_total)

    def _stored(self) -> dict[str, ThreadRow]:
        with self._threads.database.read() as connection:
            found = connection.execute(select(THREADS).where(*self._own.where(connection)))
            return {thread.id: thread for thread in found}

    def _entries(self) -> list[ledger.Entry]:
        with self._threads.database.read() as connection:
            own = select(THREADS.c.id).where(*self._own.where(connection))
            return ledger.entries(connection, None, LEDGER.c.thread.in_(own))

    def costs(self) -> CostReport:
        """Of every time that the batch was run."""
        return CostReport(self._entries())

    def results(self) -> list[Result]:
        """Each row as the store has it now, without its output."""
        stored, paid = self._stored(), defaultdict(list)
        for entry in self._entries():
            paid[entry.thread].append(entry)
        results = [self._result(row, stored.get(self._own.prefix + row.key)) for row in self._rows]
        for result in results:
            if result.thread_id and result.thread_id in paid:
                result.cost = CostReport(paid[result.thread_id]).total
        return results

    def _result(self, row: Row, thread: ThreadRow | None) -> Result:
        thread_id = self._own.prefix + row.key
        if row.problem is not None:
            return Result(row, None, "invalid", detail=row.problem)
        if thread_id in self._refusals:
            return Result(row, thread_id, "failed", detail=self._refusals[thread_id])
        if thread is None:
            return Result(row, thread_id, "unstarted")
        if thread.input != digest(row.input):
            detail = f'Its input has changed since thread "{thread_id}" began, so it was not run.'
            return Result(row, thread_id, "changed", detail=detail)
        return Result(row, thread_id, leases.status_of(thread), thread.reason, thread.detail, thread.error)

    def add_outputs(self, results: Sequence[Result]) -> None:
        """To the rows that are complete. A graph that names no output has its state for one."""
        for result in results:
            if result.status == "completed" and (thread_id := result.thread_id):
                if thread_id not in self._outputs:
                    self._keep(self._threads.get(thread_id))
                result.output = self._outputs[thread_id]

    def _keep(self, run: Run) -> None:
        if run.status == "completed":
            self._outputs[run.thread_id] = run.state if self._bundle.graphs[0].output is None else run.output

    async def run(
        self, due: Sequence[Result], drive: Drive, concurrency: int, on_result: Callable[[Result], object]
    ) -> None:
        """Cancelling this leaves the rows in flight stopped, and resumable."""

        async def work(queue: Iterator[Result]) -> None:
            for before in queue:
                if not (self.purse.is_empty and (before.status == "unstarted" or before.reason == "budget")):
                    on_result(await self._run_row(before, drive))
                    await asyncio.sleep(0)  # a row that is refused awaits nothing, and Ctrl-C must be heard

        queue = iter(due)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(concurrency, len(due))):
                    group.create_task(work(queue))
        except* StoreError as errors:
            raise errors.exceptions[0] from None

    async def _run_row(self, before: Result, drive: Drive) -> Result:
        row, thread_id = before.row, self._own.prefix + before.row.key
        try:
            if before.status == "unstarted":
                self._threads.start(
                    self._bundle, row.input, thread_id=thread_id, once=True, source=self._source
                )
            else:
                is_adopted = self._latest or ".py:" in self._source
                self._threads.resume(thread_id, latest=self._bundle if is_adopted else None, passing=False)
            run = await drive(thread_id, self.purse)
        except StoreError:
            raise
        except ThreadBusy as error:
            return Result(row, thread_id, "running", detail=str(error))
        except StudioError as error:
            self._refusals[thread_id] = str(error)
            return self._result(row, None)
        self._keep(run)
        return Result(row, thread_id, run.status, run.reason, run.detail, run.error)
