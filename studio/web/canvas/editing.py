"""Turns the gestures that change a graph into edit operations. Each gesture is one step to undo."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from studio.diagram.geometry import CARD, Box, BoxIndex, Point, size_of
from studio.diagram.layout import auto_layout
from studio.errors import InputError, NotFound
from studio.graph import edits
from studio.graph.edits.clipboard import Paste
from studio.graph.fields import END, RESERVED, START
from studio.graph.model import Edge, Graph
from studio.service.workspace.document import Document
from studio.web.canvas.graph_sync import GraphSync
from studio.web.canvas.ports import edge_from

_CLEARANCE = 30


@dataclass(frozen=True)
class _PasteBeside:
    """Pastes, then shifts the new nodes until they cover none of the old."""

    paste: Paste
    step: Point

    def apply(self, graph: Graph) -> Graph:
        taken = BoxIndex(Box.at(at, size_of(name)).grown(_CLEARANCE) for name, at in graph.layout.items())
        pasted = self.paste.apply(graph)
        new = {name: pasted.layout[name] for name in pasted.nodes if name not in graph.nodes}
        while any(taken.overlapping(Box.at(at, CARD)) for at in new.values()):
            new = {name: (x + self.step[0], y + self.step[1]) for name, (x, y) in new.items()}
        return edits.MoveNodes(new).apply(pasted)


class Editing:
    def __init__(self, document: Document, sync: GraphSync) -> None:
        self._document = document
        self._sync = sync

    async def perform(self, gesture: Mapping[str, Any]) -> list[str]:
        """Apply a gesture (see static/src/protocol.ts), and return the nodes that it made."""
        document = self._document
        before = document.graph
        match gesture["do"]:
            case "undo":
                document.undo()
            case "redo":
                document.redo()
            case "arrange":
                whole, seen = self._sync.with_jumps(before), document.revision
                layout = await asyncio.to_thread(auto_layout, whole, gesture["direction"])
                document.apply(edits.SetLayout(layout), seen)  # A node added meanwhile keeps its place.
            case "add":
                document.apply(edits.Batch(self._add(gesture)))
                return [next(reversed(document.graph.nodes))]
            case "paste":
                paste = _PasteBeside(Paste(gesture["text"], tuple(gesture["at"])), tuple(gesture["aside"]))
                document.apply(edits.Batch([self._move([], pin=True), paste]))
                return [name for name in document.graph.nodes if name not in before.nodes]
            case "move":
                document.apply(self._move(gesture["moves"]), gesture=gesture.get("series"))
            case _:
                document.apply(edits.Batch(self._edits(gesture)))
        return []

    def _edits(self, gesture: Mapping[str, Any]) -> list[edits.Edit]:
        match gesture:
            case {"do": "splice", "node": node, "edge": edge, "moves": moves}:
                return [self._move(moves), edits.InsertOnEdge(node, self._edge(edge))]
            case {"do": "connect", "source": source, "port": port, "target": target}:
                new = edge_from(source, port, target)
                old = gesture.get("replaces")
                return [edits.Reconnect(self._edge(old), new) if old else edits.Connect(new)]
            case {"do": "remove", "nodes": nodes, "edges": edges}:
                return [self._remove(nodes, edges)]
            case {"do": "rename", "old": old, "new": new}:
                return [edits.RenameNode(old, new)]
            case {"do": "rename_group", "old": old, "new": new}:
                return [edits.RenameGroup(old, new)]
            case {"do": "group", "name": name, "nodes": nodes}:
                return self._group(name, nodes)
        raise InputError("This page is out of date. Reload it.")

    def _add(self, gesture: Mapping[str, Any]) -> list[edits.Edit]:
        recipe, (x, y) = gesture["recipe"], gesture["at"]
        name = edits.free_name(recipe["name"] or recipe["kind"], self._sync.places)
        steps: list[edits.Edit] = [
            self._move(gesture.get("moves", []), pin=True),
            edits.AddNode(name, recipe["kind"], recipe["fields"], (x, y)),
        ]
        if after := gesture.get("after"):
            steps.append(edits.Connect(edge_from(after["node"], after["port"], name)))
        if edge := gesture.get("edge"):
            steps.append(edits.InsertOnEdge(name, self._edge(edge)))
        return steps

    def _move(self, moves: list[Any], *, pin: bool = False) -> edits.Edit:
        """An edit that moves nodes. It saves unsaved positions too, or those would shift on reopening."""
        graph, places = self._document.graph, self._sync.places
        positions: dict[str, Point] = {name: (x, y) for name, (x, y) in moves}
        unsaved = places.keys() - graph.layout.keys()
        if unsaved and (pin or not unsaved.isdisjoint(graph.nodes)):
            positions = {name: at for name, at in places.items() if name in unsaved} | positions
        return edits.MoveNodes(positions)

    def _remove(self, nodes: list[str], ids: list[str]) -> edits.Edit:
        graph = self._document.graph
        if not ids and {*nodes} <= {START, END}:
            raise InputError("Every graph has its Start and its End, so they cannot be deleted.")
        edges = [self._edge(key) for key in ids]
        # A node that only edges name goes away with them.
        if missing := {*nodes} - graph.nodes.keys() - RESERVED:
            edges += [edge for edge in graph.edges if edge.source in missing or edge.target in missing]
        return edits.Remove(nodes, edges)

    def _group(self, name: str | None, nodes: list[str]) -> list[edits.Edit]:
        graph = self._document.graph
        chosen = [node for node in nodes if node in graph.nodes]
        if name is not None:
            if not chosen:
                raise InputError("Select the nodes to group first. Start and End cannot be in a group.")
            return [edits.SetGroup(name, list(dict.fromkeys([*graph.groups.get(name, []), *chosen])))]
        return [
            edits.SetGroup(group, rest) if rest else edits.RemoveGroup(group)
            for group, members in graph.groups.items()
            if (rest := [node for node in members if node not in chosen]) != members
        ]

    def _edge(self, key: str) -> Edge:
        edge = self._sync.edges.get(key)
        if edge is None:
            raise NotFound("That edge is no longer there.")
        if edge.kind == "jump" and edge not in self._document.graph.edges:
            raise InputError(f'This jump is made by the Python of "{edge.source}". Change it there.')
        return edge
