"""How large each note is, and where it goes. The canvas and the pictures share this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, pairwise
from math import dist, inf

from studio.diagram.fonts import text_width
from studio.diagram.geometry import (
    CARD_IN_A_RUN,
    GRID,
    Box,
    BoxIndex,
    Direction,
    Point,
    frame_around,
    size_of,
    snap,
)
from studio.diagram.layout import direction_of, group_members
from studio.diagram.outline import edge_label, visible
from studio.diagram.routing import EdgePath, route
from studio.diagram.svg import lines_of
from studio.graph.model import Graph, Note

TEXT_SIZE = 13
LINE_HEIGHT = 18
PADDING = 12

_CLEAR = 16  # around a note
_GAP = 30  # between a note and its node
_REACH = 480
_NEARBY = 1500
# The penalty for each flaw of a place, in pixels of distance from the node.
_ON_AN_EDGE, _ON_A_FRAME, _BEHIND_A_CARD, _IN_THE_FLOW, _ON_THE_LEFT = 400, 200, 250, 30, 8


def note_lines(note: Note) -> tuple[str, ...]:
    return _wrapped(note.text, note.width)


@lru_cache(maxsize=1024)
def _wrapped(text: str, width: float) -> tuple[str, ...]:
    paragraphs = text.rstrip().expandtabs(4).replace("\r\n", "\n").split("\n")
    room = width - 2 * PADDING
    return tuple(line for each in paragraphs for line in lines_of(visible(each), room, TEXT_SIZE))


def note_size(note: Note) -> Point:
    return note.width, len(note_lines(note)) * LINE_HEIGHT + 2 * PADDING


def placed_notes(notes: Mapping[str, Note]) -> dict[str, Box]:
    """The boxes of the notes that have a position of their own."""
    return {name: Box.at(note.at, note_size(note)) for name, note in notes.items() if note.at}


def note_boxes(graph: Graph, corners: Mapping[str, Point], triggers: Sequence[Box] = ()) -> dict[str, Box]:
    """The box of each note on a canvas whose nodes have these top left corners."""
    if all(note.at for note in graph.notes.values()):
        return placed_notes(graph.notes)
    # A card grows when a run is shown, and the notes must not have to move then.
    cards = {name: Box.at(corner, size_of(name, CARD_IN_A_RUN)) for name, corner in corners.items()}
    groups = ([cards[name] for name in names if name in cards] for names in group_members(graph).values())
    frames = [frame_around(members) for members in groups if members]
    # Only the edges that can be in a note's way are routed, since all of a large graph's take seconds.
    near = BoxIndex(cards[note.node].grown(_NEARBY) for note in graph.notes.values() if note.node in cards)
    edges = [
        edge
        for edge in graph.edges
        if edge.source in cards and edge.target in cards
        if near.touches(cards[edge.source]) or near.touches(cards[edge.target])
    ]
    labels = [(text_width(label, 11) + 16, 19) if label else None for label in map(edge_label, edges)]
    direction = direction_of(graph, corners)
    lines = route(edges, labels, cards, frames, direction)
    return place_notes(graph.notes, cards, frames, lines, direction, triggers=triggers)


def place_notes(
    notes: Mapping[str, Note],
    cards: Mapping[str, Box],
    frames: Sequence[Box],
    lines: Sequence[EdgePath],
    direction: Direction,
    shape: float | None = None,
    triggers: Sequence[Box] = (),
) -> dict[str, Box]:
    """A note goes to its `at`, or else beside its node, or else above the graph.

    `shape` is the width over the height of a picture that is to be filled, which the notes then widen or
    heighten as little as they can.
    """
    boxes = placed_notes(notes)
    if len(boxes) == len(notes):
        return boxes
    ground = _Ground([*cards.values(), *triggers], frames, lines, direction, shape)
    for box in boxes.values():
        ground.solid.add(box)
    for name, note in notes.items():
        if name not in boxes and note.node and note.node in cards:
            boxes[name] = ground.beside(cards[note.node], note_size(note))
    loose = {name: note_size(note) for name, note in notes.items() if name not in boxes}
    boxes.update(zip(loose, ground.above(list(loose.values())), strict=True))
    return {name: boxes[name] for name in notes}


def leader(note: Box, card: Box) -> tuple[Point, Point]:
    """The ends of the shortest line from a note to its node."""

    def nearest(low: float, high: float, other_low: float, other_high: float) -> Point:
        middle = (max(low, other_low) + min(high, other_high)) / 2
        return min(max(middle, low), high), min(max(middle, other_low), other_high)

    xs = nearest(note.left, note.right, card.left, card.right)
    ys = nearest(note.top, note.bottom, card.top, card.bottom)
    return (xs[0], ys[0]), (xs[1], ys[1])


class _Ground:
    """What is drawn so far, among which each further note finds a place."""

    def __init__(
        self,
        cards: Iterable[Box],
        frames: Sequence[Box],
        lines: Sequence[EdgePath],
        direction: Direction,
        shape: float | None,
    ) -> None:
        titles = (Box(frame.left, frame.top, frame.right, frame.top + 24) for frame in frames)
        solid = [*cards, *titles, *(line.label for line in lines if line.label)]
        pieces = [Box.through(piece).grown(1) for line in lines for piece in pairwise(line.trace())]
        self.solid, self._frames, self._edges = BoxIndex(solid), BoxIndex(frames), BoxIndex(pieces)
        self._extent = Box.around([*solid, *frames, *pieces] or [Box(0, 0, 0, 0)])
        self._direction, self._shape = direction, shape

    def beside(self, card: Box, size: Point) -> Box:
        best, lowest = None, inf
        for cost, box in sorted((self._cost(box, card), box) for box in _around(card, size)):
            if cost >= lowest:
                break
            if not self.solid.touches(box.grown(_CLEAR)) and (cost := cost + self._flaws(box, card)) < lowest:
                best, lowest = box, cost
        if best is None:
            step = (GRID * 4, 0) if self._direction == "TD" else (0, -GRID * 4)
            best = self._first_free(Box.at(card[:2], size), step)
        self.solid.add(best)
        self._extent = Box.around((self._extent, best))
        return best

    def above(self, sizes: Sequence[Point]) -> Iterator[Box]:
        """Rows of notes over the graph, to be read from the top left."""
        rows: list[list[Point]] = []
        for size in sizes:
            if not rows or sum(width + 20 for width, _ in rows[-1]) + size[0] > max(self._extent.width, 800):
                rows.append([])
            rows[-1].append(size)
        heights = [max(height for _, height in row) + 20 for row in rows]
        top = self._extent.top - GRID - sum(heights)
        for row, height in zip(rows, heights, strict=True):
            left = self._extent.x - (sum(width + 20 for width, _ in row) - 20) / 2
            for size in row:
                box = self._first_free(Box.at((snap(left), snap(top)), size), (0, -GRID * 2), clear=4)
                self.solid.add(box)
                yield box
                left += size[0] + 20
            top += height

    def _first_free(self, box: Box, step: Point, clear: float = _CLEAR) -> Box:
        corners = ((box.left + step[0] * far, box.top + step[1] * far) for far in count())
        boxes = (Box.at(corner, (box.width, box.height)) for corner in corners)
        return next(each for each in boxes if not self.solid.touches(each.grown(clear)))

    def _cost(self, box: Box, card: Box) -> float:
        aside, along = abs(box.y - card.y), abs(box.x - card.x)
        is_alongside = box.left >= card.right or box.right <= card.left
        cost = dist(*leader(box, card)) + 0.4 * (aside if is_alongside else along)
        cost += _IN_THE_FLOW * (is_alongside != (self._direction == "TD")) + _ON_THE_LEFT * (box.x < card.x)
        if self._shape:
            whole = Box.around((self._extent, box))
            cost += 1.5 * max(whole.width, whole.height * self._shape)
        return cost

    def _flaws(self, box: Box, card: Box) -> float:
        (x1, y1), (x2, y2) = leader(box, card)
        way = (Box.centred((x1 + (x2 - x1) * n / 12, y1 + (y2 - y1) * n / 12), (2, 2)) for n in range(1, 12))
        return (
            _ON_AN_EDGE * self._edges.touches(box.grown(10))
            + _ON_A_FRAME * self._frames.touches(box.grown(8))
            + _BEHIND_A_CARD * any(self.solid.overlapping(point) - {card} for point in way)
        )


def _around(card: Box, size: Point) -> Iterator[Box]:
    """Places on the grid on each side of a card, near and far."""
    width, height = size
    for away in (*range(_GAP, 150, GRID * 2), *range(150, _REACH, GRID * 4)):
        for slide in (0, *(side * far for far in (20, 40, 60, 90, 120, 160, 200, 260) for side in (1, -1))):
            left, top = card.x - width / 2 + slide, card.y - height / 2 + slide
            for x, y in (
                (card.right + away, top),
                (card.left - away - width, top),
                (left, card.top - away - height),
                (left, card.bottom + away),
            ):
                yield Box.at((snap(x), snap(y)), size)
