"""Closes a layout up, and folds it into rows or columns as text is broken into lines."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, pairwise
from math import sqrt

from studio.diagram.geometry import Box, Point, size_of
from studio.diagram.outline import Outline
from studio.diagram.scene import Arrangement, Sizes

_GAP = 56  # between two bands, for one edge
_LANE = 20  # for each further edge
_STEP = 40  # between two ranks, for a straight edge with no label
_FRAME = 24
_FEW_CUTS = 12
_MOST_FOLDS = 3  # when every choice of cuts is tried


class Folding:
    """A layout as a list of ranks, to be cut into bands. Boxes are kept as if it ran top down."""

    def __init__(self, outline: Outline, arrangement: Arrangement, sizes: Sizes) -> None:
        self._direction = arrangement.direction
        boxes = {name: Box.at(arrangement.corners[name], size_of(name)) for name in outline.names}
        along = {name: self._upright(box).y for name, box in boxes.items()}
        middles = sorted(set(along.values()))
        self._rank = rank = {name: bisect_left(middles, middle) for name, middle in along.items()}
        grouped = {name for members in outline.groups.values() for name in members}
        ranks: list[list[Box]] = [[] for _ in middles]
        for name, box in boxes.items():
            drawn = Box.at(box[:2], size_of(name, sizes.card))
            ranks[rank[name]].append(self._upright(drawn.grown(_FRAME if name in grouped else 0)))
        self._ranks = [Box.around(members) for members in ranks]
        self._corners = dict(arrangement.corners)
        self._crossing = self._spanning((edge.source, edge.target) for edge in outline.edges)
        groups = self._spanning(pair for members in outline.groups.values() for pair in pairwise(members))
        self._close_up(outline, boxes, sizes, groups)
        # A cut goes through no group, and leaves neither the start nor the end alone in a band.
        cards = [rank[name] for name in outline.graph.nodes] or [0]
        self._cuts = [cut for cut in range(min(cards) + 1, max(cards) + 1) if not groups[cut]]

    def _close_up(self, outline: Outline, boxes: dict[str, Box], sizes: Sizes, groups: list[int]) -> None:
        """Leaves only as much room after each rank as the edges from it need."""
        needs = [float(_STEP)] * len(self._ranks)
        for edge, label in zip(outline.edges, sizes.labels, strict=True):
            first, last = self._rank[edge.source], self._rank[edge.target]
            if last > first:
                aside = abs(self._upright(boxes[edge.source]).x - self._upright(boxes[edge.target]).x)
                length = label[self._direction == "TD"] if label else 0
                needs[first] = max(needs[first], _STEP + length + min(aside / 10, 30))
        # Inside a group, no frame comes between two ranks.
        gaps = (
            after.top - rank.bottom + _FRAME * bool(inside)
            for (rank, after), inside in zip(pairwise(self._ranks), groups[1:], strict=False)
        )
        saved = [0, *accumulate(max(round(gap - need), 0) for gap, need in zip(gaps, needs, strict=False))]
        self._ranks = [
            box._replace(top=box.top - by, bottom=box.bottom - by)
            for box, by in zip(self._ranks, saved, strict=True)
        ]
        for name, rank in self._rank.items():
            (x, y), by = self._corners[name], saved[rank]
            self._corners[name] = (x, y - by) if self._direction == "TD" else (x - by, y)

    def choices(self, shape: float) -> Iterator[tuple[int, ...]]:
        """Sets of ranks at which new bands could begin, to fill a picture of this shape."""
        yield ()
        if len(self._cuts) <= _FEW_CUTS:
            for folds in range(1, _MOST_FOLDS + 1):
                yield from combinations(self._cuts, folds)
            return
        whole = Box.around(self._ranks)
        breadth = sum(rank.width for rank in self._ranks) / len(self._ranks) + _GAP
        ideal = sqrt(whole.height / breadth * (shape if self._direction == "TD" else 1 / shape))
        for bands in range(max(2, int(ideal * 0.6)), int(ideal * 1.3) + 2):
            reach = len(self._ranks) / bands
            yield tuple(sorted({self._cut_near(reach * n, reach / 5) for n in range(1, bands)}))

    def crossings(self, cuts: Sequence[int]) -> int:
        """How many times an edge goes from one band to the next."""
        return sum(self._crossing[cut] for cut in cuts)

    def size(self, cuts: Sequence[int], room: float = 0) -> Point:
        """Roughly how large the folded graph is."""
        whole = self._upright(Box.around(place for _, place in self._bands(cuts, room)))
        return whole.width, whole.height

    def folded(self, cuts: Sequence[int], room: float = 0) -> Arrangement:
        """`room` is added between the bands."""
        moves = [
            self._upright(Box.at((place.left - band.left, place.top - band.top), (0, 0)))
            for band, place in self._bands(cuts, room)
        ]
        corners = {}
        for name, rank in self._rank.items():
            move, (x, y) = moves[bisect_left(cuts, rank + 1)], self._corners[name]
            corners[name] = (x + move.left, y + move.top)
        return Arrangement(corners, self._direction)

    def _bands(self, cuts: Sequence[int], room: float) -> Iterator[tuple[Box, Box]]:
        """Where each band is, and where it goes."""
        left = 0.0
        for first, end in pairwise((0, *cuts, len(self._ranks))):
            band = Box.around(self._ranks[first:end])
            yield band, Box.at((left, 0), (band.width, band.height))
            left += band.width + _GAP + room + _LANE * min(max(self._crossing[end] - 1, 0), 8)

    def _cut_near(self, rank: float, leeway: float) -> int:
        return min(self._cuts, key=lambda cut: abs(cut - rank) / leeway + self._crossing[cut])

    def _spanning(self, pairs: Iterator[tuple[str, str]]) -> list[int]:
        """For each rank, how many pairs of nodes a cut before it would part."""
        changes = [0] * (len(self._ranks) + 1)
        for pair in pairs:
            first, last = sorted(self._rank[name] for name in pair)
            changes[first + 1] += 1
            changes[last + 1] -= 1
        return list(accumulate(changes))

    def _upright(self, box: Box) -> Box:
        return box if self._direction == "TD" else box.transposed()
