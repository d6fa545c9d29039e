"""The shape of a graph: what lies inside a control node, where branches join, and what forms a cycle.

Every edge counts here, whatever its kind. Dangling edges are ignored, so a half-finished graph has a
structure too. Nothing recurses, so nesting has no small limit.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from studio.graph.digraph import dominators, postorder, strong_components
from studio.graph.fields import START
from studio.graph.kinds import KINDS, ControlNode, LoopNode, MapNode, ParallelNode
from studio.graph.model import Edge, Graph

_CONTROL = frozenset(kind for kind in KINDS.values() if issubclass(kind, ControlNode))


def is_route(edge: Edge) -> bool:
    return edge.kind == "plain" and edge.route is not None


class Structure:
    def __init__(self, graph: Graph) -> None:
        self._nodes = graph.nodes
        self.edges_from: dict[str, list[Edge]] = {name: [] for name in (START, *graph.nodes)}
        self.successors: dict[str, list[str]] = {name: [] for name in self.edges_from}
        for edge in graph.edges:
            if edge.source in self.edges_from:
                self.edges_from[edge.source].append(edge)
                if edge.target in graph.nodes:
                    self.successors[edge.source].append(edge.target)
        self._leads: dict[str, dict[str, bool]] = {}

    @cached_property
    def reachable(self) -> frozenset[str]:
        """The nodes to which some path leads from START."""
        return frozenset(postorder(self.successors, [START])) - {START}

    @cached_property
    def returning(self) -> frozenset[str]:
        """The control nodes whose branches return to them. The others just route."""
        return frozenset(
            name for name, node in self._nodes.items() if type(node) in _CONTROL and self._returns(name)
        )

    def _returns(self, name: str) -> bool:
        node = self._nodes[name]
        return isinstance(node, LoopNode | MapNode) or any(
            (edge.kind == "plain" and edge.route is None)
            # A parallel node cannot fail by itself, so its error edge can only be meant for its branches.
            or (edge.kind == "error" and isinstance(node, ParallelNode))
            for edge in self.edges_from[name]
        )

    @cached_property
    def owner(self) -> dict[str, str | None]:
        """For each node, the innermost control node that it is inside."""
        owner: dict[str, str | None] = dict.fromkeys(self._nodes)
        if not self.returning:
            return owner
        # A gate stands between a control node and its routes: a node is inside if the gate dominates it.
        flow: dict[object, list[object]] = {}
        for name, edges in self.edges_from.items():
            alive = name == START or name in self.reachable
            edges = [
                e for e in edges if e.target in self._nodes and (alive or e.target not in self.reachable)
            ]
            if name in self.returning:
                flow[name] = [(name,), *(edge.target for edge in edges if not is_route(edge))]
                flow[name,] = [edge.target for edge in edges if is_route(edge)]
            else:
                flow[name] = [edge.target for edge in edges]
        flow[None] = [START, *self._jump_entries()]
        within: dict[object, str | None] = {None: None}
        for place, dominator in dominators(flow, None).items():
            within[place] = place[0] if isinstance(place, tuple) else within[dominator]
        return {name: within[name] for name in self._nodes}

    def maps_around(self, name: str) -> Iterator[MapNode]:
        """The map nodes whose body holds a node, innermost first."""
        while (owner := self.owner.get(name)) is not None:
            if isinstance(node := self._nodes[owner], MapNode):
                yield node
            name = owner

    def _jump_entries(self) -> list[str]:
        """The likely entry node of each part of the graph that only an undeclared jump can reach."""
        apart = {name: self.successors[name] for name in self._nodes if name not in self.reachable}
        entries: list[str] = []
        entered: set[str] = set()
        for component in strong_components(apart, list(apart)):
            if entered.isdisjoint(component):
                entries.append(min(component, key=self._position.__getitem__))
            entered.update(target for name in component for target in apart[name])
        return entries

    @cached_property
    def inside(self) -> dict[str, frozenset[str]]:
        """For each returning control node, all the nodes inside it at any depth."""
        members: dict[str, list[str]] = {name: [] for name in self.returning}
        for name, control in self.owner.items():
            while control is not None:
                members[control].append(name)
                control = self.owner[control]
        return {control: frozenset(names) for control, names in members.items()}

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        sources: dict[str, set[str]] = {name: set() for name in self._nodes}
        for name, targets in self.successors.items():
            for target in targets:
                sources[target].add(name)
        return sources

    @cached_property
    def joins(self) -> frozenset[str]:
        first: dict[str, str] = {}
        several = [
            target
            for name, targets in self.successors.items()
            for target in targets
            if first.setdefault(target, name) != name
        ]
        return frozenset((*several, *(head for head, _ in self.cycles)))

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._nodes)}

    @cached_property
    def _nesting(self) -> tuple[list[tuple[str, frozenset[str]]], dict[str, int], dict[str, str | None]]:
        """The cycles; an order in which only edges to a head point backwards; each node's nearest head."""
        rank = {name: index for index, name in enumerate(reversed(postorder(self.successors, self._nodes)))}
        if all(rank[name] < rank[target] for name in rank for target in self.successors[name]):
            return [], rank, dict.fromkeys(rank)
        cycles: list[tuple[str, frozenset[str]]] = []
        above: dict[str, str | None] = {}
        rank = {}
        pending: list[tuple[list[str], str | None]] = [
            (component, None) for component in reversed(strong_components(self.successors, list(self._nodes)))
        ]
        while pending:
            component, outer = pending.pop()
            head = component[0]
            if len(component) > 1 or head in self.successors[head]:
                members = frozenset(component)
                head = self._head(members)
                cycles.append((head, members))
                rest = sorted(members - {head}, key=self._position.__getitem__)
                pending.extend((inner, head) for inner in reversed(strong_components(self.successors, rest)))
            rank[head], above[head] = len(rank), outer
        return cycles, rank, above

    def _head(self, members: frozenset[str]) -> str:
        entries = [name for name in members if not self._sources[name] <= members]
        real = [
            n for n in entries if any(s == START or s in self.reachable for s in self._sources[n] - members)
        ]
        return min(real or entries or members, key=self._position.__getitem__)

    @property
    def cycles(self) -> list[tuple[str, frozenset[str]]]:
        """Each cycle with its head, outer ones first."""
        return self._nesting[0]

    @cached_property
    def _cycle_sizes(self) -> Mapping[str, int]:
        return {head: len(members) for head, members in self.cycles}

    def feeds(self, places: Iterable[str], join: str) -> bool:
        """Whether a branch about to enter one of `places` is one that `join` must wait for."""
        known = self._leads.get(join)
        if known is None:
            known = self._leads[join] = {**dict.fromkeys(self._barriers(join), False), join: True}
        return any(known[place] if place in known else self._search(place, join, known) for place in places)

    def _barriers(self, join: str) -> list[str]:
        """The nodes through which a path reaches the join only in a later round or visit."""
        barriers = [] if (control := self.owner[join]) is None else [control]
        above = self._nesting[2]
        head = above[join]
        while head is not None:
            barriers.append(head)
            head = above[head]
        return barriers

    def _search(self, start: str, join: str, known: dict[str, bool]) -> bool:
        rank = self._nesting[1]
        last = rank[join] + self._cycle_sizes.get(join, 1) - 1
        seen = {start}
        stack = [(start, iter(self.successors[start] if rank[start] <= last else ()))]
        while stack:
            for place in stack[-1][1]:
                if known.get(place):
                    known.update((name, True) for name, _ in stack)
                    return True
                if place not in seen and place not in known and rank[place] <= last:
                    seen.add(place)
                    stack.append((place, iter(self.successors[place])))
                    break
            else:
                stack.pop()
        known.update(dict.fromkeys(seen, False))
        return False
