"""What a response holds. Only the fields named here are given out, so nothing becomes public by accident."""

from __future__ import annotations

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from studio.graph.fields import Json

T = TypeVar("T")
Status = Literal["ready", "running", "paused", "completed", "stopped", "failed", "crashed"]
Moment = Annotated[float, Field(description="Unix seconds.")]
Scope = Annotated[list[str | int], Field(description="The subgraph calls and map items that it is in.")]


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    @classmethod
    def of(cls, source: object, **given: Json) -> dict[str, Json]:
        """These fields of the source, uncopied: a state may be large."""
        return {name: given[name] if name in given else getattr(source, name) for name in cls.model_fields}


class Page(Shape, Generic[T]):
    items: list[T]
    total: int
    """Over all pages."""


class Problem(Shape):
    message: str
    severity: Literal["error", "warning"]
    node: str | None
    field: str | None
    edge: int | None
    file: str | None
    line: int | None


class Error(Shape):
    detail: str
    """Where, what, and what to do."""
    type: str | None = None
    """The name of the error in Python, such as `AlreadyAnswered`."""
    problems: list[Problem] | None = None


class File(Shape):
    name: str
    media_type: str
    size: int
    """In bytes."""
    sha256: str


class GraphSummary(Shape):
    path: str
    name: str
    description: str | None
    error: str | None
    """Why its file cannot be read."""


class Graph(Shape):
    path: str
    definition: dict[str, Any]
    """In the shape of a graph file."""
    problems: list[Problem]


class Pause(Shape):
    id: str
    node: str
    kind: str
    """`interrupt`, `approval`, `question`, `tool`, the debugger's `step`, `timer` or `signal`."""
    path: Scope
    message: str
    choices: list[str]
    data: dict[str, Any]
    deadline: Moment | None
    revision: int
    """Goes up whenever what the pause shows has changed."""


class Asking(Pause):
    thread_id: str
    graph: str
    state: Literal["open", "answered", "expired"]
    asked: Moment
    settled: Moment | None
    answer: dict[str, Any] | None
    """Its `choice` and `by`, and any `value`, `updates` and `comment`."""


class ThreadSummary(Shape):
    thread_id: str
    status: Status
    reason: str | None
    graph: str
    name: str | None
    runnable: bool
    """If not, only the script named in `graph` can drive it."""
    steps: int
    """The last step's number when the thread was last idle."""
    parent: str | None
    parent_step: int | None
    created: Moment
    updated: Moment


class FailedNotification(Shape):
    id: str
    event: str
    attempts: int
    error: str
    """Of the last attempt."""
    next_attempt: Moment | None
    """Null once it is given up."""


class Thread(ThreadSummary):
    state: dict[str, Any]
    output: Any
    pending: list[Pause]
    detail: str | None
    """Why it stopped, and what to do."""
    error: dict[str, Any] | None
    queued: list[dict[str, Any]]
    """The inputs that wait for the present turn to complete, in order."""
    failed_notifications: list[FailedNotification]
    """The latest 20, newest first."""


class Step(Shape):
    step: int
    kind: Literal["input", "node", "edit"]
    node: str | None
    path: Scope
    iteration: int | None
    time: Moment
    error: dict[str, Any] | None
    """The node failed, and an error edge took over."""
    discarded: bool
    """Its turn was discarded, so no later state holds its writes."""
    pinned: bool
    """The node did not run: the editor gave its pinned output."""
    updates: dict[str, Any]
    state: dict[str, Any] | None
    """As its branch saw it afterwards, if asked for."""


class Costs(Shape):
    by: list[str]
    rows: list[dict[str, Any]]
    total: float | None
    """US dollars, or null if the cost of any call is unknown."""
    known_total: float
    example_total: float
    """The part of the totals that is scripted models', at example prices. Nobody paid it."""
    unpriced_calls: int
    inherited: Costs | None
    """What a fork took over from its parent, which paid for it."""
