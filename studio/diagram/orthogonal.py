"""Routes edges around the nodes with right angles: loop-backs, and others that cannot go straight down.

A path leaves by a side or the bottom, follows one free vertical lane, and enters by a side or the top.
Of the few such paths, the router takes the one that is shortest and crosses the least.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import dist, inf

from studio.diagram.geometry import Box, BoxIndex, Point
from studio.diagram.grid_search import shortest_path

_CLEARANCE = 30  # between a lane and a node
_SPACING = 18  # between two lanes
_STUB = 22  # from the top or bottom of a node to the first corner

# The penalty for each flaw of a path, in pixels of length.
_CORNER, _CROSSING, _SHARED, _THROUGH_A_NODE = 70, 260, 800, 100_000


class OrthogonalRouter:
    def __init__(self, nodes: Sequence[Box], groups: Sequence[Box]) -> None:
        self._nodes, self._groups = nodes, groups
        self._solid = BoxIndex(nodes)
        self._vertical, self._horizontal, self._curved = BoxIndex(), BoxIndex(), BoxIndex()
        self._borders = BoxIndex(
            Box(x, box.top, x, box.bottom).grown(1) for box in groups for x in (box.left, box.right)
        )
        self._ports: set[Point] = set()

    def avoid_curve(self, curve: Sequence[Point]) -> None:
        for piece in pairwise(curve[::2]):
            self._curved.add(Box.through(piece).grown(0.5))

    def avoid(self, path: list[Point]) -> None:
        self._ports.update((path[0], path[-1]))
        for start, end in pairwise(path):
            (self._vertical if start[0] == end[0] else self._horizontal).add(
                Box.through((start, end)).grown(0.5)
            )

    def find(self, source: Box, target: Box, label: Point) -> list[Point]:
        """The corners of the best path from `source` to `target`, with room for a label of that size."""
        paths = sorted(map(_without_needless_corners, self._candidates(source, target, label)), key=_length)
        best, lowest = paths[0], inf
        for path in paths:
            if _length(path) >= lowest:
                break
            if (cost := _length(path) + self._penalty(path, source, target)) < lowest:
                best, lowest = path, cost
        if lowest >= _THROUGH_A_NODE + _length(best) and (
            found := shortest_path(source, target, self._solid)
        ):
            return _without_needless_corners(found)
        return best

    def _candidates(self, source: Box, target: Box, label: Point) -> Iterator[list[Point]]:
        yield from self._straight_across(source, target)
        ends = Box.around((source, target))
        top, bottom = ends.top - 3 * _STUB, ends.bottom + 3 * _STUB
        near = [box for box in self._nodes if box.top < bottom and box.bottom > top]
        near += [box for box in self._groups if not box.overlaps(source) and not box.overlaps(target)]
        downwards = 1 if target.y > source.y else -1
        for by_side_out, by_side_in in product((True, False), repeat=2):
            if by_side_out and by_side_in and abs(source.y - target.y) < source.height:
                continue
            start = source.y if by_side_out else source.bottom + _STUB
            end = target.y if by_side_in else target.top - _STUB
            for lane in self._lanes(near, source, target, sorted((start, end)), label[0]):
                out = self._arm(source, lane, by_side_out, 1, -downwards)
                into = self._arm(target, lane, by_side_in, -1, downwards)
                if out and into:
                    yield out + into[::-1]

    def _straight_across(self, source: Box, target: Box) -> Iterator[list[Point]]:
        top, bottom = max(source.top, target.top), min(source.bottom, target.bottom)
        if bottom - top < 20 or source.overlaps(target.grown(8)):
            return
        start, end = (source.right, target.left) if source.x < target.x else (source.left, target.right)
        apart = min(64, (bottom - top) * 0.38)
        for offset in (0, apart, -apart):
            y = (top + bottom) / 2 + offset
            if top + 6 <= y <= bottom - 6 and self._ports.isdisjoint({(start, y), (end, y)}):
                yield [(start, y), (end, y)]
                return

    def _lanes(
        self, obstacles: list[Box], source: Box, target: Box, span: list[float], label_width: float
    ) -> Iterator[float]:
        """Free lanes over a span of heights: those nearest to the two nodes, and the two outermost."""
        top, bottom = span
        gaps, reached = [], -inf
        for box in sorted(box for box in obstacles if box.top < bottom + 8 and box.bottom > top - 8):
            if box.left - reached >= _SPACING * 2:
                gaps.append((reached, box.left))
            reached = max(reached, box.right)
        gaps.append((reached, inf))
        clearance = max(_CLEARANCE, label_width / 2 + 14)
        preferences = {min(source.left, target.left) - clearance, max(source.right, target.right) + clearance}
        preferences |= {source.x, target.x} if source != target else set()
        lanes = set()
        for preferred in preferences:
            nearest = sorted(gaps, key=lambda gap: max(gap[0] - preferred, preferred - gap[1]))[:2]
            for left, right in {*nearest, gaps[0], gaps[-1]}:
                margin = min(clearance, (right - left) / 2)
                lane = min(max(preferred, left + margin), right - margin)
                lanes.add(self._unused(lane, left, right, top, bottom, clearance))
        yield from sorted(lanes)

    def _unused(
        self, lane: float, left: float, right: float, top: float, bottom: float, room: float
    ) -> float:
        """The lane, or the nearest one in the same gap that no line or border runs along."""
        apart = max(_SPACING, room - 6) if left == -inf or right == inf else _SPACING
        for shift in range(16):
            for x in (lane + shift * apart / 2, lane - shift * apart / 2):
                strip = Box(x - apart + 1, top, x + apart - 1, bottom)
                if left + 16 <= x <= right - 16 and not (
                    self._vertical.touches(strip) or self._borders.touches(Box(x - 22, top, x + 22, bottom))
                ):
                    return x
        return lane

    def _arm(self, box: Box, lane: float, by_side: bool, face: int, outer: int) -> list[Point] | None:
        """The points from a node to a lane. `face` is 1 for the bottom and -1 for the top.

        On a side, later lines take ports towards `outer`, so that they nest round the earlier ones.
        """
        if by_side:
            if box.left - 16 < lane < box.right + 16:
                return None
            x = box.left if lane < box.x else box.right
            offsets = [step * outer for step in (0, 14, -14, 28, -28) if abs(step) <= box.height / 2 - 10]
            port = self._free([(x, box.y + offset) for offset in offsets])
            return [port, (lane, port[1])]
        y = box.bottom if face > 0 else box.top
        side = 1 if lane > box.x else -1
        ports = [(box.x + side * box.width * share, y) for share in (0.34, 0.27, 0.41)]
        if abs(lane - box.x) < 1 and not self._curved.touches(Box(lane, y, lane, y).grown(_STUB / 2)):
            ports.insert(0, (lane, y))
        x = self._free(ports)[0]
        levels = [y + face * (_STUB + extra) for extra in (0, 10, 20)]
        free = (
            at for at in levels if not self._horizontal.touches(Box.through([(x, at), (lane, at)]).grown(4))
        )
        level = next(free, levels[0])
        return [(x, y), (x, level), (lane, level)]

    def _free(self, ports: list[Point]) -> Point:
        return next((port for port in ports if port not in self._ports), ports[0])

    def _penalty(self, path: list[Point], source: Box, target: Box) -> float:
        cost = 0
        for number, (start, end) in enumerate(pairwise(path)):
            piece = Box.through((start, end))
            own = {source} if number == 0 else set()
            own |= {target} if number == len(path) - 2 else set()
            hit = (
                self._solid.overlapping(piece.grown(6)) - own | self._solid.overlapping(piece.grown(-1)) & own
            )
            along, across = (
                (self._vertical, self._horizontal)
                if start[0] == end[0]
                else (self._horizontal, self._vertical)
            )
            cost += _THROUGH_A_NODE * len(hit) + _SHARED * along.touches(piece.grown(3))
            cost += _CROSSING * (
                len(across.overlapping(piece)) + min(len(self._curved.overlapping(piece)), 3)
            )
            cost += _SHARED * (dist(start, end) < 12)
        return cost


def _length(path: list[Point]) -> float:
    return sum(dist(start, end) + _CORNER for start, end in pairwise(path))


def _without_needless_corners(path: list[Point]) -> list[Point]:
    kept = [path[0]]
    for point, after in pairwise(path[1:]):
        if not any(kept[-1][axis] == point[axis] == after[axis] for axis in (0, 1)):
            kept.append(point)
    return [*kept, path[-1]]
