"""Where the nodes go: at their saved positions, or where Graphviz puts them.

Graphviz gives positions only. It sees boxes and the edges that point forwards; loop-backs are left out,
since they are drawn around the nodes afterwards.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import count

from studio.diagram.geometry import (
    CARD,
    CARD_IN_A_RUN,
    GRID,
    Box,
    BoxIndex,
    Direction,
    Point,
    as_direction,
    on_grid,
    size_of,
    snap,
)
from studio.diagram.graphviz import LARGE, run_dot
from studio.diagram.ranks import Ranks
from studio.graph.fields import END, START
from studio.graph.model import Graph

_POINTS_PER_INCH = 72
_STEP: dict[Direction, Point] = {"TD": (0, 130), "LR": (300, 0)}


def auto_layout(graph: Graph, direction: str = "TD") -> dict[str, Point]:
    """The top left corner of every node, `START` and `END` included, whatever positions are saved."""
    names = [START, *graph.nodes, END]
    direction = as_direction(direction)
    corners = {}
    for line in run_dot(_dot_source(graph, names, direction), "plain").splitlines():
        if line.startswith("node "):
            _, number, x, y, *_ = line.split()
            name = names[int(number)]
            # Centres are snapped first, so that what Graphviz lined up stays lined up.
            across, along = snap(float(x) * _POINTS_PER_INCH), snap(-float(y) * _POINTS_PER_INCH)
            right, down = (across, along) if direction == "TD" else (along, across)
            card = Box.at((right, down), CARD)
            corners[name] = Box.centred((card.x, card.y), size_of(name))[:2]
    left, top = (side // GRID * GRID for side in Box.through(corners.values())[:2])
    return {name: (corners[name][0] - left, corners[name][1] - top) for name in names}


def positions(graph: Graph) -> dict[str, Point]:
    """The saved positions. A node that has none goes near a neighbour, clear of the other nodes."""
    names = [START, *graph.nodes, END]
    placed = {name: graph.layout[name] for name in names if name in graph.layout}
    if not placed:
        return auto_layout(graph)
    direction = direction_of(graph, placed)
    # A few unplaced nodes go one step from a neighbour. Many keep the shape of the automatic layout.
    guide = auto_layout(graph, direction) if len(placed) < len(names) / 2 else None
    taken = BoxIndex(Box.at(corner, size_of(name, CARD_IN_A_RUN)) for name, corner in placed.items())
    for name, neighbour, sign in _unplaced(graph, names, placed):
        if neighbour is None:
            extent = Box.through(placed.values())
            beyond = (extent.left, extent.bottom) if direction == "TD" else (extent.right, extent.top)
            preferred = _moved(beyond, _STEP[direction])
        elif guide:
            preferred = _moved(placed[neighbour], _moved(guide[name], guide[neighbour], -1))
        else:
            centre = _moved(placed[neighbour], size_of(neighbour), 0.5)
            preferred = _moved(_moved(centre, _STEP[direction], sign), size_of(name), -0.5)
        box = _free_place(preferred, size_of(name, CARD_IN_A_RUN), direction, taken)
        taken.add(box)
        placed[name] = (box.left, box.top)
    return {name: placed[name] for name in names}


def direction_of(graph: Graph, corners: Mapping[str, Point]) -> Direction:
    """The direction in which most edges point."""
    votes: Counter[Direction] = Counter()
    for edge in graph.edges:
        if edge.source in corners and edge.target in corners:
            source, target = (Box.at(corners[name], size_of(name)) for name in (edge.source, edge.target))
            votes["TD"] += target.top >= source.bottom
            votes["LR"] += target.left >= source.right
    return "LR" if votes["LR"] > votes["TD"] else "TD"


def group_members(graph: Graph) -> dict[str, list[str]]:
    """The groups that hold any node. A node that several groups name is drawn in the first."""
    members: dict[str, list[str]] = {}
    free = set(graph.nodes)
    for group, names in graph.groups.items():
        for name in names:
            if name in free:
                free.remove(name)
                members.setdefault(group, []).append(name)
    return members


def _dot_source(graph: Graph, names: list[str], direction: Direction) -> str:
    """The DOT text to lay out. It is always top down, so a left-to-right graph is transposed."""
    number = {name: index for index, name in enumerate(names)}
    ranks = Ranks(graph)
    longest_label = max((len(edge.route or "") for edge in graph.edges), default=0)
    between_ranks = 56 if direction == "TD" else min(max(80, 7 * longest_label + 60), 220)
    between_siblings = 60 if direction == "TD" else 36
    lines = [
        "splines=none; newrank=true",
        f"ranksep={_inches(between_ranks)}; nodesep={_inches(between_siblings)}",
        "nslimit=2; nslimit1=2; mclimit=0.2; searchsize=10" if len(names) > LARGE else "",
        'node [shape=box, fixedsize=true, label=""]',
    ]
    for name in names:
        width, height = size_of(name, CARD_IN_A_RUN)[:: 1 if direction == "TD" else -1]
        if name in ranks.beside:
            width += 80 if direction == "TD" else 60  # for the label of the edge that comes in from the side
        lines.append(f"{number[name]} [width={_inches(width)}, height={_inches(height)}]")
    for index, members in enumerate(group_members(graph).values()):
        inside = " ".join(str(number[name]) for name in members)
        lines.append(f"subgraph cluster{index} {{ margin=36; {inside} }}")
    for (source, target), weight in ranks.links.items():
        length = 0 if ranks.beside.get(target) == source else 1
        lines.append(f"{number[source]} -> {number[target]} [weight={weight}, minlen={length}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _inches(pixels: float) -> str:
    return f"{pixels / _POINTS_PER_INCH:.4f}"


def _moved(point: Point, by: Point, times: float = 1) -> Point:
    return (point[0] + by[0] * times, point[1] + by[1] * times)


def _unplaced(
    graph: Graph, names: list[str], placed: Mapping[str, Point]
) -> Iterator[tuple[str, str | None, int]]:
    """Each unplaced node, with a placed neighbour (if any) that it follows (1) or precedes (-1)."""
    neighbours: dict[str, list[tuple[str, int]]] = {name: [] for name in names}
    for edge in graph.edges:
        if edge.source in neighbours and edge.target in neighbours:
            neighbours[edge.source].append((edge.target, 1))
            neighbours[edge.target].append((edge.source, -1))
    seen = {*placed, END}
    queue = deque((name, other, sign) for name in placed for other, sign in neighbours[name])
    queue = deque(sorted(queue, key=lambda step: -step[2]))
    for stray in names:
        while queue:
            neighbour, name, sign = queue.popleft()
            if name not in seen:
                seen.add(name)
                yield name, neighbour, sign
                queue.extend((name, other, sign) for other, sign in neighbours[name])
        if stray not in seen:
            seen.add(stray)
            yield stray, None, 1
            queue.extend((stray, other, sign) for other, sign in neighbours[stray])
    if END not in placed:
        sources = (name for name, sign in neighbours[END] if sign < 0 and name != END)
        yield END, max(sources, key=lambda name: sum(placed[name]), default=None), 1


def _free_place(preferred: Point, size: Point, direction: Direction, taken: BoxIndex) -> Box:
    """The nearest position, sideways from the preferred one, where the node touches no other."""
    aside = (130, 0) if direction == "TD" else (0, 60)
    places = (_moved(preferred, aside, distance * side) for distance in count() for side in (1, -1))
    boxes = (Box.at(on_grid(place, size), size) for place in places)
    return next(box for box in boxes if not taken.touches(box.grown(24)))
