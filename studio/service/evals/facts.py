"""What a check may read of one run of a case."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from studio.engine.gates import address
from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.runtime.recorded_calls import CallTotals
from studio.runtime.trace.trace import Trace
from studio.service.evals.course import Passage, course, path_of
from studio.service.evals.files.model import FACTS
from studio.store import ledger, rows
from studio.store.database import Database

_RECORDS = (*rows.REPLAYED, "begin")


@dataclass(frozen=True)
class Facts:
    """`cost` and `seconds` count a reused call as it first was, so that reuse changes no score."""

    input: Mapping[str, Json]
    expected: Json
    output: Json  # the whole state, if the graph names no output
    state: Mapping[str, Json] | None  # this and `path` are `None` if no check reads them
    path: Sequence[str] | None
    cost: Decimal | None  # `None` is unknown
    seconds: float
    calls: int = 0
    reused: int = 0

    def values(self) -> dict[str, Json]:
        """As checks read them."""
        cost = None if self.cost is None else float(self.cost)
        return {name: getattr(self, name) for name in FACTS} | {"cost": cost}


def facts_of(
    database: Database,
    thread_id: str,
    input: Mapping[str, Json],
    expected: Json,
    reads: Collection[str] = FACTS,
) -> Facts:
    """`reads` is what the checks can read, from `scoring.reads_of`."""
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        graphs = rows.version(connection, row.version)
        records = list(rows.records(connection, row.key, kinds=_RECORDS))
        charges = ledger.entries(connection, row.id)
    trace = Trace()
    for seq, record in records:
        trace.add(seq, record)
    state, channel = trace.progress.readable(None), graphs[0]["graph"].get("output")
    totals = CallTotals()  # from the records at hand, which saves `call_totals` reading them again
    notes = [it["recording"] for _, it in records if it["type"] == "call" and "recording" in it]
    for note in notes:
        totals.count(note)
    needs_course = "path" in reads or totals.seconds or any(map(_waited, notes))
    passages = course(record for _, record in records) if needs_course else []
    is_priced = all(charge.cost is not None or charge.is_dropped for charge in charges)
    return Facts(
        input,
        expected,
        thaw(state if channel is None else state.get(channel)),
        thaw(state) if "state" in reads else None,
        path_of(passages) if "path" in reads else None,
        ledger.known_cost(charges) + totals.cost if is_priced and totals.cost is not None else None,
        max(trace.seconds() - _delay(passages, graphs, _waited), 0) + _delay(passages, graphs, _saved),
        totals.calls,
        totals.reused,
    )


def _saved(note: Json) -> float:
    return float(note["seconds"]) if note.get("reused") else 0


def _waited(note: Json) -> float:
    return float(note.get("waited", 0))


def _delay(passages: Sequence[Passage], graphs: list[dict[str, Json]], of: Callable[[Json], float]) -> float:
    """How much later a run ends if each call takes that much longer. Some of them overlap."""
    late: dict[Passage, float] = {}
    opened: dict[object, float] = {}
    for passage in passages:
        place, leading = (passage.path, passage.node), [late.get(each, 0) for each in passage.after]
        delay = max(leading, default=0)
        if passage.role == "return" and (limit := _concurrency(passage, graphs)):
            began = opened[place]
            delay = max(delay, began + sum(each - began for each in leading) / limit)
        for kind, calls in groupby(passage.calls, lambda call: call["name"][0]):
            seconds = [of(call.get("recording", {})) for call in calls]
            delay += max(seconds) if kind == "tool" else sum(seconds)  # a round's tools run side by side
        late[passage] = opened[place] = delay
    return max(late.values(), default=0)


def _concurrency(passage: Passage, graphs: list[dict[str, Json]]) -> int | None:
    """That of a map, in a stored version."""
    entry = graphs[0]
    for name in address(passage.path, "")[:-1]:
        entry = graphs[entry["children"].get(name, 0)]
    limit: int | None = entry["graph"].get("nodes", {}).get(passage.node, {}).get("concurrency")
    return limit
