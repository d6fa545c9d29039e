"""Edits that add, change, remove and move nodes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from studio.errors import GraphError, InputError
from studio.graph.edits.base import changed, existing, require_free, shadowed, updated, without
from studio.graph.edits.notes import notes_following
from studio.graph.fields import RESERVED, Json
from studio.graph.files.from_data import make, node_from_data, why_broken
from studio.graph.kinds import KINDS, BrokenNode, MapNode, Node
from studio.graph.limits import MAX_FILE_NODES
from studio.graph.mentions import channels_used, rename_in_node
from studio.graph.model import Edge, Graph
from studio.graph.structure import Structure

Position = tuple[float, float]


def _readable(node: Node) -> Node:
    if isinstance(node, BrokenNode):
        raise GraphError(why_broken(node))
    return node


def _positions(graph: Graph, positions: Mapping[str, Position]) -> dict[str, Position]:
    known = {name: at for name, at in positions.items() if name in graph.nodes or name in RESERVED}
    return {name: (round(x), round(y)) for name, (x, y) in make(Graph, {"layout": known}).layout.items()}


@dataclass(frozen=True)
class AddNode:
    name: str
    kind: str
    fields: Mapping[str, Json] = field(default_factory=dict)
    at: Position | None = None

    def apply(self, graph: Graph) -> Graph:
        require_free(graph.nodes, self.name, "node")
        if len(graph.nodes) >= MAX_FILE_NODES:
            raise InputError(f"A graph holds at most {MAX_FILE_NODES:,} nodes. Split it into subgraphs.")
        node = _readable(node_from_data(updated(None, {**self.fields, "kind": self.kind}, graph), graph.file))
        graph = changed(graph, nodes={**graph.nodes, self.name: node})
        return graph if self.at is None else MoveNodes({self.name: self.at}).apply(graph)


@dataclass(frozen=True)
class UpdateNode:
    """Changes a node's settings. A new kind keeps those it shares, and a broken node may stay broken."""

    name: str
    fields: Mapping[str, Json]

    def apply(self, graph: Graph) -> Graph:
        old = existing(graph.nodes, self.name, "node")
        data = updated(old, self.fields, graph)
        if (kind := str(data.get("kind"))) != old.kind and kind in KINDS and not isinstance(old, BrokenNode):
            kept = {info.alias or name for name, info in KINDS[kind].model_fields.items()} | {*self.fields}
            data = {key: value for key, value in data.items() if key in kept}
        node = node_from_data(data, graph.file)
        if not isinstance(old, BrokenNode):
            _readable(node)
        if repr(node) == repr(old):
            return graph
        graph = changed(graph, nodes={**graph.nodes, self.name: node})
        if isinstance(old, MapNode) and isinstance(node, MapNode) and node.as_ != old.as_:
            return self._rename_item(graph, old.as_, node.as_)
        return graph

    def _rename_item(self, graph: Graph, old: str, new: str) -> Graph:
        body = Structure(graph).inside[self.name] - shadowed(graph, old)
        used = {name for member in body for name in channels_used(graph.nodes[member])}
        if {old, new} <= used:
            raise InputError(f'The map\'s body uses "{new}" for something else. Choose another name.')
        return changed(graph, nodes=graph.nodes | {n: rename_in_node(graph.nodes[n], old, new) for n in body})


@dataclass(frozen=True)
class Remove:
    """Removes edges, and nodes with all that refers to them."""

    nodes: Collection[str] = ()
    edges: Collection[Edge] = ()

    def apply(self, graph: Graph) -> Graph:
        gone = set(self.nodes) & graph.nodes.keys()
        cut, sources = set(self.edges), {edge.source for edge in self.edges}
        groups = {name: [n for n in members if n not in gone] for name, members in graph.groups.items()}
        return changed(
            graph,
            nodes=without(graph.nodes, gone),
            edges=[
                edge
                for edge in graph.edges
                if not (
                    edge.source in gone or edge.target in gone or (edge.source in sources and edge in cut)
                )
            ],
            layout=without(graph.layout, gone),
            notes=notes_following(graph, dict.fromkeys(gone)),
            groups={name: members for name, members in groups.items() if members or not graph.groups[name]},
            interrupt_before=[name for name in graph.interrupt_before if name not in gone],
            interrupt_after=[name for name in graph.interrupt_after if name not in gone],
        )


@dataclass(frozen=True)
class MoveNodes:
    positions: Mapping[str, Position]

    def apply(self, graph: Graph) -> Graph:
        return changed(graph, layout=graph.layout | _positions(graph, self.positions))


@dataclass(frozen=True)
class SetLayout:
    positions: Mapping[str, Position]

    def apply(self, graph: Graph) -> Graph:
        positions = _positions(graph, self.positions)
        in_order = {name: positions[name] for name in graph.layout if name in positions}
        return changed(graph, layout=in_order | positions)
