"""What one visit of a stored thread saw, and what came of it. All of it blocks on the database."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from studio.engine.gates import address as address_of
from studio.engine.progress import Cursor, Progress
from studio.engine.records import ENTER, ROUTE, STEPS, Move, Record
from studio.engine.replay import replay
from studio.engine.values import State, thaw
from studio.engine.writes import Write, updates_of
from studio.errors import NotFound
from studio.graph.fields import Json
from studio.runtime.trace.reader import JournalReader, traced
from studio.runtime.trace.spent import spent_on
from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import Visit
from studio.store import rows
from studio.store.database import Database
from studio.store.spending import Spent


@dataclass(frozen=True)
class Result:
    writes: Sequence[Write] | None = None  # `None` unless it has finished without an error
    step: int | None = None
    routes: Sequence[Move] = ()  # those that it picked, and its jumps
    notes: Sequence[Record] = ()  # its calls, failures, events and prints
    failure: dict[str, Json] | None = None
    seconds: float | None = None
    spent: Spent = field(default_factory=Spent)
    from_pin: bool = False

    @property
    def output(self) -> dict[str, Json]:
        """What it wrote, before any reducer."""
        output: dict[str, Json] = thaw(updates_of(self.writes or ()))
        return output


def seen_by_visit(database: Database, thread_id: str, key: int) -> dict[str, Json]:
    """The state as the visit with that key read it: with its map items, and the `error` that it handles."""
    progress, as_it_began = Progress(), None
    with database.read() as connection:
        thread = rows.require(connection, thread_id).key
        records = list(rows.records(connection, thread, kinds=rows.REPLAYED))
    record: Any
    for _, record in records:
        if record["type"] in STEPS and key in record.get("took", ()):
            cursors = [progress.cursors[each] for each in record["took"]]
            change = replay(progress, record)
            return _with_error(change[0] if change else State(), cursors)
        if record["type"] == "start" and record["key"] == key and key in progress.cursors:
            as_it_began = _waiting(progress, key)
        replay(progress, record)
    if key in progress.cursors:  # it is unfinished, and its state may have been edited since
        return _waiting(progress, key)
    if as_it_began is None:
        raise NotFound(f'The run "{thread_id}" has no such visit.')
    return as_it_began


def _waiting(progress: Progress, key: int) -> dict[str, Json]:
    first = progress.cursors[key]
    joined = [c for c in first.scope.cursors.values() if (c.node, c.stage) == (first.node, first.stage)]
    return _with_error(progress.view(joined, first.scope).state, joined)


def _with_error(state: State, cursors: Sequence[Cursor]) -> dict[str, Json]:
    errors = [{"error": cursor.carry["error"]} for cursor in cursors if "error" in cursor.carry]
    return {**thaw(state), **(errors[0] if errors else {})}


def result_of(database: Database, thread_id: str, key: int | None = None) -> Result | None:
    """Of the visit with that key, or else of the thread's first. `None` if that has not begun."""
    _, trace = traced(database, thread_id)
    visits = [visit for each in trace.visits.values() for visit in each]
    wanted = [visit for visit in visits if key in (None, visit.key)]
    if (visit := min(wanted, key=lambda each: each.first, default=None)) is None:
        return None
    reader, inner = JournalReader(database, thread_id), (visit.lanes or {}).get(None)
    within = [each for each in visits if inner and each.lane.lies_in(inner)]
    failure = next(filter(None, map(_final_failure, [visit, *(e for e in within if e.last is None)])), None)
    writes, routes = None, []
    if visit.step is not None and failure is None:
        writes = (trace.recent.get(visit.step) or reader.change(visit.step))[1]
        routes = _routes(trace, visit.step)
    return Result(
        writes,
        visit.step,
        routes,
        reader.records(visit.notes) if visit.notes else (),
        failure,
        (trace.seconds() if visit.ended is None else visit.ended) - visit.started,
        spent_on(charge for each in (visit, *within) for charge in trace.charges.get(each.key, ())),
        visit.from_pin,
    )


def _final_failure(visit: Visit) -> dict[str, Json] | None:
    return visit.failure if visit.failure and "wait" not in visit.failure else None


def _routes(trace: Trace, step: int) -> list[Move]:
    entry = trace.steps[step]
    moves = [Move(*move) for move in entry.moves]
    if moves and moves[0].stage == ROUTE:  # an interrupt after the node held its routing back
        later = (
            e for e in trace.entries if e.seq > entry.seq and (e.node, e.lane) == (entry.node, entry.lane)
        )
        moves = [Move(*move) for move in next(later, entry).moves]
    return [move for move in moves if move.route is not None or move.kind == "jump"]


def nearest_state(
    database: Database, thread_id: str, address: Sequence[str], step: int | None, *, in_map: bool
) -> tuple[dict[str, Json], int | None] | None:
    """What a node would best start from after `step`, or by default now, with the key of its visit if any.

    `None` if the run never came to the node's graph.
    """
    _, trace = traced(database, thread_id)
    *within, name = address
    steps = trace.steps if step is None else trace.steps[: step + 1]
    until = trace.seq if step is None else steps[-1].seq
    keys = [visit.key for visit in trace.visits.get(tuple(address), ()) if visit.first <= until]
    if not keys and step is None:  # it may wait at a breakpoint
        cursors = [each for each in trace.progress.cursors.values() if each.stage == ENTER]
        keys = [each.id for each in cursors if address_of(each.scope.path, each.node) == (*within, name)][:1]
    if keys:
        return seen_by_visit(database, thread_id, keys[-1]), keys[-1]
    here = [entry for entry in steps if entry.lane.address == tuple(within)]
    alike = [entry for entry in here if (entry.lane.item is not None) == in_map] or here
    if not alike or (last := alike[-1].step) is None:
        return None
    if not (within or in_map) and step is None:
        return thaw(trace.progress.overall().state), None
    return thaw((trace.recent.get(last) or JournalReader(database, thread_id).change(last))[2]), None
