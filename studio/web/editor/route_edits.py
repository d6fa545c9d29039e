"""Keeps routers and edges in step with their choices while one field of a form is typed in."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from studio.graph import edits
from studio.graph.kinds import Node
from studio.graph.model import Graph
from studio.graph.offered_routes import certain_routes, offered_routes, pickers_following, pickers_of_channel

Routes = tuple[str, ...]


class RouteEdits:
    def __init__(self) -> None:
        # By node, the routes before and after one was dropped. A choice is empty while it is typed anew.
        self._dropped: dict[str, tuple[Routes, Routes]] = {}

    def following(self, graph: Graph, name: str, update: edits.Edit) -> edits.Edit:
        """The update of a node, plus edits that follow any field or route that it renames."""
        pickers = pickers_following(graph, name, update.apply(graph).nodes[name])
        update = edits.Batch([update, *(edits.UpdateNode(*each) for each in pickers.items())])
        return self._with_edges(graph, update, [name], _routes)

    def following_channel(self, graph: Graph, name: str, update: edits.Edit) -> edits.Edit:
        """The same for an update of a channel's schema."""
        was, now = (each.state[name].schema_ for each in (graph, update.apply(graph)))
        pickers = pickers_of_channel(graph.nodes, name, was, now)
        update = edits.Batch([update, *(edits.UpdateNode(*each) for each in pickers.items())])
        return self._with_edges(graph, update, graph.nodes, offered_routes)

    def _with_edges(
        self, graph: Graph, update: edits.Edit, names: Iterable[str], routes: Callable[[Graph, Node], Routes]
    ) -> edits.Edit:
        after = update.apply(graph)
        renamed = {
            name: self._renamed(name, routes(graph, graph.nodes[name]), routes(after, after.nodes[name]))
            for name in names
        }
        follow = (
            edits.Reconnect(edge, edge.model_copy(update={"route": renamed[edge.source][edge.route]}))
            for edge in graph.edges
            if edge.route is not None and edge.route in renamed.get(edge.source, ())
        )
        return edits.Batch([update, *follow])

    def _renamed(self, name: str, before: Routes, after: Routes) -> dict[str, str]:
        if len(after) < len(before):
            self._dropped[name] = before, after
        elif len(after) > len(before) and (dropped := self._dropped.get(name)) and dropped[1] == before:
            before = dropped[0]
        if len(before) != len(after):
            return {}
        pairs = zip(before, after, strict=True)
        return {old: new for old, new in pairs if old not in after and new not in before}


def _routes(graph: Graph, node: Node) -> Routes:
    return tuple(node.routes() or certain_routes(graph, node))
