"""Where everything in a picture is: the cards, the groups' frames, the edges, the triggers and the notes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import dist

from studio.diagram.geometry import CARD, PILL, Box, Direction, Point, frame_around, size_of
from studio.diagram.layout import auto_layout, direction_of, positions
from studio.diagram.notes import place_notes, placed_notes
from studio.diagram.outline import Outline
from studio.diagram.routing import route
from studio.diagram.triggers import lead, place_triggers
from studio.graph.fields import END, START
from studio.graph.model import Edge, Note


@dataclass(frozen=True)
class Arrangement:
    corners: Mapping[str, Point]
    direction: Direction
    as_on_canvas: bool = False
    """Only then does a note's own position mean anything."""


@dataclass(frozen=True)
class Sizes:
    card: tuple[int, int]
    growth: Mapping[str, int]
    """How much taller each node's text makes its card."""
    labels: Sequence[Point | None]
    trigger: Point = CARD


def arranged(outline: Outline, direction: Direction | None) -> Arrangement:
    """The canvas's positions, unless they run another way than the one asked for."""
    graph = outline.graph
    if graph.layout.keys() & outline.names:
        corners = positions(graph)
        saved = direction_of(graph, corners)
        if direction in (None, saved):
            return Arrangement(corners, saved, as_on_canvas=True)
        return Arrangement(auto_layout(graph, direction or "TD"), direction or "TD")
    return Arrangement(auto_layout(graph, direction or "TD"), direction or "TD", direction != "LR")


class Scene:
    def __init__(
        self, outline: Outline, arrangement: Arrangement, sizes: Sizes, shape: float | None = None
    ) -> None:
        direction = arrangement.direction
        boxes = {name: Box.at(arrangement.corners[name], size_of(name, sizes.card)) for name in outline.names}
        boxes |= _lined_up_pills(outline.edges, boxes, direction)
        stretch = _Stretch(boxes, sizes.growth)
        self.cards = {name: stretch.card(box, sizes.growth.get(name, 0)) for name, box in boxes.items()}
        self.groups = {
            name: frame_around(self.cards[member] for member in inside)
            for name, inside in outline.groups.items()
        }
        frames = list(self.groups.values())
        self.lines = route(outline.edges, sizes.labels, self.cards, frames, direction)
        notes = {
            name: stretch.note(note) if arrangement.as_on_canvas else note.model_copy(update={"at": None})
            for name, note in outline.notes.items()
        }
        self.triggers: dict[str, Box] = {}
        self.leads: list[list[Point]] = []
        if names := list(outline.graph.triggers):
            start, taken = self.cards[START], [*self.cards.values(), *frames, *placed_notes(notes).values()]
            taken += [Box.through(piece) for line in self.lines for piece in pairwise(line.trace())]
            self.triggers = place_triggers(names, sizes.trigger, start, taken, direction)
            self.leads = [lead(box, start, direction) for box in self.triggers.values()]
        triggers = list(self.triggers.values())
        self.notes = place_notes(notes, self.cards, frames, self.lines, direction, shape, triggers)
        self.extent = Box.around(
            [
                *self.cards.values(),
                *frames,
                *triggers,
                *self.notes.values(),
                *(Box.through(line.points) for line in self.lines),
                *(line.label for line in self.lines if line.label),
            ]
        )


class _Stretch:
    """Moves rows apart by as much as their cards have grown. Cards that were in line stay in line."""

    def __init__(self, boxes: Mapping[str, Box], growth: Mapping[str, int]) -> None:
        rows: dict[float, float] = {}
        for name, box in boxes.items():
            rows[box.y] = max(rows.get(box.y, 0), growth.get(name, 0) / 2)
        middles = sorted(rows)
        self._shifts: dict[float, float] = {}
        shift, reached, passed = 0.0, 0.0, 0
        for middle in middles:
            while middles[passed] <= middle - CARD[1] / 2:
                reached = max(reached, self._shifts[middles[passed]] + rows[middles[passed]])
                passed += 1
            shift = self._shifts[middle] = max(shift, reached + rows[middle])
        self._rows = rows

    def card(self, box: Box, growth: int) -> Box:
        shift = self._shifts[box.y]
        return Box(box.left, box.top + shift - growth / 2, box.right, box.bottom + shift + growth / 2)

    def note(self, note: Note) -> Note:
        if note.at is None:
            return note
        left, top = note.at
        above = (shift + self._rows[middle] for middle, shift in self._shifts.items() if middle < top)
        return note.model_copy(update={"at": (left, top + max(above, default=0))})


def _lined_up_pills(edges: list[Edge], boxes: dict[str, Box], direction: Direction) -> dict[str, Box]:
    """Centres pills that are just off a card's middle: placed by hand, or by a card a run made taller."""
    pills = {}
    for edge in edges:
        for name, other in ((edge.source, edge.target), (edge.target, edge.source)):
            pill, card = boxes[name], boxes[other]
            centre = (card.x, pill.y) if direction == "TD" else (pill.x, card.y)
            if name in (START, END) and other not in (START, END) and dist(centre, (pill.x, pill.y)) < 15:
                pills[name] = Box.centred(centre, PILL)
    return pills
