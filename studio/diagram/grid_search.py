"""A grid search for an edge's path: the last resort among nodes that were placed by hand."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from math import dist

from studio.diagram.geometry import Box, BoxIndex, Point

_CLEARANCE = 14
_CORNER = 70
_MOST_OBSTACLES = 60


def shortest_path(source: Box, target: Box, nodes: BoxIndex) -> list[Point] | None:
    """The shortest path around the nearby nodes, or `None` if there is none or they are too many."""
    near = nodes.overlapping(Box.around((source, target)).grown(250))
    if len(near) > _MOST_OBSTACLES:
        return None
    margins = [box.grown(_CLEARANCE) for box in near]
    xs = sorted({source.x, target.x, *(x for box in margins for x in (box.left, box.right))})
    ys = sorted({source.y, target.y, *(y for box in margins for y in (box.top, box.bottom))})
    columns, rows = ({at: number for number, at in enumerate(line)} for line in (xs, ys))
    goals = {outside: port for port, outside in _ports(target)}
    queue = [(0.0, [port, outside]) for port, outside in _ports(source) if outside not in goals]
    heapify(queue)
    seen = set()
    while queue:
        cost, path = heappop(queue)
        before, here = path[-2:]
        if here in goals:
            return [*path, goals[here]]
        vertical = before[0] == here[0]
        if (here, vertical) in seen:
            continue
        seen.add((here, vertical))
        column, row = columns[here[0]], rows[here[1]]
        steps = [(x, here[1]) for x in xs[max(column - 1, 0) : column + 2]]
        steps += [(here[0], y) for y in ys[max(row - 1, 0) : row + 2]]
        for step in steps:
            if step != here and not nodes.touches(Box.through((here, step)).grown(_CLEARANCE / 2)):
                turn = _CORNER * (vertical != (step[0] == here[0]))
                heappush(queue, (cost + dist(here, step) + turn, [*path, step]))
    return None


def _ports(box: Box) -> list[tuple[Point, Point]]:
    """The middle of each side, and the point just outside it."""

    def middles(of: Box) -> list[Point]:
        return [(of.left, box.y), (of.right, box.y), (box.x, of.top), (box.x, of.bottom)]

    return list(zip(middles(box), middles(box.grown(_CLEARANCE)), strict=True))
