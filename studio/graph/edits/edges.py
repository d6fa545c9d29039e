"""Edits that connect nodes, and the reasons why some cannot be."""

from __future__ import annotations

from dataclasses import dataclass

from studio.errors import InputError, NotFound
from studio.graph.checks.flow import edge_problem
from studio.graph.edits.base import changed, existing
from studio.graph.fields import END, START
from studio.graph.kinds import ApprovalNode, FinishNode
from studio.graph.model import Edge, Graph


def why_not_connect(graph: Graph, edge: Edge, replacing: Edge | None = None) -> str | None:
    """Why the graph cannot have this edge, or `None` if it can."""
    if (edge.source, edge.target) == (START, END):
        return "Put a node between START and END."
    if edge != replacing and any(other == edge for other in graph.edges if other.source == edge.source):
        return "These two are connected that way already."
    problem = edge_problem(graph, edge)
    return problem.message if problem else None


def _index(graph: Graph, edge: Edge) -> int:
    for index, other in enumerate(graph.edges):
        if other.source == edge.source and other == edge:
            return index
    raise NotFound(f'There is no such edge from "{edge.source}" to "{edge.target}" any more.')


def _connect(graph: Graph, edge: Edge, index: int, replacing: Edge | None = None) -> Graph:
    if reason := why_not_connect(graph, edge, replacing):
        raise InputError(reason)
    return changed(graph, edges=[*graph.edges[:index], edge, *graph.edges[index + bool(replacing) :]])


@dataclass(frozen=True)
class Connect:
    edge: Edge

    def apply(self, graph: Graph) -> Graph:
        return _connect(graph, self.edge, len(graph.edges))


@dataclass(frozen=True)
class Reconnect:
    """Replaces an edge at the same index, since the order of edges is the order of branches."""

    old: Edge
    new: Edge

    def apply(self, graph: Graph) -> Graph:
        return _connect(graph, self.new, _index(graph, self.old), self.old)


@dataclass(frozen=True)
class InsertOnEdge:
    """Splits an edge in two at a node. A node that picks between routes continues by its first."""

    name: str
    edge: Edge

    def apply(self, graph: Graph) -> Graph:
        node, index = existing(graph.nodes, self.name, "node"), _index(graph, self.edge)
        if self.name in (self.edge.source, self.edge.target):
            raise InputError("A node cannot be put on one of its own edges.")
        graph = _connect(graph, self.edge.model_copy(update={"target": self.name}), index, self.edge)
        route = {"decision": "true", "switch": "default"}.get(node.kind)
        if isinstance(node, ApprovalNode):
            route = node.choices[0]
        onward = Edge(source=self.name, target=self.edge.target, route=route)
        if isinstance(node, FinishNode) or why_not_connect(graph, onward):
            return graph
        return _connect(graph, onward, index + 1)
