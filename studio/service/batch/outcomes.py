"""What a stored batch's rows have come to: a page of them, the outdated ones, and the file of results.

Everything here blocks on the database.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from studio.engine.writes import updates_of
from studio.errors import NotFound
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.reading import ThreadReader
from studio.service.batch.advancing import Pinned
from studio.service.batch.ages import Ages
from studio.service.batch.batch import Batch, Result
from studio.service.batch.results import render
from studio.service.batch.rows import Row
from studio.service.dispatcher import Dispatcher
from studio.store import batch_plans, batch_rows, rows, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection, Database
from studio.store.spending import Spent
from studio.store.stored_rows import Standing

_NOTES = {
    "changed": "Its input has changed since its run began.",
    "rejected": "It was rejected at a review.",
    "deleted": "Its run was deleted, and the result with it.",
}
_ON_DISK = "Its file is not stored yet, so only the command line can start it."


@dataclass(frozen=True)
class RowView:
    number: int
    key: str
    cells: Mapping[str, Json]
    status: str
    thread_id: str | None  # if it has a thread
    waits: bool  # for a person's answer
    note: str | None
    output: Json
    spent: Spent


@dataclass(frozen=True)
class Outdated:
    threads: Collection[int] = ()  # their keys
    changes: str = ""  # what has changed since most of them began
    problem: str | None = None  # why the present graph cannot be read


class RowPages:
    """It keeps the outputs of the page that it read last, since each takes a replay."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._threads, self._name = database, ThreadReader(database), name
        self._outputs: dict[object, Json] = {}

    def read(self, status: str, limit: int, offset: int) -> list[RowView]:
        with self._database.read() as connection:
            found = stored_rows.standings(connection, self._name, status, limit=limit, offset=offset)
            ids = [str(each.row.thread) for each in found if each.thread_key]
            spent = stored_rows.spending_of(connection, ids)
            waiting = stored_rows.waiting(connection, self._name, ids)
            cells = [_cells(connection, each) for each in found]
        completed = {(each.thread_key, each.updated): each for each in found if each.status == "completed"}
        self._outputs = {
            mark: self._outputs[mark] if mark in self._outputs else self._output(str(each.row.thread))
            for mark, each in completed.items()
        }
        return [
            RowView(
                each.row.number,
                each.row.key,
                its,
                each.status,
                each.row.thread if each.thread_key else None,
                each.row.thread in waiting,
                _note(each),
                self._outputs.get((each.thread_key, each.updated)),
                spent.get(str(each.row.thread), Spent()),
            )
            for each, its in zip(found, cells, strict=True)
        ]

    def _output(self, thread_id: str) -> Json:
        """With no output channel, what the state has besides the input."""
        with suppress(NotFound):  # it has just been deleted
            run = self._threads.get(thread_id)
            with self._database.read() as connection:
                thread = rows.require(connection, thread_id)
                if rows.version(connection, thread.version)[0]["graph"].get("output") is not None:
                    return run.output
                given = _first_input(connection, thread.key)
            return {
                name: value for name, value in run.state.items() if name not in given or given[name] != value
            }
        return None


def _note(each: Standing) -> str | None:
    row = each.row
    if each.status == "unstarted":
        return _ON_DISK if row.on_disk else None
    if each.status in ("completed", "running", "ready"):
        return None
    if each.status == "stopped" and each.reason == "budget" and str(each.detail).startswith("The batch"):
        return "The batch had spent its budget."  # its own words name an option of the command line
    return row.problem or _NOTES.get(each.status) or row.refusal or each.detail or each.reason


def _first_input(connection: Connection, key: int) -> dict[str, Json]:
    found = list(rows.records(connection, key, kinds=["input"], limit=1))
    return next((updates_of(record["writes"]) for _, record in found if record["type"] == "input"), {})


def _cells(connection: Connection, each: Standing) -> dict[str, Json]:
    """An older release stored none, so its thread's input stands in for them."""
    if each.row.cells is None:
        return _first_input(connection, each.thread_key) if each.thread_key else {}
    return dict(each.row.cells)


def _own_graph(database: Database, connection: Connection, plan: PlanRow) -> Bundle | None:
    graphs = batch_plans.graphs(connection, plan.name)
    if graphs is None and (version := stored_rows.last_version(connection, plan.name)):
        graphs = rows.version(connection, version)
    return None if graphs is None else Pinned(graphs, database.folder)


def outdated(database: Database, name: str, present: Bundle | None) -> Outdated:
    """With no `present` graph, rows are compared with the batch's own copy. A failed row is left to Retry."""
    with database.read() as connection:
        if (plan := batch_plans.find(connection, name)) is None:
            return Outdated()
        if (bundle := present or _own_graph(database, connection, plan)) is None:
            return Outdated()
        ages = Ages(ThreadReader(database), bundle, plan.graph)
        pins, threads = batch_rows.pins(connection, name), stored_rows.finished(connection, name)
    with suppress(NotFound):  # it is being deleted
        older = {thread.key: why for thread in threads if (why := ages.of(thread, pins.get(thread.id, ())))}
        return Outdated(older.keys(), Counter(older.values()).most_common(1)[0][0] if older else "")
    return Outdated()


class _AsStored(Batch):
    """A batch whose rows stand as its page shows them."""

    standings: dict[int, Standing]

    def _result(self, row: Row, thread: rows.ThreadRow | None) -> Result:
        each = self.standings[row.number]
        if (
            thread is not None and each.status == "rejected"
        ):  # a result has its thread's status, and its reviews
            return Result(row, thread.id, thread.phase, thread.reason, thread.detail)
        return Result(
            row, each.row.thread, each.status, each.reason, _note(each), thread.error if thread else None
        )


def download(
    dispatcher: Dispatcher, name: str, present: Bundle | None, suffix: str, *, spread: bool
) -> bytes:
    with dispatcher.database.read() as connection:
        plan = batch_plans.require(connection, name)
        if (bundle := present or _own_graph(dispatcher.database, connection, plan)) is None:
            raise NotFound(
                "Nothing is left of this batch: its runs were deleted, and its rows were never stored."
            )
        found = stored_rows.standings(connection, name)
        own = [
            Row(
                row.number,
                row.line,
                _cells(connection, each),
                row.key,
                row.input or {},
                row.problem,
                row.typed or {},
            )
            for each in found
            for row in [each.row]
        ]
    columns = plan.columns
    if columns is None:
        columns = list(dict.fromkeys(["key", *(column for row in own for column in row.cells)]))
        for row in own:
            row.cells.setdefault("key", row.key)
    batch = _AsStored(dispatcher, bundle, plan.graph, name, own, read_only=True)
    batch.standings = {each.row.number: each for each in found}
    results = batch.results()
    batch.add_outputs(results)
    return render(suffix, columns, results, spread=spread)
