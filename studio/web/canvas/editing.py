"""Turns the gestures that change a graph into edit operations. Each gesture is one step to undo."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from studio.diagram.geometry import CARD, Box, BoxIndex, Point, size_of
from studio.diagram.layout import auto_layout
from studio.diagram.notes import note_size
from studio.errors import InputError, NotFound
from studio.graph import edits
from studio.graph.edits.base import Become, existing
from studio.graph.edits.clipboard import Paste
from studio.graph.edits.extraction import Extraction
from studio.graph.fields import END, RESERVED, START
from studio.graph.model import Edge
from studio.service.workspace.document import Document
from studio.service.workspace.subgraphs import extract_subgraph
from studio.web.canvas import note_editing
from studio.web.canvas.graph_sync import GraphSync
from studio.web.canvas.ports import edge_from
from studio.web.canvas.recipes import new_trigger
from studio.web.canvas.selection import Selection

_CLEARANCE = 30


@dataclass(frozen=True)
class Result:
    made: Selection | None = None
    reveal: bool = True
    text: str | None = None
    """The answer that the gesture waits for."""
    title: str | None = None
    """With `remarks`, a report to show. It takes the place of the last, even if it has none."""
    remarks: Sequence[str] = ()


class Editing:
    def __init__(self, document: Document, sync: GraphSync) -> None:
        self._document = document
        self._sync = sync

    async def perform(self, gesture: Mapping[str, Any]) -> Result:
        """Apply a gesture (see static/src/protocol.ts)."""
        document = self._document
        before = document.graph
        match gesture["do"]:
            case "undo":
                document.undo()
                return Result(title="")
            case "redo":
                document.redo()
            case "arrange":
                whole, seen = self._sync.with_jumps(before), document.revision
                layout = await asyncio.to_thread(auto_layout, whole, gesture["direction"])
                notes = note_editing.placed(before, dict.fromkeys(before.notes))
                # A node added meanwhile keeps its place.
                document.apply(edits.Batch([edits.SetLayout(layout), *notes]), seen)
            case "add":
                document.apply(edits.Batch(self._add(gesture)))
                return Result(Selection([next(reversed(document.graph.nodes))]))
            case "add_trigger":
                name, fields = new_trigger(before, gesture["recipe"]["name"], gesture.get("zone"))
                document.apply(edits.SetTrigger(name, fields))
                return Result(Selection(trigger=name))
            case "paste":
                return await self._paste(gesture)
            case "check_subgraph":
                await asyncio.to_thread(Extraction, before, gesture["nodes"])
                return Result(text=edits.free_name("subgraph", before.nodes))
            case "make_subgraph":
                name, pin = gesture["name"], self._move([], pin=True)
                await extract_subgraph(document, gesture["nodes"], name, gesture["notes"], pin)
                return Result(Selection([name]))
            case "write_note":
                return self._write_note(gesture)
            case _:
                document.apply(edits.Batch(self._edits(gesture)), gesture=gesture.get("series"))
        return Result()

    async def _paste(self, gesture: Mapping[str, Any]) -> Result:
        document, paste = self._document, Paste(gesture["text"], tuple(gesture["at"]))
        old, seen = self._move([], pin=True).apply(document.graph), document.revision
        new, remarks = await asyncio.to_thread(paste.with_remarks, old)  # It reads the nodes' Python.
        nodes = {name: new.layout[name] for name in new.nodes if name not in old.nodes}
        notes = {name: note for name, note in new.notes.items() if name not in old.notes}
        corners = {name: note.at for name, note in notes.items() if note.at}
        boxes = [Box.at(at, CARD) for at in nodes.values()]
        boxes += [Box.at(at, note_size(notes[name])) for name, at in corners.items()]
        right, down = self._clear_shift(boxes, gesture["aside"])
        shifted = [
            edits.MoveNodes({name: (x + right, y + down) for name, (x, y) in nodes.items()}),
            *note_editing.placed(new, {name: (x + right, y + down) for name, (x, y) in corners.items()}),
        ]
        document.apply(edits.Batch([Become(new), *shifted]), seen)
        return Result(Selection([*nodes], notes=[*notes]), title="About what you pasted", remarks=remarks)

    def _clear_shift(self, boxes: list[Box], step: Point) -> Point:
        """The first multiple of `step` that takes the boxes off all that is on the canvas."""
        shown = [Box.at(at, size_of(name)) for name, at in self._sync.places.items()]
        shown += [*self._sync.notes.values(), *self._sync.triggers.values()]
        taken = BoxIndex(box.grown(_CLEARANCE) for box in shown)
        shifts = ((step[0] * times, step[1] * times) for times in count())
        return next(
            (x, y)
            for x, y in shifts
            if not any(taken.touches(Box(b.left + x, b.top + y, b.right + x, b.bottom + y)) for b in boxes)
        )

    def _write_note(self, gesture: Mapping[str, Any]) -> Result:
        before = self._document.graph
        name, edit = note_editing.written(before, gesture)
        is_new = name != gesture["name"]
        pin = [self._move([], pin=True)] if is_new else []
        self._document.apply(edits.Batch([*pin, edit]), gesture=(id(self._sync), gesture["series"]))
        if not is_new:
            return Result(text=name)
        if gesture["name"] not in before.notes:
            return Result(Selection(notes=[name]), reveal=False, text=name)
        remark = "Someone changed this note while you wrote, so your text is in a new one beside it."
        return Result(Selection(notes=[name]), text=name, title="Both texts are kept", remarks=[remark])

    def _edits(self, gesture: Mapping[str, Any]) -> list[edits.Edit]:
        graph = self._document.graph
        match gesture:
            case {"do": "move", "moves": moves, "notes": notes}:
                return [self._move(moves), *note_editing.placed(graph, dict(notes))]
            case {"do": "resize_note", "name": name, "at": at, "width": width}:
                existing(graph.notes, name, "note")
                return [self._move([]), edits.SetNote(name, {"at": at, "width": width})]
            case {"do": "attach_note", "name": name, "node": node}:
                existing(graph.notes, name, "note")
                stay = note_editing.placed(graph, self._sync.note_corners([name]))
                return [self._move([]), *stay, edits.SetNote(name, {"node": node})]
            case {"do": "splice", "node": node, "edge": edge, "moves": moves}:
                return [self._move(moves), edits.InsertOnEdge(node, self._edge(edge))]
            case {"do": "connect", "source": source, "port": port, "target": target}:
                new = edge_from(source, port, target)
                old = gesture.get("replaces")
                return [edits.Reconnect(self._edge(old), new) if old else edits.Connect(new)]
            case {"do": "remove", "nodes": nodes, "edges": edges, "notes": notes}:
                if not (edges or notes) and {*nodes} <= {START, END}:
                    raise InputError("Every graph has its Start and its End, so they cannot be deleted.")
                # Without its node, a note would leap to the top of the graph.
                left = self._sync.note_corners(note_editing.about(graph, nodes) if graph.layout else ())
                return [
                    *note_editing.placed(graph, left),
                    edits.RemoveNotes(notes),
                    self._remove(nodes, edges),
                ]
            case {"do": "rename", "old": old, "new": new}:
                return [edits.RenameNode(old, new)]
            case {"do": "rename_group", "old": old, "new": new}:
                return [edits.RenameGroup(old, new)]
            case {"do": "rename_trigger", "old": old, "new": new}:
                return [edits.RenameTrigger(old, new)]
            case {"do": "remove_trigger", "name": name}:
                return [edits.RemoveTrigger(name)]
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
        """Moves nodes with their notes. It saves unsaved positions too, or those would shift on reopening."""
        graph, places = self._document.graph, self._sync.places
        positions: dict[str, Point] = {name: (x, y) for name, (x, y) in moves}
        notes = note_editing.placed(graph, note_editing.carried(graph, places, positions))
        unsaved = places.keys() - graph.layout.keys()
        if unsaved and (pin or not unsaved.isdisjoint(graph.nodes)):
            positions = {name: at for name, at in places.items() if name in unsaved} | positions
        return edits.Batch([edits.MoveNodes(positions), *notes])

    def _remove(self, nodes: list[str], ids: list[str]) -> edits.Edit:
        graph = self._document.graph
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
