"""How branches enter and leave some nodes, and whether one subgraph node can stand in for them.

A subgraph is entered in one way, and is left once, when all of its branches have ended.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from studio.errors import ExpressionError, InputError
from studio.graph.digraph import dominators, postorder, strong_components
from studio.graph.edits.fitting import quoted
from studio.graph.expressions.value_types import type_of_expression
from studio.graph.fields import END
from studio.graph.kinds import DEFAULT_ROUTE, ApprovalNode, ControlNode, SwitchNode, WorkNode
from studio.graph.model import Edge, Graph
from studio.graph.python.source import literal_jumps, with_found_jumps
from studio.graph.structure import Structure, is_route

Exit = frozenset[str]
"""The outside nodes that a branch goes on to. With none, it just ends."""
ENDING: Exit = frozenset()


def refusal(reason: str) -> InputError:
    return InputError(f"These nodes would not work the same as a subgraph. {reason}")


@dataclass(frozen=True)
class Way:
    """The edges that a node follows together."""

    edges: list[Edge]
    inner: list[str]
    exit: Exit | None


class Boundary:
    """Raises `InputError`, with the reason, for nodes that cannot be a subgraph."""

    def __init__(self, graph: Graph, names: Collection[str]) -> None:
        self.graph, self.names = graph, dict.fromkeys(name for name in graph.nodes if name in names)
        self.structure = Structure(with_found_jumps(graph))
        self._check_jumps()
        self.top = self._outermost()
        self.entering = [e for e in graph.edges if e.source not in self.names and e.target in self.names]
        self.entries = self._entries()
        self.ways = {name: list(self._ways(name)) for name in self.top}
        self.exits = list(
            dict.fromkeys(way.exit for ways in self.ways.values() for way in ways if way.exit is not None)
        )
        self._check_forks()

    @property
    def blocks_around(self) -> list[str]:
        """The control nodes whose blocks hold the nodes, innermost first."""
        blocks = [self.top[0]]
        while (owner := self.structure.owner[blocks[-1]]) is not None:
            blocks.append(owner)
        return blocks[1:]

    def _check_jumps(self) -> None:
        declared = ((edge.source, edge.target) for edge in self.graph.edges if edge.kind == "jump")
        for source, target in (*literal_jumps(self.graph), *declared):
            if target != END and (source in self.names) != (target in self.names):
                advice = "Select both or neither." if target in self.graph.nodes else "Leave it out."
                raise refusal(f'The Python of "{source}" jumps to "{target}". {advice}')

    def _outermost(self) -> list[str]:
        """The nodes that are in no selected block. A block goes in whole, or not at all."""
        owner, leaving = self.structure.owner, self.structure.edges_from
        top = [name for name in self.names if owner[name] not in self.names]
        for name in self.names:
            inside = self.structure.inside.get(name, frozenset())
            routes = [edge for edge in leaving[name] if is_route(edge) and name in self.structure.returning]
            breaks = {edge.target for edge in (*routes, *(e for n in inside for e in leaving[n]))}
            if outside := sorted((inside | breaks) - self.names.keys() - {END}):
                raise refusal(f'The branches of "{name}" lead to {quoted(outside)}, outside the subgraph.')
        for name in top:
            if owner[name] != owner[top[0]]:
                block = owner[name] or owner[top[0]]
                raise refusal(f'Only some of them are inside "{block}". Select those alone, or all of it.')
        return top

    def _entries(self) -> list[str]:
        by_way: dict[object, dict[str, None]] = {}
        for edge in self.entering:
            by_way.setdefault((edge.source, edge.kind, edge.route), {})[edge.target] = None
        if not by_way:
            led_to = {target for name in self.names for target in self.structure.successors[name]}
            return [name for name in self.top if name not in led_to] or self.top[:1]
        first, *others = by_way.values()
        if any(targets != first for targets in others):
            places = quoted(dict.fromkeys(edge.target for edge in self.entering))
            raise refusal(f"Edges come in at {places}, and a subgraph always starts in one place.")
        return list(first)

    def _ways(self, name: str) -> Iterator[Way]:
        node, edges = self.graph.nodes[name], self.structure.edges_from[name]
        plain = [edge for edge in edges if edge.kind == "plain" and edge.route is None]
        routed: dict[str | None, list[Edge]] = {}
        for edge in filter(is_route, edges):
            routed.setdefault(edge.route, []).append(edge)
        if name in self.structure.returning:
            members = (name, *self.structure.inside[name])
            breaks = [
                edge
                for member in members
                for edge in self.structure.edges_from[member]
                if edge.target in self.names and edge.target not in members and edge not in plain
            ]
            groups = [plain, *([edge] for edge in breaks)]
        elif isinstance(node, ApprovalNode):
            own = routed.pop(node.choices[0], []) + plain
            groups = [own or routed.get(DEFAULT_ROUTE, []), *routed.values()]
        elif isinstance(node, ControlNode) and (routes := node.routes()):
            groups = [routed.get(route) or routed.get(DEFAULT_ROUTE, []) for route in routes]
        else:
            groups = [[e for e in edges if e in own or e in plain] for own in routed.values()] or [plain]
        groups += filter(None, ([e for e in edges if e.kind == kind] for kind in ("error", "timeout")))
        groups += [[edge] for edge in edges if edge.kind == "jump"]
        for group in groups:
            inner = [edge.target for edge in group if edge.target in self.names]
            outer = frozenset(edge.target for edge in group if edge.target not in self.names) - {END}
            yield Way(group, inner, outer or (None if inner else ENDING))

    def _check_forks(self) -> None:
        """Parallel branches must meet again, or all leave by one exit, since they return as one."""
        onward: dict[object, list[object]] = {None: [*self.entries], "": [], **{x: [""] for x in self.exits}}
        forks: list[object] = [None] if len(self.entries) > 1 else []
        for name, ways in self.ways.items():
            onward[name] = [(name, number) for number in range(len(ways))]
            forks += [name] if self._picks_several(name) else []
            for number, way in enumerate(ways):
                onward[name, number] = [*way.inner, *([] if way.exit is None else [way.exit])]
                forks += [(name, number)] if len(onward[name, number]) > 1 else []
        if forks:
            self._check_cycles()
        if len(self.exits) < 2:
            return
        for name in self.names.keys() - self.top:  # reached only through its block
            onward[name] = []
        backward: dict[object, list[object]] = {place: [] for place in onward}
        for place, targets in onward.items():
            for target in targets:
                backward[target].append(place)
        meeting = dominators(backward, "")
        for fork in forks:
            if meeting.get(fork) == "":
                ends = (each for each in postorder(onward, [fork]) if isinstance(each, frozenset))
                places = quoted(dict.fromkeys(name for end in ends for name in sorted(end or {END})))
                raise refusal(
                    f"Parallel branches among them go on to {places}, and a subgraph's branches return "
                    "as one. Select up to where they meet."
                )

    def _check_cycles(self) -> None:
        """A join waits by the cycles that it is in, so those among the nodes must be the graph's own."""
        successors, known = self.structure.successors, {members for _, members in self.structure.cycles}
        for members in strong_components(successors, list(self.names)):
            if (len(members) > 1 or members[0] in successors[members[0]]) and frozenset(members) not in known:
                raise refusal(
                    f'The cycle through "{members[0]}" has parallel branches and goes on outside. '
                    "Select all of it."
                )

    def _picks_several(self, name: str) -> bool:
        node = self.graph.nodes[name]
        value = node.value if isinstance(node, SwitchNode) else isinstance(node, WorkNode) and node.router
        try:
            return type_of_expression(value, self.graph.state) == "list"
        except ExpressionError:
            return False
