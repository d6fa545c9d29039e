"""Moves some nodes into a graph of their own, and puts a subgraph node that does the same in their place."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.digraph import postorder
from studio.graph.edits.base import changed, require_free, without
from studio.graph.edits.boundary import ENDING, Boundary, Exit, refusal
from studio.graph.edits.clipboard import part_of
from studio.graph.edits.nodes import Position, Remove
from studio.graph.edits.usage import agents_of, scoped_in, use_by, use_by_python
from studio.graph.fields import END, START
from studio.graph.kinds import FinishNode, MapNode, Node, SetNode, SubgraphNode
from studio.graph.model import Edge, Graph
from studio.graph.names import free_name
from studio.graph.python.source import with_found_jumps
from studio.graph.structure import Structure

_ROW = 120
_PILL_INSET = 64


class Extraction:
    """Works out the move, or raises `InputError` if the graph would then run differently.

    Finish nodes stay behind: within a subgraph, they would complete the thread before it had returned.
    """

    def __init__(self, graph: Graph, names: Collection[str]) -> None:
        chosen = [n for n, node in graph.nodes.items() if n in names and not isinstance(node, FinishNode)]
        if not chosen:
            raise InputError("Select the nodes for the subgraph first. Start, End and Finish stay here.")
        self._graph, self._boundary = graph, Boundary(graph, set(chosen))
        self.names = self._boundary.names
        self._use = use_by(graph, self.names)
        self._maps = [name for name in self._boundary.blocks_around if isinstance(graph.nodes[name], MapNode)]
        self._shares = self._shared()
        self._writes = {*self._use.writes} if self._use.is_whole else {*self._shares}
        self._check_errors()
        self._check_termination()
        self._check_order()

    def split(self, name: str, file: str, notes: Collection[str] = ()) -> tuple[Graph, Graph]:
        """The graph with the subgraph node `name`, and the graph for its `file` in the same folder.

        The notes about the nodes go along, and so do `notes`.
        """
        graph = self._graph
        require_free(graph.nodes.keys() - self.names.keys(), name, "node")
        routing = self._routing(name)
        moved = {key: n for key, n in graph.notes.items() if key in notes or n.node in self.names}
        own = {
            k: n if n.node in self.names else n.model_copy(update={"node": None}) for k, n in moved.items()
        }
        parent = changed(self._parent(name, file, routing), notes=without(graph.notes, moved))
        child = changed(self._child(routing), name=name, notes=own)
        self._check_blocks(parent, child, name)
        return parent, child

    def _shared(self) -> list[str]:
        graph, used = self._graph, self._use.names
        maps = list(self._boundary.structure.maps_around(self._boundary.top[0]))
        items = [name for each in maps for name in (each.as_, *each.locals)]
        if graph.state:
            known = dict.fromkeys([*graph.state, *items])
            return [name for name in known if name in used or not self._use.is_whole]
        for name in self.names:
            if not use_by_python(graph, [name]).is_whole:
                raise refusal(
                    f'The Python of "{name}" does not show which channels it uses. '
                    "Declare the graph's channels first."
                )
        scoped = scoped_in(graph.nodes[name] for name in self.names) - {*items}
        return [name for name in used if name not in scoped]

    def _check_errors(self) -> None:
        graph, boundary = self._graph, self._boundary
        for edge in graph.edges:
            crosses = (edge.source in self.names) != (edge.target in self.names)
            is_handler = crosses and edge.kind in ("error", "timeout") and edge.target in graph.nodes
            if is_handler and ("error" in (use := use_by(graph, [edge.target])).reads or not use.is_whole):
                raise refusal(f'"{edge.target}" reads the error of "{edge.source}". Select both or neither.')
            if edge.kind == "error" and edge.source in boundary.blocks_around and len(self.names) > 1:
                raise refusal(
                    f'"{edge.source}" handles their errors, and a subgraph that fails gives back nothing '
                    f'of what it wrote. Select "{edge.source}" too.'
                )

    def _check_termination(self) -> None:
        conditions = [self._graph.termination] if self._graph.termination else []
        for each in conditions:
            conditions += each.any or each.all or []
            watches_others = each.text_match is not None and each.channel not in (None, *self._writes)
            if not (each.any or each.all or watches_others):
                raise refusal("The graph's termination condition would no longer see each of their steps.")

    def _check_order(self) -> None:
        """Writes of parallel branches combine in order, and the subgraph's come as one."""
        graph, boundary = self._graph, self._boundary
        successors = {
            name: [target for target in targets if target not in self.names]
            for name, targets in boundary.structure.successors.items()
        }
        for source in dict.fromkeys(edge.source for edge in boundary.entering):
            targets = boundary.structure.successors[source]
            places = [place for place, target in enumerate(targets) if target in self.names]
            for between in (name for name in targets[places[0] : places[-1]] if name not in self.names):
                use = use_by(graph, postorder(successors, [between]))
                if self._writes and not (use.is_whole and self._writes.isdisjoint(use.writes)):
                    raise refusal(f'The branch of "{between}" writes between theirs. Select it too.')
        for name in self._writes & graph.state.keys():
            is_custom = not isinstance(graph.state[name].effective_reducer, str)
            if is_custom and (self._maps or self._has_siblings()):
                raise refusal(f'They write "{name}" beside other branches, and its reducer is Python.')

    def _has_siblings(self) -> bool:
        """Whether a branch that starts outside may run while these nodes do."""
        structure = self._boundary.structure
        for name, edges in structure.edges_from.items():
            ways = [(edge.kind, edge.route) for edge in edges if edge.target in self._graph.nodes]
            outside = any(edge.target not in self.names for edge in edges)
            forks = name not in self.names and outside and len(set(ways)) < len(ways)
            if forks and not self.names.keys().isdisjoint(postorder(structure.successors, [name])):
                return True
        return False

    def _routing(self, name: str) -> _Routing | None:
        if len(self._boundary.exits) < 2:
            return None
        routes: dict[Exit, str] = {}
        for each in self._boundary.exits:
            routes[each] = free_name("_".join(sorted(each)).lower() or "end", routes.values())
        stem = f"{name.lower()}_exit" if name.isidentifier() else "exit"
        taken = {*self._graph.state, *use_by(self._graph, self._graph.nodes).names}
        return _Routing(free_name(stem, taken), routes)

    def _parent(self, name: str, file: str, routing: _Routing | None) -> Graph:
        graph, exits = self._graph, self._boundary.exits
        node = SubgraphNode(graph=file, shares=self._shares)
        rest = Remove(self.names).apply(graph)
        if routing:
            channel = routing.channel
            start = {channel: repr(routing.routes[ENDING])} if ENDING in exits else {}
            node = node.model_copy(update={"inputs": start, "outputs": {channel: channel}, "router": channel})
            rest = changed(rest, state=graph.state and graph.state | {channel: Channel(type="string")})
            for each in self._maps[:1]:
                own = [*getattr(graph.nodes[each], "locals", ()), channel]
                rest = changed(
                    rest, nodes=rest.nodes | {each: rest.nodes[each].model_copy(update={"locals": own})}
                )
        nodes: dict[str, Node] = {}
        for key in graph.nodes:
            nodes |= {name: node} if key in self.names else {key: rest.nodes[key]}
        moved = () if self._use.may_ask_others else agents_of(graph, self.names)
        used = {*moved} - agents_of(rest, rest.nodes).keys()
        corners = [graph.layout[each] for each in self._boundary.entries if each in graph.layout]
        at = {name: (round(sum(x for x, _ in corners) / len(corners), -1), corners[0][1])} if corners else {}
        groups = {
            group: [*rest.groups[group], name] if self.names.keys() <= {*graph.groups[group]} else members
            for group, members in rest.groups.items()
        }
        return changed(
            rest,
            nodes=nodes,
            edges=self._outer_edges(name, routing),
            agents=without(graph.agents, used),
            groups=groups,
            layout=rest.layout | at,
        )

    def _outer_edges(self, name: str, routing: _Routing | None) -> list[Edge]:
        onward: list[Edge] = []
        for way in (way for ways in self._boundary.ways.values() for way in ways if way.exit is not None):
            route = routing.routes[way.exit or ENDING] if routing else None
            targets = [edge.target for edge in way.edges if edge.target in (way.exit or {END})]
            for target in targets or ([END] if routing else []):
                onward.append(Edge(source=name, target=target, route=route))
        edges: list[Edge] = []
        for edge in self._graph.edges:
            if edge.source in self.names:
                edges, onward = edges + onward, []
            else:
                edges.append(edge.model_copy(update={"target": name}) if edge.target in self.names else edge)
        return list(dict.fromkeys(edges + onward))

    def _child(self, routing: _Routing | None) -> Graph:
        graph, boundary = self._graph, self._boundary
        part = part_of(graph, self.names)
        state = {
            name: graph.state.get(name, Channel()).model_copy(update={"required": False})
            for name in (self._shares if graph.state else ())
        }
        nodes, markers = dict(part.nodes), {}
        if routing:
            state |= {routing.channel: Channel(type="string")} if graph.state else {}
            for each in filter(None, boundary.exits):
                markers[each] = free_name(f"to_{routing.routes[each]}", nodes)
                nodes[markers[each]] = SetNode(values={routing.channel: repr(routing.routes[each])})
        edges = [Edge(source=START, target=entry) for entry in boundary.entries]
        exit_of = {edge: way.exit for ways in boundary.ways.values() for way in ways for edge in way.edges}
        for edge in (edge for edge in graph.edges if edge.source in self.names):
            outside = edge.target not in self.names and edge.target != END
            target = markers.get(exit_of.get(edge) or ENDING, END) if outside else edge.target
            edges.append(edge.model_copy(update={"target": target}))
        edges += [Edge(source=marker, target=END) for marker in markers.values()]
        return changed(
            part,
            state=state,
            nodes=nodes,
            edges=list(dict.fromkeys(edges)),
            groups={group: names for group, names in part.groups.items() if len(names) < len(part.nodes)},
            layout=self._layout(part, markers),
            max_iterations=graph.max_iterations,
        )

    def _layout(self, part: Graph, markers: dict[Exit, str]) -> dict[str, Position]:
        """The nodes keep their places, and each exit's node takes that of the node that it stands for."""
        targets = {marker: min(each) for each, marker in markers.items()}
        known = self._graph.layout
        if len(part.layout) < len(part.nodes) or len({*targets.values()} & known.keys()) < len(targets):
            return {}
        layout = part.layout | {marker: known[target] for marker, target in targets.items()}
        left = part.layout[self._boundary.entries[0]][0] + _PILL_INSET
        heights = [y for _, y in layout.values()]
        if min(heights) < min(y for _, y in part.layout.values()):  # An exit goes back, past the start.
            return {}
        return {START: (left, min(heights) - _ROW), **layout, END: (left, max(heights) + _ROW)}

    def _check_blocks(self, parent: Graph, child: Graph, name: str) -> None:
        """Which block a node is inside follows from the edges, and must come out as it was."""
        was = self._boundary.structure.owner
        now = without(Structure(with_found_jumps(parent)).owner, [name])
        outer = was[self._boundary.top[0]]
        within = Structure(with_found_jumps(child)).owner
        for node, owner in (now | {each: within[each] or outer for each in self.names}).items():
            if owner != was[node]:
                raise refusal(f'"{node}" would change sides of the block of "{owner or was[node]}".')


@dataclass(frozen=True)
class _Routing:
    """For nodes with several exits: the subgraph writes the route that it took to a channel."""

    channel: str
    routes: dict[Exit, str]
