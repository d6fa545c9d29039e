"""The records of a thread's journal. They are stored as JSON, so their keys are a format kept for good.

A step says what it used up, what it wrote and where the run goes next. Cursors and frames are numbered
in the order that the steps create them, so their ids need not be stored.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict, final

from studio.graph.fields import Json

Path: TypeAlias = tuple[str | int, ...]  # subgraph nodes by name; a map's name followed by the item's index

# What a cursor waits to do at its node.
ENTER: Final = "enter"
ROUTE: Final = "route"  # the node is done, and its routing is still to be decided
JUMP: Final = "jump"  # an undeclared jump, which waits until nothing else in its scope can run
CALL: Final = "call"  # holds the caller's state while a subgraph runs
FAILED: Final = "failed"  # an enclosing node will handle the error
ENDED: Final = "ended"


class Move(NamedTuple):
    """Where a branch goes next. In a record that was read from the store it is a list, so unpack it."""

    to: str
    stage: str
    up: int = 0  # how many control nodes it breaks out of
    route: str | None = None
    kind: str | None = None  # of the edge; none if no edge is followed


class Carry(TypedDict, total=False):
    """What a step hands to the cursors that it makes."""

    error: dict[str, Json]
    goto: list[str]
    choice: str
    passed: bool  # the branch is past the node's pauses and its join
    failures: int  # of a subgraph node that is tried again
    failed: float  # and when it last failed


class Opening(TypedDict, total=False):
    kind: Literal["branch", "loop", "map", "subgraph"]
    passes: int
    times: int | None
    items: Sequence[Json]
    variable: str
    locals: Sequence[str]
    state: dict[str, Json]
    open: bool
    failures: int


class StepDraft(TypedDict, total=False):
    """All of a step but its type and its time, which are not needed where nobody reads the records."""

    node: str
    path: Path
    iteration: int
    step: int  # its number in history, if it shows there
    took: list[int]
    closes: int
    reduced: Sequence[Any]  # what custom reducers gave where its branches met, as writes
    writes: Sequence[Any]
    opens: Opening
    copies: Sequence[Any]  # the opening's long values, as patches of the state that it saw
    next: Sequence[Move]
    carry: Carry
    work: bool
    started: float
    finish: tuple[str, int | None]  # the reason, and the subgraph's frame if only that is complete
    error: dict[str, Json]
    printed: str
    goto: list[str]  # where the node's own `Command` sent it
    from_pin: bool  # the node did not run: its pinned output was used

    defaults: dict[str, Json]  # in an input or an edit, for channels that the state lacks
    open: bool  # the state is open
    frame: int  # an edit of the state of this subgraph call or map
    item: int  # and which of the map's items

    undoes: Sequence[
        int
    ]  # a discard's: the first and the last step of the turn. Its writes restore the state.
    drops: Sequence[str]  # and it removes these channels, which that turn had added


@final
class StepRecord(StepDraft):
    # History hides a discard, and a pass: a return, routing or subgraph call.
    type: Literal["input", "node", "edit", "pass", "discard"]
    time: float


class _VisitRecord(TypedDict):
    key: int  # the visit: its lowest cursor, or the frame that it closes
    node: str
    time: float


@final
class StartRecord(_VisitRecord):
    type: Literal["start"]
    path: NotRequired[Path]
    iteration: int


@final
class CallRecord(_VisitRecord):
    type: Literal["call"]
    path: Path
    iteration: int
    name: Sequence[Any]  # the call's kind, its name and its number
    request: NotRequired[Json]
    recording: NotRequired[dict[str, Json]]  # digests of the request, what it took, and whether it was reused
    result: Json


@final
class FailureRecord(_VisitRecord):
    type: Literal["failure"]
    path: Path
    iteration: int
    data: dict[str, Json]


@final
class PauseRecord(_VisitRecord):
    type: Literal["pause"]
    path: Path
    iteration: NotRequired[int]
    slot: str  # which of the visit's pauses
    revision: NotRequired[int]  # the first release stored none, and did not revise its pauses
    replaces: NotRequired[list[str]]  # the pauses that a question takes the place of
    reduced: NotRequired[Sequence[Any]]
    copies: NotRequired[Sequence[Any]]  # the long values that it shows, as patches of its cursor's state
    data: dict[str, Json]


@final
class EventRecord(TypedDict):
    type: Literal["event"]
    key: NotRequired[int]  # of a retry whose wait is resumed
    node: NotRequired[str]
    path: Path
    iteration: NotRequired[int]
    time: float
    event: str
    data: Json


@final
class RunRecord(TypedDict):
    type: Literal["begin", "end"]
    time: float
    data: dict[str, Json]
    reduced: NotRequired[Sequence[Any]]  # at an end, for the state as a whole


@final
class VersionRecord(TypedDict):
    type: Literal["version"]
    time: float
    version: str  # the graph that runs from here on
    code: NotRequired[dict[str, str]]  # of a batch's row, a digest of each Python file as the row began


Report: TypeAlias = FailureRecord | PauseRecord | EventRecord  # its `data` is given out as an event's
Record: TypeAlias = (
    StepRecord
    | StartRecord
    | CallRecord
    | FailureRecord
    | PauseRecord
    | EventRecord
    | RunRecord
    | VersionRecord
)

STEPS: Final = ("node", "pass", "input", "edit", "discard")
