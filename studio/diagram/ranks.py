"""Orders the nodes for layout, so that the picture reads in the order in which a run goes."""

from __future__ import annotations

from studio.graph.digraph import postorder
from studio.graph.fields import END, START
from studio.graph.model import Graph
from studio.graph.structure import Structure

_TRUNK, _MAIN, _ASIDE = 12, 4, 1
_RANKS_CROSSED = 4000  # Graphviz makes a node for each rank that an edge crosses, and slows with their square


class Ranks:
    """The order constraints that Graphviz is given.

    `links` holds, with no cycle, the pairs to draw in order, and how straight each should be.
    `beside` maps an error handler to the node in whose row it sits.
    """

    def __init__(self, graph: Graph) -> None:
        names = [START, *graph.nodes, END]
        self._after: dict[str, dict[str, int]] = {name: {} for name in names}
        sources: dict[str, set[str]] = {name: set() for name in names}
        edges = [edge for edge in graph.edges if edge.source in sources and edge.target in sources]
        for edge in sorted(edges, key=lambda edge: edge.kind != "plain"):
            if edge.source != END and edge.target != START:
                weight = _ASIDE if edge.kind in ("error", "timeout") else _MAIN
                self._after[edge.source].setdefault(edge.target, weight)
                sources[edge.target].add(edge.source)

        self.beside: dict[str, str] = {}
        for source, targets in self._after.items():
            handlers = [name for name, weight in targets.items() if weight == _ASIDE and name != END]
            own = [name for name in handlers if sources[name] == {source} and name != source]
            if own:
                self.beside[own[0]] = source

        self._drop_loop_backs()
        for targets in self._after.values():
            main = [name for name, weight in targets.items() if weight == _MAIN]
            if len(main) == 1 and len(sources[main[0]] - self.beside.keys()) == 1:
                targets[main[0]] = _TRUNK
        self._put_branches_first(graph)
        if not sources[END]:
            for name in names[:-1]:
                self._after[name] = self._after[name] or {END: 0}
        self.links = self._without_longest(self._drop_loop_backs())

    def _drop_loop_backs(self) -> list[str]:
        """Removes each edge that closes a cycle, and returns the nodes with sources before targets."""
        order = postorder({name: list(targets) for name, targets in self._after.items()}, self._after)[::-1]
        place = {name: index for index, name in enumerate(order)}
        for name, targets in self._after.items():
            self._after[name] = {to: weight for to, weight in targets.items() if place[to] > place[name]}
        return order

    def _put_branches_first(self, graph: Graph) -> None:
        """Ranks the target of a control node's plain edge after its branches, since it runs after them."""
        insides = Structure(graph).inside
        for edge in graph.edges:
            inside = insides.get(edge.source)
            follows = edge.kind == "plain" and edge.route is None
            if inside and follows and edge.target in self._after[edge.source]:
                targets = self._after[edge.source]
                targets |= dict.fromkeys(inside & targets.keys(), _ASIDE) | {edge.target: _TRUNK}
                for name in sorted(inside):
                    if inside.isdisjoint(self._after[name]):
                        self._after[name].setdefault(edge.target, 0)

    def _without_longest(self, order: list[str]) -> dict[tuple[str, str], int]:
        """The links, without the longest ones if they would make a large graph slow to lay out."""
        links = {
            (name, target): weight for name in self._after for target, weight in self._after[name].items()
        }
        rank = dict.fromkeys(order, 0)
        for name in order:
            for target in self._after[name]:
                rank[target] = max(rank[target], rank[name] + 1)
        crossed = 0
        for source, target in sorted(links, key=lambda link: rank[link[1]] - rank[link[0]]):
            crossed += rank[target] - rank[source] - 1
            if crossed > _RANKS_CROSSED:
                del links[source, target]
        return links
