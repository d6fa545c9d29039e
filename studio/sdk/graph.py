"""`StateGraph`: a graph built, or loaded and changed, in Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from studio.engine.command import Command
from studio.engine.plan import evaluator
from studio.engine.porting import refuse_parameters
from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.agent import Agent
from studio.graph.checks.validation import validate
from studio.graph.edits import Remove
from studio.graph.fields import END, FINISH, RESERVED, START, as_name
from studio.graph.files.from_data import make
from studio.graph.files.graph_file import make_node, read_graph, write_graph
from studio.graph.kinds import Node, SubgraphNode, WorkNode
from studio.graph.model import Edge, EdgeKind, Graph, Note
from studio.graph.names import free_names
from studio.graph.python.annotations import signature_of, type_of
from studio.graph.python.classes import require_plain
from studio.graph.python.source import UNIMPORTABLE
from studio.graph.termination import Termination
from studio.graph.triggers import Trigger
from studio.sdk.runner import GraphRunner
from studio.sdk.schema import channels_of
from studio.sdk.store import Store

_MAX_PATHS = 100_000
_UNMAPPED = (
    "runs on a state of its own, and shares no channel with this graph. "
    'Map them with inputs={"its_channel": "expression"} and outputs={"our_channel": "its_channel"}, '
    'or name those that both have with shares=["channel"].'
)


class StateGraph:
    """A graph of nodes over a state. `channels` is a dict of `Channel`, or a class with a field for each.

    With none, the state is open: any key, replaced. The keywords are those of a graph file, and `folder`
    is where references such as `"steps.py:grade"` are found from. With `typed`, Python code reads each value
    in the type that the class declares.
    """

    def __init__(
        self,
        channels: object = None,
        *,
        typed: bool = False,
        name: str | None = None,
        description: str | None = None,
        output: str | None = None,
        agents: Mapping[str, Agent] | None = None,
        triggers: Mapping[str, Trigger] | None = None,
        interrupt_before: Sequence[str] | None = None,
        interrupt_after: Sequence[str] | None = None,
        termination: Termination | None = None,
        max_iterations: int | None = None,
        budget: float | None = None,
        notify: Sequence[Mapping[str, Any]] | None = None,
        groups: Mapping[str, Sequence[str]] | None = None,
        layout: Mapping[str, Sequence[float]] | None = None,
        folder: str | os.PathLike[str] | None = None,
    ) -> None:
        given = {
            "state": channels_of(channels, typed),
            "typed": f"{UNIMPORTABLE}:{getattr(channels, '__name__', '')}" if typed else None,
            "name": name,
            "description": description,
            "output": output,
            "agents": agents,
            "triggers": triggers,
            "interrupt_before": interrupt_before,
            "interrupt_after": interrupt_after,
            "termination": termination,
            "max_iterations": max_iterations,
            "budget": budget,
            "notify": notify,
            "groups": groups,
            "layout": layout,
            "file": None if folder is None else Path(folder).absolute() / "graph",
        }
        self._adopt(make(Graph, {key: value for key, value in given.items() if value is not None}))

    def _adopt(self, model: Graph) -> Self:
        self._settings = model
        self._nodes: dict[str, Node] = dict(model.nodes)
        self._edges: list[Edge] = list(model.edges)
        self._routers: dict[str, object] = {}  # of nodes that are still to be added
        return self

    @property
    def model(self) -> Graph:
        """The graph as it stands, as a value. It is not a stable interface."""
        edges, sources = list(self._edges), {edge.source for edge in self._edges} if self._routers else ()
        # A router whose node was never added is given an edge, which the checks report as dangling.
        edges += [Edge(source=name, target=END) for name in self._routers if name not in sources]
        return self._settings.model_copy(update={"nodes": dict(self._nodes), "edges": edges})

    def add_node(self, name: str, fn: object = None, *, kind: str | None = None, **fields: Any) -> Self:
        """Add a function, another graph, or a node of any `kind` with the fields that it has in a file."""
        if fn is None and kind is None and callable(name):
            name, fn = getattr(name, "__name__", ""), name
        if not isinstance(name, str) or not name or name in RESERVED:
            raise GraphError(f"{name!r} cannot be a node's name. Use any text but START, END and FINISH.")
        if name in self._nodes:
            raise GraphError(Problem("There is already a node of this name. Choose another.", node=name))
        try:
            refuse_parameters(fn)
            node = _node_of(fn, kind, fields)
        except GraphError as error:
            raise GraphError([replace(found, node=name) for found in error.problems]) from None
        if name in self._routers and not _takes_a_router(node):
            raise GraphError(Problem("Add this node before its conditional edges.", node=name))
        if (
            kind is None
            and isinstance(node, SubgraphNode)
            and fields.keys().isdisjoint({"inputs", "outputs", "shares"})
        ):
            warnings.warn(f'The subgraph "{name}" {_UNMAPPED}', stacklevel=2)
        self._nodes[name] = node
        if name in self._routers:
            self._set_router(name, self._routers.pop(name))
        return self

    def add_edge(self, source: str, target: str, *, route: object = None, kind: EdgeKind = "plain") -> Self:
        fields = {"from": _place(source), "to": _place(target), "route": route, "kind": kind}
        self._edges.append(make(Edge, fields))
        return self

    def add_note(
        self,
        name: str,
        text: str,
        *,
        node: str | None = None,
        at: Sequence[float] | None = None,
        width: float | None = None,
    ) -> Self:
        """Add text for the canvas and the diagrams: at a position, beside a node, or else above the graph."""
        if not isinstance(name, str) or not name:
            raise GraphError(f"{name!r} cannot be a note's name. Use any text.")
        if name in self._settings.notes:
            raise GraphError(f'There is already a note "{name}". Choose another name.')
        given = {"text": text, "node": node, "at": at, "width": width}
        note = make(Note, {key: value for key, value in given.items() if value is not None})
        self._settings = self._settings.model_copy(update={"notes": self._settings.notes | {name: note}})
        return self

    def add_conditional_edges(
        self,
        source: str,
        router: object,
        mapping: Mapping[Any, str | Sequence[str]] | Sequence[str] | None = None,
    ) -> Self:
        """After `source`, `router(state)` picks one key of `mapping`, or a list of them.

        With no mapping it gives names of nodes: those in its `Literal` return type, or else any, as a jump.
        """
        if callable(mapping):
            raise GraphError("add_conditional_edges takes the router before the mapping.")
        refuse_parameters(router, is_router=True)
        source = _place(source)
        routes = mapping if mapping is not None else _literal_results(router)
        node = self._nodes.get(source)
        if source == START or source in self._routers or (node and not _takes_a_router(node)):
            # It cannot have a router, or another one, so the choice is made by a node of its own.
            before, source = source, next(free_names(name_for(router, "route"), self._nodes))
            self.add_edge(before, source)
            self.add_node(
                source, **({"kind": "set"} if routes is None else {"kind": "switch", "value": router})
            )
        if source not in self._nodes or isinstance(self._nodes[source], WorkNode):
            self._set_router(source, router if routes is not None else _jumping(router))
        for route, targets in (
            routes.items() if isinstance(routes, Mapping) else ((n, n) for n in routes or ())
        ):
            for target in (
                [targets] if isinstance(targets, str) or not isinstance(targets, Iterable) else targets
            ):
                self.add_edge(source, target, route="null" if route is None else as_name(route))
        return self

    def _set_router(self, name: str, router: object) -> None:
        if name not in self._nodes:
            self._routers[name] = router
            return
        node = self._nodes[name]
        fields = {field: getattr(node, field) for field in node.model_fields_set - {"kind"}}
        self._nodes[name] = make_node(node.kind, **(fields | {"router": router}))

    def remove_node(self, name: str) -> Self:
        """Remove the node, with its edges and wherever else it is named."""
        self._require(name, self._nodes)
        self._settings = Remove([name]).apply(self._settings.model_copy(update={"nodes": self._nodes}))
        del self._nodes[name]
        self._edges = [edge for edge in self._edges if name not in (edge.source, edge.target)]
        return self

    def remove_edge(
        self, source: str, target: str, *, route: object = None, kind: EdgeKind | None = None
    ) -> Self:
        """Remove the edges between two nodes: all of them, or those of one route or kind."""
        source, target = _place(source), _place(target)
        kept = [
            edge
            for edge in self._edges
            if not (
                (edge.source, edge.target) == (source, target)
                and as_name(route) in (None, edge.route)
                and kind in (None, edge.kind)
            )
        ]
        if len(kept) == len(self._edges):
            raise GraphError(f'There is no such edge from "{source}" to "{target}".')
        self._edges = kept
        return self

    def _require(self, name: str, known: Iterable[str]) -> None:
        if name not in known:
            raise GraphError(f'There is no node "{name}".{did_you_mean(str(name), self._nodes)}')

    def edges_from(self, name: str) -> list[Edge]:
        """The edges that leave a node. Each has `.source`, `.target`, `.route` and `.kind`."""
        self._require(name, {*self._nodes, *RESERVED})
        return [edge for edge in self._edges if edge.source == name]

    def edges_to(self, name: str) -> list[Edge]:
        self._require(name, {*self._nodes, *RESERVED})
        return [edge for edge in self._edges if edge.target == name]

    def paths(self) -> list[list[str]]:
        """Every way along the edges from START to END that passes no node twice."""
        onward: dict[str, dict[str, None]] = {}
        for edge in self._edges:
            onward.setdefault(edge.source, {})[END if edge.target == FINISH else edge.target] = None
        found: list[list[str]] = []
        trail = {START: iter(onward.get(START, ()))}
        for _ in range(_MAX_PATHS * 100):
            if not trail or len(found) > _MAX_PATHS:
                break
            name = next(next(reversed(trail.values())), None)
            if name is None:
                trail.popitem()
            elif name == END:
                found.append([*trail, END])
            elif name not in trail:
                trail[name] = iter(onward.get(name, (END,)))
        if trail:
            raise GraphError("The graph has too many paths to list.")
        return found

    def validate(self) -> list[Problem]:
        """All problems, errors first. Only errors prevent a run."""
        return validate(self.model)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a graph file. Its functions must be importable by name."""
        require_plain(self.model, "saved")
        write_graph(self.model, Path(path))
        return Path(path)

    def compile(
        self,
        checkpointer: Store | None = None,
        *,
        interrupt_before: Sequence[str] | None = None,
        interrupt_after: Sequence[str] | None = None,
        agents: Mapping[str, Agent] | None = None,
        termination: Termination | None = None,
        output_channel: str | None = None,
    ) -> GraphRunner:
        """Check the graph and give its runner. Interrupts add to the graph's own; the rest replace them."""
        given = {
            "interrupt_before": [interrupt_before] if isinstance(interrupt_before, str) else interrupt_before,
            "interrupt_after": [interrupt_after] if isinstance(interrupt_after, str) else interrupt_after,
            "agents": agents,
            "termination": termination,
            "output": output_channel,
        }
        return GraphRunner(
            self.model, checkpointer, make(Graph, {k: v for k, v in given.items() if v is not None})
        )


def load(path: str | os.PathLike[str]) -> StateGraph:
    """Read a graph file. None of its code runs until the graph does."""
    return StateGraph()._adopt(read_graph(Path(path)))


def name_for(function: object, otherwise: str) -> str:
    """What to call the node of a function, or of a reference to one."""
    is_reference = isinstance(function, str) and ".py:" in function
    name = str(function).rpartition(":")[2] if is_reference else getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _place(name: object) -> str:
    """An end of an edge, by its name in the graph."""
    if not isinstance(place := as_name(name), str):
        advice = "Add an edge for each: a join waits for them all." if isinstance(name, list | tuple) else ""
        raise GraphError(
            f"An edge joins two nodes by their names, and {name!r:.80} is not one. {advice}".strip()
        )
    return {"__start__": START, "__end__": END}.get(place, place)


def _takes_a_router(node: Node) -> bool:
    return isinstance(node, WorkNode) and node.router is None


def _node_of(fn: object, kind: str | None, fields: dict[str, Any]) -> Node:
    if "graph" in fields:
        fields = {**fields, "graph": _as_subgraph(fields["graph"])}
    if kind != "subgraph" and (callable(fn) or isinstance(fn, str)):
        fields = {**fields, "call": fn}
    elif fn is not None:
        graph = _as_subgraph(fn)
        if kind != "subgraph" and not isinstance(graph, Graph):
            raise GraphError(f"Give a function or a graph, not a value of the type {type(fn).__name__}.")
        kind, fields = kind or "subgraph", {**fields, "graph": graph}
    return make_node(kind or "function", **fields)


def _as_subgraph(graph: object) -> object:
    if isinstance(graph, GraphRunner):
        return graph._bundle.nested()
    model = getattr(graph, "model", graph)
    return os.fspath(model) if isinstance(model, os.PathLike) else model


def _literal_results(router: Any) -> list[str] | None:
    with suppress(NameError, AttributeError, TypeError, ValueError):
        result = type_of(signature_of(router).return_annotation, router)
        result = get_args(result)[0] if get_origin(result) is Annotated else result
        if get_origin(result) is Literal:
            return list(get_args(result))
    return None


def _jumping(router: Any) -> Callable[[Mapping[str, Any]], Command]:
    if not callable(router):
        raise GraphError("add_conditional_edges needs a mapping from the expression's values to nodes.")
    pick = evaluator(router, Path())
    return lambda state: Command(goto=pick(state))
