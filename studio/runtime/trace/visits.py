"""What a trace of a run is made of. Times are seconds of driving, so waits for a person are left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from studio.engine.records import EventRecord, Move, Path
from studio.graph.fields import Json


@dataclass(slots=True, eq=False)
class Lane:
    """The thread's own graph, one item of a map, or one call of a subgraph."""

    owner: Visit | None = None
    item: int | None = None
    path: Path = ()
    address: tuple[str, ...] = ()  # the subgraph nodes that lead here
    last_step: int | None = None

    def outwards(self) -> Iterator[Lane]:
        lane = self
        yield lane
        while lane.owner is not None:
            yield (lane := lane.owner.lane)

    def lies_in(self, other: Lane) -> bool:
        return other in self.outwards()


@dataclass(slots=True, eq=False)
class Visit:
    """One run of a node, with all its attempts. For a map, loop or subgraph it lasts until the return."""

    node: str
    lane: Lane
    key: int  # its lowest cursor
    first: int  # the sequence numbers of the records that begin and end it
    started: float
    last: int | None = None
    ended: float | None = None
    step: int | None = None
    notes: tuple[int, ...] = ()  # the records of its calls, failures, events and prints
    failure: dict[str, Json] | None = None  # the latest, unless it has got past that
    asked: bool = False
    awaits: dict[str, Json] | None = None  # what its latest pause asks, if that is for a time or a signal
    from_pin: bool = False  # the node did not run: its pinned output was used
    text: str = ""  # a model's reply so far
    waits: tuple[EventRecord, ...] = ()  # the `waiting` events of its providers that are silent now
    frame: int | None = None
    holds: str | None = None  # the kind of its frame
    passes: tuple[int, int | None] | None = None
    items: Sequence[Json] | None = None
    lanes: dict[int | None, Lane] | None = None

    def inner(self, item: int | None = None) -> Lane:
        """The lane of one of a map's items, or of a subgraph's call."""
        self.lanes = self.lanes or {}
        if item not in self.lanes:
            path, address = (*self.lane.path, self.node), self.lane.address
            self.lanes[item] = (
                Lane(self, None, path, (*address, self.node))
                if item is None
                else Lane(self, item, (*path, item), address)
            )
        return self.lanes[item]


class Entry(NamedTuple):
    """One step record of the run. Those with a `step` make up its history; the others only follow edges."""

    seq: int
    step: int | None
    kind: str
    node: str | None
    lane: Lane
    visit: Visit | None
    moves: Sequence[Move]
    time: float
    last_id: int  # of the cursors that had been made by then
    version: str


Standing = Literal["failed", "retrying", "running", "paused", "cut", "inside", "next"]
STANDINGS: tuple[Standing, ...] = get_args(Standing)
"""The standings, the most important first."""


class Place(NamedTuple):
    """Where a live branch is. `cut` is a node that had started when the run stopped or crashed."""

    node: str
    lane: Lane
    standing: Standing
    visit: Visit | None = None


@dataclass(frozen=True)
class LogLine:
    seq: int
    time: float  # Unix seconds
    kind: str  # printed, warning, custom, retry, error, pause, begin or end
    node: str | None
    path: Path
    data: Any = field(compare=False)
