"""Keeps a node's routers and edges in step with its choices while one field of its form is typed in."""

from __future__ import annotations

from studio.graph import edits
from studio.graph.model import Graph
from studio.graph.offered_routes import certain_routes, pickers_following

Routes = tuple[str, ...]


class RouteEdits:
    def __init__(self) -> None:
        # The routes before and after one was dropped. A choice is empty for a moment while it is typed anew.
        self._dropped: tuple[Routes, Routes] | None = None

    def following(self, graph: Graph, name: str, update: edits.Edit) -> edits.Edit:
        """The update, plus edits that follow any field or route that it renames."""
        pickers = pickers_following(graph, name, update.apply(graph).nodes[name])
        update = edits.Batch([update, *(edits.UpdateNode(*each) for each in pickers.items())])
        renamed = self._renamed(_routes(graph, name), _routes(update.apply(graph), name))
        follow = (
            edits.Reconnect(edge, edge.model_copy(update={"route": renamed[edge.route]}))
            for edge in graph.edges
            if edge.source == name and edge.route in renamed
        )
        return edits.Batch([update, *follow])

    def _renamed(self, before: Routes, after: Routes) -> dict[str, str]:
        if len(after) < len(before):
            self._dropped = before, after
        elif len(after) > len(before) and self._dropped and self._dropped[1] == before:
            before = self._dropped[0]
        if len(before) != len(after):
            return {}
        pairs = zip(before, after, strict=True)
        return {old: new for old, new in pairs if old not in after and new not in before}


def _routes(graph: Graph, name: str) -> Routes:
    return tuple(graph.nodes[name].routes() or certain_routes(graph, graph.nodes[name]))
