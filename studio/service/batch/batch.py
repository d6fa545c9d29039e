"""A batch: which of its rows need running, running them, and how each stands.

The store is its only memory, so the same command, run again, does just what is left.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import uuid4

from studio.errors import InputError, StoreError, StudioError, ThreadBusy, did_you_mean
from studio.graph.agent import SCRIPTED
from studio.graph.fields import Json
from studio.graph.output_schemas import output_schema
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.runtime.costs import CostReport
from studio.runtime.graph_changes import changes_since
from studio.runtime.inputs import Options, digest, thread_name
from studio.service.batch.ages import Ages
from studio.service.batch.rows import Row
from studio.service.dispatcher import Dispatcher
from studio.store import batch_rows, batches, ledger, lifecycle, rows
from studio.store.batch_reviews import Review, is_rejected, reviews_of
from studio.store.files import HELD_SECONDS, HeldFiles
from studio.store.rows import ThreadRow
from studio.store.stored_rows import STOPS_RESUMED

RESTARTABLE = ("changed", "older", "rejected", "failed", "crashed", "stopped", "paused", "completed")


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
    older: str | None = None  # what has changed in the graph or its Python since the row began
    reviews: list[Review] = field(default_factory=list)
    schema: Json = None  # of the output

    @property
    def is_rejected(self) -> bool:
        return self.reason == "rejected" or (self.status == "completed" and is_rejected(self.reviews))

    def counts_as(self, status: str) -> bool:
        """For one of `RESTARTABLE`."""
        return {"older": self.older is not None, "rejected": self.is_rejected}.get(
            status, self.status == status
        )

    @property
    def is_due(self) -> bool:
        resumed = self.status == "stopped" and self.reason in STOPS_RESUMED
        return resumed or self.status in ("unstarted", "ready", "failed", "crashed")


class _FileChanged(InputError):
    pass


def check_restart(statuses: Collection[str]) -> None:
    for status in statuses:
        if status not in RESTARTABLE:
            raise InputError(
                f'Rows cannot be restarted as "{status}". Give one of: {", ".join(RESTARTABLE)}.'
                + did_you_mean(status, RESTARTABLE)
            )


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
        read_only: bool = False,
    ) -> None:
        """`source` is the graph's file as threads name it. With `latest`, rows that go on take this graph."""
        if not name.strip() or "/" in thread_name(name):
            raise InputError(f'A batch cannot be called "{name}". Give --name some text without "/".')
        self.name, self.budget, self._latest = name, budget, latest
        self._dispatcher, self._threads = dispatcher, dispatcher.threads
        self._bundle, self._source, self._rows = bundle, source, rows
        self._ages = Ages(self._threads, bundle, source)
        self._refusals: dict[str, tuple[str, str]] = {}  # a status and why
        if not read_only:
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
        if self.budget is None:
            return False
        with self._threads.database.read() as connection:
            return batches.is_spent(connection, self.name, self.budget)

    def costs(self) -> CostReport:
        """What the batch has cost, over every time that it was run."""
        return CostReport(self._entries())

    def results(self) -> list[Result]:
        """Each row as the store has it now, without its output."""
        return [result for result, _ in self._standing()]

    def _standing(self) -> list[tuple[Result, ThreadRow | None]]:
        with self._threads.database.read() as connection:
            stored = {thread.id: thread for thread in batches.threads(connection, self.name)}
            reviews = reviews_of(connection, self.name)
            pins = batch_rows.pins(connection, self.name)
        paid = defaultdict(list)
        for entry in self._entries():
            paid[entry.thread].append(entry)
        found = []
        for row in self._rows:
            thread = None if row.problem is not None else stored.get(self._thread_id(row))
            result = self._result(row, thread)
            if thread is not None and thread.id in paid:
                costs = CostReport(paid[thread.id])
                result.cost, result.example_cost = costs.total, costs.example_total
            if thread is not None and result.status != "changed":
                result.reviews = reviews.get(thread.key, [])
                result.older = self._ages.of(thread, pins.get(thread.id, ()))
            found.append((result, thread))
        return found

    def keeps_older(self, results: Sequence[Result]) -> bool:
        """Whether any of these rows would go on with an older version of the graph's file."""
        return any(
            changes_since(self._threads, result.thread_id, self._bundle)
            for result in results
            if result.older and result.thread_id
        )

    def restart(self, statuses: Collection[str]) -> int:
        """Make the rows of these statuses `unstarted`, all or none, and count them.

        Each old thread is kept as `NAME/KEY (replaced N)`, and what it cost still counts against the budget.
        A row that is running, or that anyone changes meanwhile, is left as it is.
        """
        check_restart(statuses)
        seen = {
            thread.key: thread.signal
            for result, thread in self._standing()
            if thread is not None
            and any(map(result.counts_as, statuses))
            and lifecycle.status_of(thread) != "running"
        }
        if seen and self.budget is not None and self.is_over_budget():
            raise InputError(f"No row was restarted. {batches.budget_advice(self.budget)}")
        with self._threads.database.write() as connection:
            locked = batch_rows.lock(connection, self.name)
            threads = [thread for thread in locked if seen.get(thread.key) == thread.signal]
            batch_rows.set_aside(connection, self.name, threads)
        for thread in threads:
            self._refusals.pop(thread.id, None)
            self._dispatcher.signal(thread.id)
        return len(threads)

    def _thread_id(self, row: Row) -> str:
        return f"{self.name}/{row.key}"

    def _result(self, row: Row, thread: ThreadRow | None) -> Result:
        thread_id = self._thread_id(row)
        if row.problem is not None:
            return Result(row, None, "invalid", detail=row.problem)
        if thread_id in self._refusals:
            status, detail = self._refusals[thread_id]
            return Result(row, thread_id, status, detail=detail)
        if thread is None:
            return Result(row, thread_id, "unstarted")
        if thread.input_digest != digest(row.input):
            detail = f'Its input has changed since thread "{thread_id}" began, so it was not run.'
            return Result(row, thread_id, "changed", detail=detail)
        return Result(row, thread_id, lifecycle.status_of(thread), thread.reason, thread.detail, thread.error)

    def add_outputs(self, results: Sequence[Result]) -> None:
        """Fill in the output of each completed row: its whole state, if the graph names no output."""
        with self._threads.database.read() as connection:
            versions = {thread.id: thread.version for thread in batches.threads(connection, self.name)}
        shapes: dict[str, tuple[str | None, Json]] = {}
        current = output_schema(self._bundle.graphs[0])
        for result in results:
            result.schema = current
            if result.status == "completed" and (thread_id := result.thread_id or "") in versions:
                if (version := versions[thread_id]) not in shapes:
                    shapes[version] = self._output_of(thread_id, version)
                (name, result.schema), state = shapes[version], self._threads.state(thread_id)
                result.output = state if name is None else state.get(name)

    def _output_of(self, thread_id: str, version: str) -> tuple[str | None, Json]:
        """Its channel and its schema. One that comes from classes was stored by the process that ran them."""
        graph = self._threads.bundle(thread_id).graphs[0]
        with self._threads.database.read() as connection:
            return graph.output, rows.version(connection, version)[0].get("output") or output_schema(graph)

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
                if row.unstored:
                    await asyncio.to_thread(self._start_with_files, row, options)
                else:
                    self._start(row, options)
            else:
                latest = self._bundle if self._latest or is_python_graph(self._source) else None
                self._threads.resume(thread_id, latest=latest, passing=False, options=options)
            run = await self._dispatcher.drive(thread_id)
        except StoreError:
            raise
        except ThreadBusy as error:
            return Result(row, thread_id, "running", detail=str(error))
        except StudioError as error:
            self._refusals[thread_id] = "changed" if isinstance(error, _FileChanged) else "failed", str(error)
            return self._result(row, None)
        return Result(row, thread_id, run.status, run.reason, run.detail, run.error)

    def _start(self, row: Row, options: Options) -> None:
        self._threads.start(
            self._bundle,
            row.input,
            thread_id=self._thread_id(row),
            once=True,
            source=self._source,
            options=options,
            code=self._ages.code,
        )

    def _start_with_files(self, row: Row, options: Options) -> None:
        files = HeldFiles(self._threads.database, f"row:{uuid4().hex}", HELD_SECONDS)
        try:
            for path, value in row.unstored:
                if files.save(path, value["name"])["sha256"] != value["sha256"]:
                    raise _FileChanged(
                        f"{path} changed while the batch ran. The same command runs it as it is now."
                    )
            self._start(row, options)
        finally:
            files.release()
