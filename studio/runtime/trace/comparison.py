"""Two runs side by side: what each did, and their steps lined up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from studio.engine.records import STEPS, Path, StepRecord
from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.runtime.trace.reader import traced
from studio.runtime.trace.visits import Visit
from studio.runtime.unpatching import Unpatcher
from studio.store import rows
from studio.store.database import Database
from studio.store.listing import Summary
from studio.store.spending import Spent, spent_by_node

_MOST_MATCHED = 300  # Matching is cubic at worst. Past this, steps are paired by position.


@dataclass(frozen=True)
class ComparedStep:
    """One step of a run."""

    number: int
    kind: str  # input, node or edit
    path: Path
    node: str | None
    seconds: float | None
    writes: Sequence[Json]

    @property
    def place(self) -> tuple[str, Path, str | None]:
        return self.kind, self.path, self.node


@dataclass(frozen=True)
class Side:
    thread: Summary
    steps: list[ComparedStep]
    state: dict[str, Json]
    seconds: float  # while a process drove it, so not the wait for a person
    spent: dict[str, Spent]  # by node
    begun: set[str]  # the nodes that have started


Pair = tuple[ComparedStep | None, ComparedStep | None]


def side_of(database: Database, thread_id: str) -> Side:
    thread, trace = traced(database, thread_id)
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        records = Unpatcher(thread_id).whole(connection, list(rows.records(connection, row.key, kinds=STEPS)))
        spent = spent_by_node(connection, row.id)
    visits = {entry.step: entry.visit for entry in trace.steps}
    return Side(
        thread,
        [_step(record, visits.get(record["step"])) for _, record in records if "step" in record],
        thaw(trace.progress.overall().state),
        trace.seconds(),
        spent,
        {address[-1] for address, each in trace.visits.items() if each},
    )


def lined_up(left: list[ComparedStep], right: list[ComparedStep]) -> list[Pair]:
    """Steps at the same node share a line."""
    a, b = [step.place for step in left], [step.place for step in right]
    start = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    pairs: list[Pair] = list(zip(left[:start], right[:start], strict=True))
    left, right = left[start:], right[start:]
    if max(len(left), len(right)) > _MOST_MATCHED:
        return pairs + list(zip_longest(left, right))
    for _, a0, a1, b0, b1 in SequenceMatcher(None, a[start:], b[start:], autojunk=False).get_opcodes():
        pairs += zip_longest(left[a0:a1], right[b0:b1])
    return pairs


def _step(record: StepRecord, visit: Visit | None) -> ComparedStep:
    seconds = None if visit is None or visit.ended is None else visit.ended - visit.started
    path, writes = tuple(record.get("path", ())), record.get("writes", ())
    return ComparedStep(record["step"], record["type"], path, record.get("node"), seconds, writes)
