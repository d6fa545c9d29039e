"""A small picture of a graph's shape, for a card: each node as its kind's icon, in the order of a run.

It has a plain layout of its own. At this size the canvas's cards could not be read, most graphs would be
too tall, and Graphviz would cost a process for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from graphlib import TopologicalSorter
from math import ceil
from statistics import fmean

from studio.diagram.geometry import Box, Point
from studio.diagram.outline import Outline, visible
from studio.diagram.ranks import Ranks
from studio.diagram.svg import FAMILIES, SvgWriter, element, number, rectangle, shortened
from studio.diagram.theme import Theme
from studio.graph.fields import END, START
from studio.graph.model import Edge, Graph

WIDTH, HEIGHT = 300, 150
MOST_NODES = 300  # the first of a larger graph

_TILE, _DOT, _STEP, _ROW, _MARGIN = 32, 10, 62, 56, 6
_LEGIBLE, _RECOGNISABLE = 0.58, 0.3  # the least scales at which names, and icons, are drawn
_UNFOLDED = 0.5  # A graph that would be smaller than this goes on in another line, in the other direction.


@dataclass(frozen=True)
class _Place:
    column: int
    x: float
    y: float
    heading: int  # 1 in a line that runs to the right, else -1
    radius: float

    def side(self, sign: int) -> Point:
        """Where edges leave (1) or arrive (-1)."""
        return self.x + sign * self.heading * self.radius, self.y


def miniature(graph: Graph, theme: Theme) -> str:
    """An SVG with no background. Python files are parsed for their jumps, and never run."""
    outline, svg = Outline(graph), SvgWriter()
    places = _places(_columns(outline))
    extent = Box.through((place.x, place.y) for place in places.values()).grown(_TILE / 2 + _MARGIN)
    turns = 14 * any(place.heading < 0 for place in places.values())
    extent = Box(extent.left - turns, extent.top - 10, extent.right + turns, extent.bottom + 10)
    scale = min(WIDTH / extent.width, HEIGHT / extent.height, 1.15)
    edges = {(e.source, e.target): e for e in outline.edges if e.source in places and e.target in places}
    taken = {(place.column, place.y) for place in places.values()}
    parts = [
        _line(edge, places, taken, theme) for edge in edges.values() if not _is_doubled(edge, edges, places)
    ]
    parts += [_node(name, outline.graph, place, scale, theme, svg) for name, place in places.items()]
    view = Box.centred((extent.x, extent.y), (WIDTH / scale, HEIGHT / scale))
    return _document(svg.definitions(with_fonts=True) + "".join(parts), view)


def blank() -> str:
    return _document("", Box(0, 0, WIDTH, HEIGHT))


def _document(content: str, view: Box) -> str:
    box = " ".join(map(number, (view.left, view.top, view.width, view.height)))
    size = {"width": WIDTH, "height": HEIGHT}
    return element(
        "svg", content, xmlns="http://www.w3.org/2000/svg", viewBox=box, font_family=FAMILIES, **size
    )


def _columns(outline: Outline) -> list[list[str]]:
    """Each node comes after those that lead to it, and as nearly opposite them as it can."""
    sources: dict[str, list[str]] = {name: [] for name in outline.names}
    for source, target in Ranks(outline.graph).links:
        if source in sources and target in sources:
            sources[target].append(source)
    order, rank = list(TopologicalSorter(sources).static_order()), dict[str, int]()
    for name in order:
        rank[name] = max((rank[source] + 1 for source in sources[name]), default=int(name != START))
    if END in rank:
        rank[END] = max(place + (name != END) for name, place in rank.items())
    ranks = defaultdict[int, list[str]](list)
    for name in sorted(outline.names, key=rank.__getitem__)[:MOST_NODES]:
        ranks[rank[name]].append(name)
    row: dict[str, float] = {}
    for names in ranks.values():
        names.sort(key=lambda name: fmean([row[source] for source in sources[name]] or [MOST_NODES]))
        row |= {name: index - (len(names) - 1) / 2 for index, name in enumerate(names)}
    most = max(5, ceil((len(row) / 2) ** 0.5))
    return [names[first : first + most] for names in ranks.values() for first in range(0, len(names), most)]


def _places(columns: list[list[str]]) -> dict[str, _Place]:
    def lines_of(length: int) -> list[list[list[str]]]:
        return [columns[first : first + length] for first in range(0, len(columns), length)]

    def scale(length: int) -> float:
        rows = sum(max(map(len, line)) for line in lines_of(length))
        return min(WIDTH / (length * _STEP), HEIGHT / (rows * _ROW))

    length = len(columns)
    if scale(length) < _UNFOLDED:
        length = max(range(length, 0, -1), key=scale)
    places, top = {}, 0.0
    for line_number, line in enumerate(lines_of(length)):
        heading, height = (-1 if line_number % 2 else 1), max(map(len, line)) * _ROW
        for index, names in enumerate(line):
            x = _STEP * (index if heading > 0 else length - 1 - index)
            for row, name in enumerate(names):
                y = top + height / 2 + (row - (len(names) - 1) / 2) * _ROW
                radius = (_DOT if name in (START, END) else _TILE) / 2
                pulled_in = {START: 14, END: -14}.get(name, 0) * heading * (len(columns) > 2)
                places[name] = _Place(line_number * length + index, x + pulled_in, y, heading, radius)
        top += height
    return places


def _is_doubled(edge: Edge, edges: Container[tuple[str, str]], places: dict[str, _Place]) -> bool:
    """Whether it only leads back along another edge, and an arch for it would cross a node's neighbours."""
    source, target = places[edge.source], places[edge.target]
    return source.column == target.column + 1 and source.y != target.y and (edge.target, edge.source) in edges


def _line(edge: Edge, places: dict[str, _Place], taken: set[tuple[int, float]], theme: Theme) -> str:
    source, target = places[edge.source], places[edge.target]
    between = range(source.column + 1, target.column)
    is_blocked = source.y == target.y and any((column, source.y) in taken for column in between)
    if target.column <= source.column or is_blocked:  # over the top
        spread = 7 if source is target else 0
        start, end = (
            (source.x + spread, source.y - source.radius),
            (target.x - spread, target.y - target.radius),
        )
        above = min(source.y, target.y) - _TILE / 2 - 20
        points = [start, (start[0], above), (end[0], above), end]
    else:
        start, end = source.side(1), target.side(-1)
        reach = abs(end[0] - start[0]) / 2 if source.heading == target.heading else 22
        points = [
            start,
            (start[0] + source.heading * reach, start[1]),
            (end[0] - target.heading * reach, end[1]),
            end,
        ]
    first, *rest = (f"{number(x)},{number(y)}" for x, y in points)
    return element(
        "path",
        d=f"M{first}C{' '.join(rest)}",
        fill="none",
        stroke=theme.edge(edge.kind),
        stroke_width=1.4,
        stroke_dasharray=None if edge.kind == "plain" else "3 3",
    )


def _node(name: str, graph: Graph, place: _Place, scale: float, theme: Theme, svg: SvgWriter) -> str:
    centre = place.x, place.y
    box = Box.centred(centre, (2 * place.radius, 2 * place.radius))
    if name in (START, END):
        return rectangle(
            box,
            place.radius,
            fill=theme.text if name == START else theme.card,
            stroke=theme.text,
            stroke_width=1.5,
        )
    node = graph.nodes[name]
    hue = theme.hue(node.hue)
    if scale < _RECOGNISABLE:
        return rectangle(box, 9, fill=hue)
    tile = rectangle(box, 9, fill=theme.tint(hue), stroke=hue, stroke_opacity=0.45)
    label = ""
    if scale >= _LEGIBLE:
        text = shortened(visible(name), _STEP - 4, 10.5)
        label = svg.text(text, (place.x, box.bottom + 9), 10.5, theme.muted, centred=True)
    return tile + svg.icon(node.icon, centre, 20, hue) + label
