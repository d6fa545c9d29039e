"""Two runs side by side: what each did, and their steps lined up."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from studio.engine.records import STEPS, Path, StepRecord
from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.runtime.trace.reader import traced
from studio.runtime.trace.visits import Visit
from studio.runtime.unpatching import Unpatcher
from studio.store import rows, turns
from studio.store.database import Database
from studio.store.listing import Summary
from studio.store.spending import Spent, spent_by_node
from studio.text.alignment import aligned


@dataclass(frozen=True)
class ComparedStep:
    """One step of a run."""

    number: int
    kind: str  # input, node or edit
    path: Path
    node: str | None
    seconds: float | None
    writes: Sequence[Json]
    discarded: bool  # its turn was, so no later state holds its writes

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
        discarded = turns.discarded(connection, row.key)
        spent = spent_by_node(connection, row.id)
    visits = {entry.step: entry.visit for entry in trace.steps}
    return Side(
        thread,
        [_step(record, visits.get(record["step"]), discarded) for _, record in records if "step" in record],
        thaw(trace.progress.overall().state),
        trace.seconds(),
        spent,
        {address[-1] for address, each in trace.visits.items() if each},
    )


def lined_up(left: list[ComparedStep], right: list[ComparedStep]) -> list[Pair]:
    """Steps at the same node share a line. A discarded step shares none with a step that counts."""
    pairs: list[Pair] = []
    for _, a, b in aligned(*([(step.place, step.discarded) for step in steps] for steps in (left, right))):
        ours, theirs = deque(left[a.start : a.stop]), deque(right[b.start : b.stop])
        while ours or theirs:
            gone = [bool(steps) and steps[0].discarded for steps in (ours, theirs)]
            x, y = (
                steps.popleft() if steps and is_gone == any(gone) else None
                for steps, is_gone in zip((ours, theirs), gone, strict=True)
            )
            pairs.append((x, y))
    return pairs


def _step(record: StepRecord, visit: Visit | None, discarded: list[range]) -> ComparedStep:
    seconds = None if visit is None or visit.ended is None else visit.ended - visit.started
    path, writes = tuple(record.get("path", ())), record.get("writes", ())
    is_gone = any(record["step"] in turn for turn in discarded)
    return ComparedStep(record["step"], record["type"], path, record.get("node"), seconds, writes, is_gone)
