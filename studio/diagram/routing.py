"""Computes the path of each edge and the position of its label.

An edge that points down and has a clear path is a curve. Any other goes around, with right angles.
All is worked out top down; a graph that runs left to right is mirrored on the way in and out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import dist

from studio.diagram.geometry import Box, BoxIndex, Direction, Point
from studio.diagram.orthogonal import OrthogonalRouter
from studio.graph.model import Edge

ARROW = 8
# Keeping lines off one another costs the square of their number. Past these, they only keep off the nodes.
_TIDY_EDGES, _TIDY_LENGTH = 400, 4000
_NEARLY_STRAIGHT = 6
_SIDES = ((1, 0), (-1, 0), (0, -1), (0, 1))


@dataclass(frozen=True)
class EdgePath:
    points: Sequence[Point]
    """The corners of a right-angled path, or the four points of a cubic curve followed by the arrow's tip."""
    curved: bool
    label: Box | None = None

    def transposed(self) -> EdgePath:
        return EdgePath([(y, x) for x, y in self.points], self.curved, self.label and self.label.transposed())

    def trace(self) -> Sequence[Point]:
        """Points along the line, with straight pieces between them."""
        return [self.at(step / 24) for step in range(25)] if self.curved else self.points

    def at(self, t: float) -> Point:
        """A point of the curve."""
        weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3)
        pairs = list(zip(weights, self.points, strict=False))
        return sum(weight * x for weight, (x, _) in pairs), sum(weight * y for weight, (_, y) in pairs)


def route(
    edges: Sequence[Edge],
    labels: Sequence[Point | None],
    boxes: Mapping[str, Box],
    groups: Sequence[Box],
    direction: Direction,
) -> list[EdgePath]:
    """A line for each edge. `labels` has the size of each one's label."""
    if direction == "LR":
        mirrored = route(
            edges,
            [size and (size[1], size[0]) for size in labels],
            {name: box.transposed() for name, box in boxes.items()},
            [box.transposed() for box in groups],
            "TD",
        )
        return [line.transposed() for line in mirrored]

    nodes = BoxIndex(boxes.values())
    lines = _curves(edges, boxes, nodes)
    tidy, rough = (OrthogonalRouter(list(boxes.values()), groups) for _ in range(2))
    for line in filter(_is_short, lines.values()):
        tidy.avoid_curve(line.trace())
    ends = {number: (boxes[edge.source], boxes[edge.target]) for number, edge in enumerate(edges)}
    # The short ones go first, so that the long ones go round them.
    order = sorted(ends.keys() - lines.keys(), key=lambda n: (abs(ends[n][0].y - ends[n][1].y), n))
    for done, number in enumerate(order):
        extent = Box.around(ends[number])
        router = tidy if done < _TIDY_EDGES and extent.width + extent.height < _TIDY_LENGTH else rough
        path = router.find(*ends[number], labels[number] or (0, 0))
        if router is tidy:
            tidy.avoid(path)
        lines[number] = EdgePath(path, curved=False)
    return _with_labels([lines[number] for number in range(len(edges))], labels, nodes)


def _is_short(line: EdgePath) -> bool:
    return dist(line.points[0], line.points[-1]) < _TIDY_LENGTH


def _curves(edges: Sequence[Edge], boxes: Mapping[str, Box], nodes: BoxIndex) -> dict[int, EdgePath]:
    def is_clear(line: EdgePath, source: Box, target: Box) -> bool:
        if (
            not nodes.touches(Box.through(line.points).grown(-0.5))
            and abs(source.x - target.x) > source.width
        ):
            return True  # It stays between two rows, however close it comes to them.
        pieces = (Box.through(piece).grown(8) for piece in pairwise(line.trace()))
        return all(nodes.overlapping(piece) <= {source, target} for piece in pieces)

    arriving: defaultdict[Box, dict[Box, int]] = defaultdict(dict)
    for number, edge in sorted(enumerate(edges), key=lambda item: item[1].kind != "plain"):
        source, target = boxes[edge.source], boxes[edge.target]
        if target.top - source.bottom >= 2 * ARROW and is_clear(_curve(source, target, 0), source, target):
            arriving[target].setdefault(source, number)

    lines = {}
    for target, sources in arriving.items():
        ordered = sorted(sources, key=lambda source: source.x)
        above = [
            place for place, source in enumerate(ordered) if abs(source.x - target.x) <= _NEARLY_STRAIGHT
        ]
        middle = above[0] if above else (len(ordered) - 1) / 2
        apart = min(18, target.width / 4 / max(middle, len(ordered) - 1 - middle, 1))
        for place, source in enumerate(ordered):
            # Arrowheads that would overlap merge into one.
            offset = (place - middle) * apart if apart >= ARROW else 0
            lines[sources[source]] = _curve(source, target, offset)
    return lines


def _curve(source: Box, target: Box, offset: float) -> EdgePath:
    start, end = source.x, target.x + offset
    if abs(start - end) <= _NEARLY_STRAIGHT:
        end = start
    top, bottom = source.bottom, target.top - ARROW
    bend = (bottom - top) * 0.6
    points = [(start, top), (start, top + bend), (end, bottom - bend), (end, bottom), (end, target.top)]
    return EdgePath(points, curved=True)


def _with_labels(lines: list[EdgePath], sizes: Sequence[Point | None], nodes: BoxIndex) -> list[EdgePath]:
    """Puts each label on its line, where it hides the least."""
    pieces = [{Box.through(piece).grown(1) for piece in pairwise(line.trace())} for line in lines]
    all_pieces = BoxIndex(
        piece for line, own in zip(lines, pieces, strict=True) if _is_short(line) for piece in own
    )
    placed = BoxIndex()

    def hidden(label: Box, own: set[Box]) -> int:
        text = len(nodes.overlapping(label)) + len(placed.overlapping(label))
        return 4 * text + nodes.touches(label.grown(6)) + bool(all_pieces.overlapping(label) - own)

    labelled = []
    for line, size, own in zip(lines, sizes, pieces, strict=True):
        label = None
        if size:
            label = min(
                (Box.centred(point, size) for point in _label_points(line)), key=lambda box: hidden(box, own)
            )
            # Beside its line is a worse place than on it, but better than over other text.
            shifts = (
                (x * far * (size[0] / 2 + 3), y * far * (size[1] / 2 + 3))
                for far in range(7)
                for x, y in _SIDES
            )
            beside = (Box.centred((label.x + x, label.y + y), size) for x, y in shifts)
            label = next((box for box in beside if not (nodes.touches(box) or placed.touches(box))), label)
            placed.add(label)
        labelled.append(replace(line, label=label))
    return labelled


def _label_points(line: EdgePath) -> Iterator[Point]:
    """Places for a label, the best first."""
    if line.curved:
        yield from map(line.at, (0.5, 0.6, 0.7, 0.4, 0.8, 0.3))
        return
    pieces = list(pairwise(line.points))
    # A label near the start says which node picks the route, but it needs a piece that it does not hide.
    for (x1, y1), (x2, y2) in sorted(pieces, key=lambda piece: -min(dist(*piece), 90)):
        for share in (0.5, 0.3, 0.7, 0.15, 0.85):
            yield x1 + (x2 - x1) * share, y1 + (y2 - y1) * share
