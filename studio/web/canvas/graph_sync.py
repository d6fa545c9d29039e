"""Keeps the browser's rows in step with a graph.

Graphs are immutable and share their unchanged parts, so a row is rebuilt only for a part that is new.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from studio.diagram.geometry import Box, Direction, Point, frame_around, size_of
from studio.diagram.layout import direction_of, group_members, positions
from studio.diagram.notes import note_boxes, placed_notes
from studio.diagram.triggers import ON_CANVAS, place_triggers
from studio.errors import Problem, StudioError
from studio.graph.fields import END, START
from studio.graph.kinds import BrokenNode, Node
from studio.graph.model import Edge, Graph
from studio.graph.python.source import with_found_jumps
from studio.web.canvas import rows
from studio.web.canvas.browser_tables import BrowserTables
from studio.web.canvas.ports import NEXT
from studio.web.canvas.rows import Row, edge_id

_EMPTY_GRAPH: dict[str, Point] = {START: (64, 13), END: (64, 493)}
_ROW_LENGTH = 10


class GraphSync:
    def __init__(self, tables: BrowserTables) -> None:
        self.edges: dict[str, Edge] = {}
        self.places: dict[str, Point] = {}
        self.notes: dict[str, Box] = {}
        self.triggers: dict[str, Box] = {}
        self._tables = tables
        self._drawn = Graph()
        self._given: dict[str, Point] = {}  # to nodes with no saved position: where undo takes them back to
        self._cards: dict[str, tuple[Node, Row]] = {}
        self._lines: dict[int, tuple[Edge, str, Row]] = {}
        self._found: list[Edge] = []
        self._jumped: list[Edge] = []
        self._undeclared: list[Edge] = []

    async def draw(self, graph: Graph) -> None:
        old = self._drawn
        undeclared = [
            edge
            for edge in self._found + self._jumped
            if edge.source in graph.nodes and rows.shown_target(edge) in (END, *graph.nodes)
        ]
        reshaped = (
            not self.places
            or graph.nodes is not old.nodes
            or graph.edges is not old.edges
            or undeclared != self._undeclared
            or rows.card_context(graph) != rows.card_context(old)
        )
        names = list(self.places)
        if reshaped:
            ends = (name for edge in graph.edges for name in (edge.source, rows.shown_target(edge)))
            names = list(dict.fromkeys((START, *graph.nodes, END, *ends)))
        places = await self._place(graph, names)
        direction = direction_of(graph, places) if graph.triggers else "TD"
        triggers = _trigger_boxes(graph, places, direction) if graph.triggers else {}
        if not graph.notes:
            self.notes = {}
        elif (
            reshaped
            or triggers != self.triggers
            or (places, graph.notes, graph.groups) != (self.places, old.notes, old.groups)
        ):
            self.notes = await asyncio.to_thread(
                note_boxes, self.with_jumps(graph), places, [*triggers.values()]
            )
        self.places, self.triggers = places, triggers
        # Nothing is awaited from here on, so that the browser gets the whole change in one message.
        if reshaped:
            self._tables.replace("nodes", self._node_rows(graph, names))
            self._tables.replace("edges", self._edge_rows(graph, undeclared))
        self._tables.replace("places", self.places)
        self._tables.replace("groups", group_members(graph) if graph.groups else {})
        self._tables.replace(
            "notes", {n: rows.note_row(graph.notes[n], box) for n, box in self.notes.items()}
        )
        self._tables.replace(
            "triggers",
            {
                n: rows.trigger_row(graph.triggers[n], box, places[START], direction)
                for n, box in triggers.items()
            },
        )
        self._drawn, self._undeclared = graph, undeclared

    def note_corners(self, names: Iterable[str]) -> dict[str, Point]:
        return {name: self.notes[name][:2] for name in names if name in self.notes}

    async def find_jumps(self, graph: Graph) -> bool:
        """Read the graph's Python for jumps that have no edge. Returns whether to draw again."""
        before = self._found
        self._found = (await asyncio.to_thread(with_found_jumps, graph)).edges[len(graph.edges) :]
        return self._found != before

    def set_jumps(self, taken: Iterable[Edge]) -> bool:
        """Note the jumps that a run made where there is no edge. Returns whether to draw again."""
        before = self._jumped
        self._jumped = [edge for edge in taken if edge.kind == "jump"]
        return self._jumped != before

    def forget(self) -> None:
        """Drop the positions and jumps, before a different graph is drawn."""
        self.places, self._given, self._found, self._jumped = {}, {}, [], []

    def keep_places(self) -> None:
        """Keep unplaced nodes where they are shown, before another version of this graph is drawn."""
        self._given = {}

    def show_problems(self, graph: Graph, problems: Iterable[Problem]) -> None:
        on_nodes, on_edges = defaultdict[str, list[Problem]](list), defaultdict[str, list[Problem]](list)
        on_triggers = defaultdict[str, list[Problem]](list)
        for problem in problems:
            if (trigger := rows.trigger_of(problem, graph)) is not None:
                on_triggers[trigger].append(problem)
            if problem.edge is not None and problem.edge < len(graph.edges):
                on_edges[edge_id(graph.edges[problem.edge])].append(problem)
            if problem.node is not None:
                on_nodes[problem.node].append(problem)
        for table, found in (
            ("problems", on_nodes),
            ("edge_problems", on_edges),
            ("trigger_problems", on_triggers),
        ):
            self._tables.replace(table, {key: rows.problem_row(group) for key, group in found.items()})

    def with_jumps(self, graph: Graph) -> Graph:
        return graph.model_copy(update={"edges": [*graph.edges, *self._found]})

    async def _place(self, graph: Graph, names: list[str]) -> dict[str, Point]:
        """Each node's position: the saved one, else the one given or shown so far, else a new one."""
        known = {**({} if graph.nodes else _EMPTY_GRAPH), **self.places, **self._given, **graph.layout}
        unplaced = [name for name in names if name not in known]
        if len(unplaced) == 1 and len(renamed := self.places.keys() - names) == 1:
            known[unplaced[0]] = self.places[renamed.pop()]
        elif unplaced:
            missing: dict[str, Node] = {
                name: BrokenNode(kind="") for name in names if name not in (START, END)
            }
            whole = graph.model_copy(update={"nodes": missing | graph.nodes, "layout": known})
            try:
                known = await asyncio.to_thread(positions, self.with_jumps(whole))
            except StudioError as error:
                self._tables.call("refuse", reason=str(error))
                known |= _in_rows(unplaced, below=max((y for _, y in known.values()), default=0))
        self._given |= {name: known[name] for name in names if name not in graph.layout}
        return {name: known[name] for name in names}

    def _node_rows(self, graph: Graph, names: list[str]) -> dict[str, Row]:
        kept = self._cards if rows.card_context(graph) == rows.card_context(self._drawn) else {}
        self._cards = {
            name: kept[name] if name in kept and kept[name][0] is node else (node, rows.node_row(graph, name))
            for name, node in graph.nodes.items()
        }
        return {
            name: self._cards[name][1] if name in self._cards else rows.placeholder_row(name)
            for name in names
        }

    def _edge_rows(self, graph: Graph, undeclared: list[Edge]) -> dict[str, Row]:
        def drawn(edge: Edge, found: bool) -> tuple[Edge, str, Row]:
            return edge, edge_id(edge), rows.edge_row(edge, found=found)

        kept = self._lines
        self._lines = {id(edge): kept.get(id(edge)) or drawn(edge, False) for edge in graph.edges}
        lines = [*(drawn(edge, True) for edge in undeclared), *self._lines.values()]
        self.edges = {key: edge for edge, key, _ in lines}
        # A control node's plain edges say what comes after its branches.
        controls = {name for name, node in graph.nodes.items() if node.section == "Flow"}
        return {
            key: {**row, "label": "then"} if edge.source in controls and row["port"] == NEXT else row
            for edge, key, row in lines
        }


def _trigger_boxes(graph: Graph, places: dict[str, Point], direction: Direction) -> dict[str, Box]:
    cards = {name: Box.at(corner, size_of(name)) for name, corner in places.items()}
    frames = [frame_around(cards[name] for name in names) for names in group_members(graph).values()]
    taken = [*cards.values(), *frames, *placed_notes(graph.notes).values()]
    return place_triggers(list(graph.triggers), ON_CANVAS, cards[START], taken, direction)


def _in_rows(names: list[str], below: float) -> dict[str, Point]:
    places = (divmod(index, _ROW_LENGTH) for index in range(len(names)))
    return {name: (260 * x, below + 130 * (y + 1)) for name, (y, x) in zip(names, places, strict=True)}
