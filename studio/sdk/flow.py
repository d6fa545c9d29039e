"""`Flow`: a graph written as a chain of steps, with branches and loops nested in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from studio.errors import GraphError
from studio.graph.fields import END, START
from studio.graph.kinds import DEFAULT_ROUTE, LoopNode, Retry
from studio.graph.model import EdgeKind, Graph
from studio.graph.names import free_names
from studio.sdk.graph import StateGraph, name_for
from studio.sdk.runner import GraphRunner
from studio.sdk.store import Store

Part: TypeAlias = "Flow | Callable[..., Any]"
Exit: TypeAlias = tuple[str, object, EdgeKind]  # an edge that still lacks its target


@dataclass(frozen=True)
class _Step:
    name: str
    fields: dict[str, Any]
    branches: list[tuple[object, list[_Step]]] = field(default_factory=list)
    handlers: list[tuple[EdgeKind, list[_Step]]] = field(default_factory=list)


class Flow:
    """A chain of steps, with `StateGraph`'s arguments. One function serves wherever a flow is asked for."""

    def __init__(self, channels: object = None, **settings: Any) -> None:
        self._empty = StateGraph(channels, **settings)
        self._steps: list[_Step] = []

    def add_system(
        self,
        fn: object,
        *,
        name: str | None = None,
        retry: Retry | None = None,
        timeout: float | None = None,
        on_error: Part | None = None,
        on_timeout: Part | None = None,
    ) -> Self:
        """Run a function. A handler runs in its place when it fails, and rejoins the chain after it."""
        handlers: dict[EdgeKind, Part | None] = {"error": on_error, "timeout": on_timeout}
        given = [(kind, _steps_of(handler)) for kind, handler in handlers.items() if handler is not None]
        fields = {"fn": fn, "retry": retry, "timeout": timeout}
        return self._add(_Step(name or name_for(fn, "step"), fields, handlers=given))

    def add_conditional_branch(
        self, condition: object, then: Part | None, otherwise: Part | None = None, *, name: str | None = None
    ) -> Self:
        branches = [(True, then), (False, otherwise)]
        return self._control(
            name or name_for(condition, "decision"), branches, kind="decision", condition=condition
        )

    def add_switch(
        self,
        value: object,
        cases: Mapping[Any, Part],
        default: Part | None = None,
        *,
        name: str | None = None,
    ) -> Self:
        """Run the case that `value` names. With no `default`, a value that has no case fails the run."""
        branches = [*cases.items(), *([] if default is None else [(DEFAULT_ROUTE, default)])]
        return self._control(name or name_for(value, "switch"), branches, kind="switch", value=value)

    def add_parallel(self, flows: Iterable[Part], *, name: str | None = None) -> Self:
        return self._control(name or "parallel", [("branch", flow) for flow in flows], kind="parallel")

    def add_loop(
        self,
        body: Part,
        *,
        until: object = None,
        times: object = None,
        max_passes: int | None = None,
        name: str | None = None,
    ) -> Self:
        """Repeat `body`. `until` is tested before each pass."""
        if max_passes is None:
            max_passes = max(LoopNode().max_passes, times if isinstance(times, int) else 0)
        return self._control(
            name or "loop", [("body", body)], kind="loop", until=until, times=times, max_passes=max_passes
        )

    def add_wait(
        self,
        for_: str | float | None = None,
        *,
        until: object = None,
        signal: str | None = None,
        into: str | None = None,
        timeout: str | float | None = None,
        on_timeout: Part | None = None,
        name: str | None = None,
    ) -> Self:
        """Wait for a time or a signal. `on_timeout` runs if no signal comes, and rejoins the chain."""
        fields = {"for_": for_, "until": until, "signal": signal, "into": into, "timeout": timeout}
        late: list[tuple[EdgeKind, list[_Step]]] = (
            [] if on_timeout is None else [("timeout", _steps_of(on_timeout))]
        )
        return self._add(_Step(name or "wait", {"kind": "wait", **fields}, handlers=late))

    def _control(self, name: str, branches: Iterable[tuple[object, Part | None]], **fields: Any) -> Self:
        return self._add(_Step(name, fields, [(route, _steps_of(part)) for route, part in branches]))

    def _add(self, step: _Step) -> Self:
        self._steps.append(step)
        return self

    def to_graph(self) -> StateGraph:
        """The same graph as a `StateGraph`, to change or save."""
        wiring = _Wiring(StateGraph()._adopt(self._empty.model))
        wiring.connect(wiring.add_steps(self._steps, [(START, None, "plain")]), END)
        return wiring.graph

    @property
    def model(self) -> Graph:
        return self.to_graph().model

    def compile(self, checkpointer: Store | None = None, **options: Any) -> GraphRunner:
        """Check the flow and give its runner. The options are those of `StateGraph.compile`."""
        return self.to_graph().compile(checkpointer, **options)


def _steps_of(part: Part | None) -> list[_Step]:
    if isinstance(part, Flow):
        return list(part._steps)
    if part is not None and not callable(part):
        raise GraphError(f"{part!r} cannot be part of a Flow. Give a Flow or a function.")
    return [] if part is None else Flow().add_system(part)._steps


class _Wiring:
    """Adds steps to a graph, connecting each to the exits of the one before."""

    def __init__(self, graph: StateGraph) -> None:
        self.graph = graph
        self._names: dict[str, Iterator[str]] = {}  # kept, or a long chain would count from 1 at each step

    def add_steps(self, steps: list[_Step], exits: list[Exit]) -> list[Exit]:
        for step in steps:
            name = next(self._names.setdefault(step.name, free_names(step.name, self.graph._nodes)))
            self.graph.add_node(name, **step.fields)
            self.connect(exits, name)
            exits = [(name, None, "plain")]
            for route, branch in step.branches:
                self.connect(
                    self.add_steps(branch, [(name, "null" if route is None else route, "plain")]), END
                )
            for kind, handler in step.handlers:
                exits += self.add_steps(handler, [(name, None, kind)])
        return exits

    def connect(self, exits: list[Exit], target: str) -> None:
        for source, route, kind in exits:
            self.graph.add_edge(source, target, route=route, kind=kind)
