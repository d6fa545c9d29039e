"""The one graph model, which the canvas, the file and every Python builder produce."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, InstanceOf, SerializeAsAny
from pydantic.json_schema import SkipJsonSchema

from studio.graph.agent import Agent
from studio.graph.channels import Channel
from studio.graph.fence import Fence
from studio.graph.fields import Name, Settings
from studio.graph.kinds import Node
from studio.graph.notify import Notify
from studio.graph.termination import Termination
from studio.graph.triggers import Trigger

FORMAT = 1
MAX_ITERATIONS = 25

Coordinate = Annotated[float, Field(ge=-1_000_000_000, le=1_000_000_000)]
EdgeKind = Literal["plain", "error", "timeout", "jump"]


class Edge(Settings):
    """A way from one node to another. With a `route`, it is followed only when that route is picked."""

    source: Name = Field(alias="from")
    target: Name = Field(alias="to")
    route: Name | None = None
    kind: EdgeKind = "plain"


class Note(Settings):
    """Plain text on the canvas, for people. It changes nothing about a run."""

    text: str = ""
    node: Name | None = None
    """The node that it is about. Wherever the layout is automatic, the note goes beside that node."""
    at: tuple[Coordinate, Coordinate] | None = None
    """Its top left corner. With none, it goes beside its node, or else above the graph."""
    width: float = Field(default=240, ge=120, le=1200)


@dataclass(frozen=True)
class LineNumbers:
    """The line of each part of a graph in its file. It plays no part in comparing graphs."""

    of: dict[tuple[object, ...], int] = field(default_factory=dict, compare=False, repr=False)

    def find(self, *path: object) -> int | None:
        """The line of a path such as `"nodes", "write", "prompt"`, or of the nearest part around it."""
        return next((self.of[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.of), None)


def _python_only(mark: object) -> object:
    if not str(mark).startswith("<python>:"):
        raise ValueError("only for a graph that is built in Python, as StateGraph(State, typed=True)")
    return mark


class Graph(Settings):
    format: int = FORMAT
    name: Name | None = None
    description: str | None = None
    state: dict[Name, Channel] = Field(default_factory=dict)
    """The channels. With none, the state is open: any key, replaced."""
    typed: SkipJsonSchema[Annotated[str, BeforeValidator(_python_only)] | None] = None
    """Marks a graph whose state's class is needed to run it, also where the graph is kept as data."""
    output: Name | None = None
    """The channel that is the run's result."""
    agents: dict[Name, Agent] = Field(default_factory=dict)
    triggers: dict[Name, Trigger] = Field(default_factory=dict)
    """The schedules and webhooks that start it."""
    nodes: dict[Name, SerializeAsAny[InstanceOf[Node]]] = Field(default_factory=dict)
    edges: list[Edge] = Field(default_factory=list)
    interrupt_before: list[Name] = Field(default_factory=list)
    interrupt_after: list[Name] = Field(default_factory=list)
    termination: Termination | None = None
    max_iterations: int = Field(default=MAX_ITERATIONS, ge=1)
    """No node runs more often than this along one branch."""
    budget: float | None = Field(default=None, ge=0)
    """US dollars that one thread may spend."""
    notify: list[Notify] = Field(default_factory=list)
    """Where to post when a thread pauses or ends."""
    groups: dict[Name, list[Name]] = Field(default_factory=dict)
    notes: dict[Name, Note] = Field(default_factory=dict)
    layout: dict[Name, tuple[Coordinate, Coordinate]] = Field(default_factory=dict)
    """The top left corner of each node, `START` and `END` included."""

    file: SkipJsonSchema[Path | None] = Field(default=None, exclude=True)
    """Where the graph was read from. Not part of the file."""
    lines: SkipJsonSchema[InstanceOf[LineNumbers]] = Field(
        default_factory=LineNumbers, exclude=True, repr=False
    )
    fence: SkipJsonSchema[InstanceOf[Fence]] = Field(default_factory=Fence, exclude=True, repr=False)

    @property
    def folder(self) -> Path:
        """What the graph's paths are relative to."""
        return self.file.parent if self.file else Path.cwd()
