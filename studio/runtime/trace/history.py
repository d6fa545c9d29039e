"""A thread's steps. Their states are folded when they are asked for, so a long history stays small."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from studio.engine.progress import Progress
from studio.engine.records import Record, StepRecord
from studio.engine.replay import replay
from studio.engine.values import State, thaw
from studio.engine.writes import Write, updates_of
from studio.graph.fields import START

Change = tuple[State, Sequence[Write], State]  # what a step saw, what it wrote, and the state after it

_REMEMBERED = 256


class Replayer:
    """Replays a journal as far as needed, remembering the steps just before."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = records
        self._rewind()

    def _rewind(self) -> None:
        self._progress, self._rest = Progress(), iter(self._records)
        self._known: dict[int, Change] = {}

    def at(self, step: int) -> Change:
        if step not in self._known and step < self._progress.steps:
            self._rewind()
        while step not in self._known:
            record = next(self._rest)
            if (result := replay(self._progress, record)) and "step" in record:
                self._known[record["step"]] = result
                self._known.pop(record["step"] - _REMEMBERED, None)
        return self._known[step]


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a thread: its input, a node's run, or an edit by a person."""

    step: int
    kind: str  # input, node or edit
    node: str | None  # START for an input; none for an edit of the whole state
    path: tuple[str | int, ...]
    iteration: int | None
    time: float
    error: dict[str, Any] | None  # the node failed, and an error edge took over
    _change: Callable[[int], Change] = field(repr=False)
    discarded: bool = False  # with its turn, so no later state holds its writes
    pinned: bool = False  # the node did not run: the editor gave its pinned output

    @classmethod
    def of(cls, record: StepRecord, change: Callable[[int], Change], discarded: Iterable[range]) -> Step:
        node = START if record["type"] == "input" else record.get("node")
        where = node, tuple(record.get("path", ())), record.get("iteration")
        step, error = record["step"], record.get("error")
        is_discarded = any(step in turn for turn in discarded)
        return cls(
            step, record["type"], *where, record["time"], error, change, is_discarded, "from_pin" in record
        )

    @property
    def updates(self) -> dict[str, Any]:
        updates: dict[str, Any] = thaw(updates_of(self._change(self.step)[1]))
        return updates

    @property
    def state(self) -> dict[str, Any]:
        """As this step's branch saw it afterwards. Within a subgraph, that is the subgraph's."""
        state: dict[str, Any] = thaw(self._change(self.step)[2])
        return state
