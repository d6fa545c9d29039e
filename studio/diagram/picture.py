"""A graph drawn as the canvas draws it, as SVG or PNG."""

from __future__ import annotations

from collections.abc import Sequence
from math import dist, sqrt

import resvg_py

from studio.diagram.cards import Cards
from studio.diagram.fonts import MEDIUM, text_width
from studio.diagram.geometry import CARD, CARD_IN_A_RUN, PILL, Box, Direction, Point, frame_around, size_of
from studio.diagram.layout import auto_layout, direction_of, positions
from studio.diagram.outline import Outline, edge_label, visible
from studio.diagram.overlay import Overlay
from studio.diagram.routing import ARROW, EdgePath, route
from studio.diagram.svg import FAMILIES, SvgWriter, element, number, rectangle, tooltip
from studio.diagram.theme import Theme, mix
from studio.errors import InputError
from studio.graph.fields import END, START
from studio.graph.model import Edge

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000

_MARGIN = 36
_SHARP = 2  # PNG pixels for each canvas pixel
_LEGIBLE = 0.55
_DASHES = {"error": "6 4", "timeout": "6 4", "jump": "0.5 4.5"}


class Picture:
    def __init__(
        self, outline: Outline, theme: Theme, direction: Direction | None, overlay: Overlay | None
    ) -> None:
        self._outline, self._theme, self._overlay = outline, theme, overlay
        self._svg = svg = SvgWriter()
        cards = Cards(outline, overlay, theme, svg)
        corners, direction = _placed(outline, direction)
        card = CARD_IN_A_RUN if overlay else CARD
        boxes = {name: Box.at(corners[name], size_of(name, card)) for name in outline.names}
        boxes |= _lined_up_pills(outline.edges, boxes, direction)
        groups = {
            name: frame_around(boxes[member] for member in inside) for name, inside in outline.groups.items()
        }
        labels = [svg.fit(edge_label(edge), 220, 11) for edge in outline.edges]
        sizes = [(text_width(label, 11) + 16, 19) if label else None for label in labels]
        lines = route(outline.edges, sizes, boxes, list(groups.values()), direction)
        edges = sorted(zip(outline.edges, lines, labels, strict=True), key=lambda e: e[0] in outline.taken)

        self._extent = Box.around(
            [
                *boxes.values(),
                *groups.values(),
                *(Box.through(line.points) for line in lines),
                *(line.label for line in lines if line.label),
            ]
        )
        self._parts = [
            *(
                rectangle(box, 14, fill=theme.group, stroke=self._faint(theme.border))
                for box in groups.values()
            ),
            *(self._line(edge, line) for edge, line, _ in edges),
            *(self._group_name(name, box) for name, box in groups.items()),
            *(cards.draw(name, box) for name, box in boxes.items()),
            *(self._label(edge, label, line.label) for edge, line, label in edges if line.label),
        ]
        if overlay and str(overlay):
            self._add_caption(visible(str(overlay)))
        self._extent = self._extent.grown(_MARGIN)

    @property
    def warnings(self) -> list[str]:
        return list(self._svg.warnings)

    def svg(self, width: int | None = None, height: int | None = None) -> str:
        return self._document(*self._size(width, height, 1), with_fonts=True)

    def png(self, width: int | None = None, height: int | None = None) -> bytes:
        extent = self._extent
        scale = min(
            _SHARP,
            MAX_SIDE / max(extent.width, extent.height),
            sqrt(MAX_PIXELS / (extent.width * extent.height)) * 0.99,
        )
        if width is None and height is None and scale < _LEGIBLE:
            self._svg.warnings[
                "The graph is too large for its text to be read in a PNG. Use SVG or HTML."
            ] = None
        width, height = self._size(width, height, scale)
        if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
            raise InputError(
                f"A PNG of {width} by {height} is too large: the most is {MAX_SIDE:,} pixels a side "
                f"and {MAX_PIXELS:,} in all. Ask for a smaller one, or use SVG."
            )
        return resvg_py.svg_to_bytes(
            svg_string=self._document(width, height, with_fonts=False),
            background=self._theme.background,
            skip_system_fonts=True,
            font_files=sorted(face.path for face in self._svg.faces),
        )

    def _size(self, width: int | None, height: int | None, scale: float) -> tuple[int, int]:
        """The size asked for. A side that is not given follows from the other, or from `scale`."""
        extent = self._extent
        scale = width / extent.width if width else height / extent.height if height else scale
        return width or max(1, round(extent.width * scale)), height or max(1, round(extent.height * scale))

    def _document(self, width: int, height: int, with_fonts: bool) -> str:
        extent = self._extent
        scale = min(width / extent.width, height / extent.height)
        view = Box.centred((extent.x, extent.y), (width / scale, height / scale))
        content = [
            tooltip(self._outline.title or "Graph"),
            self._svg.definitions(with_fonts),
            rectangle(view.grown(1), 0, fill=self._theme.background),
            *self._parts,
        ]
        return element(
            "svg",
            "\n" + "\n".join(content) + "\n",
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=" ".join(map(number, (view.left, view.top, view.width, view.height))),
            font_family=FAMILIES,
            text_rendering="geometricPrecision",  # or a renderer may round each letter to a wider pixel
            **{"xml:space": "preserve"},
        )

    def _faint(self, colour: str) -> str:
        return mix(colour, self._theme.background, 0.45)

    def _colour(self, edge: Edge) -> str:
        colour = self._theme.edge(edge.kind)
        if edge in self._outline.taken:
            return self._theme.accent if colour == self._theme.line else colour
        return self._faint(colour) if self._overlay else colour

    def _line(self, edge: Edge, line: EdgePath) -> str:
        colour = self._colour(edge)
        *way, tip = line.points
        base = _towards(tip, way[-1], ARROW)
        across = ((base[1] - tip[1]) * 0.55, (tip[0] - base[0]) * 0.55)
        wings = [(base[0] + side * across[0], base[1] + side * across[1]) for side in (1, -1)]
        stroke = element(
            "path",
            d=f"M{_at(way[0])}C{_at(*way[1:])}" if line.curved else _rounded([*way, base]),
            fill="none",
            stroke=colour,
            stroke_width=2 if edge in self._outline.taken or edge.kind == "jump" else 1.5,
            stroke_dasharray=_DASHES.get(edge.kind),
            stroke_linecap="round" if edge.kind == "jump" else None,
        )
        return element(
            "g",
            stroke + element("path", d=f"M{_at(tip, *wings)}Z", fill=colour),
            data_from=visible(edge.source),
            data_to=visible(edge.target),
            data_label=edge_label(edge),
            data_state="taken" if edge in self._outline.taken else None,
        )

    def _label(self, edge: Edge, label: str, box: Box) -> str:
        theme = self._theme
        colour = self._colour(edge) if edge in self._outline.taken else theme.edge(edge.kind)
        shape = rectangle(box, box.height / 2, fill=theme.card, stroke=self._faint(theme.border))
        ink = theme.muted if colour == theme.line else colour
        return shape + self._svg.text(label, (box.x, box.y), 11, ink, centred=True)

    def _group_name(self, name: str, box: Box) -> str:
        label = self._svg.fit(visible(name), box.width - 32, 11.5, MEDIUM)
        behind = Box.at((box.left + 13, box.top + 7), (text_width(label, 11.5, MEDIUM) + 8, 16))
        text = self._svg.text(label, (behind.left + 4, behind.y), 11.5, self._theme.muted, MEDIUM)
        return element("g", rectangle(behind, 4, fill=self._theme.group) + text, data_group=visible(name))

    def _add_caption(self, caption: str) -> None:
        caption = self._svg.fit(caption, 800, 12.5, MEDIUM)
        size = (text_width(caption, 12.5, MEDIUM) + 28, 28)
        box = Box.centred((self._extent.x, self._extent.bottom + 44), size)
        accent = self._theme.accent
        self._parts.append(rectangle(box, 14, fill=self._theme.tint(accent)))
        self._parts.append(self._svg.text(caption, (box.x, box.y), 12.5, accent, MEDIUM, centred=True))
        self._extent = Box.around((self._extent, box))


def _placed(outline: Outline, direction: Direction | None) -> tuple[dict[str, Point], Direction]:
    """The saved positions, unless they run another way than the one asked for."""
    graph = outline.graph
    if graph.layout.keys() & outline.names:
        corners = positions(graph)
        saved = direction_of(graph, corners)
        if direction in (None, saved):
            return corners, saved
    return auto_layout(graph, direction or "TD"), direction or "TD"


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


def _at(*points: Point) -> str:
    return " ".join(f"{number(x)},{number(y)}" for x, y in points)


def _towards(start: Point, end: Point, distance: float) -> Point:
    share = distance / (dist(start, end) or 1)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _rounded(points: Sequence[Point]) -> str:
    path = f"M{_at(points[0])}"
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        radius = min(12, dist(before, corner) / 2, dist(corner, after) / 2)
        path += f"L{_at(_towards(corner, before, radius))}Q{_at(corner, _towards(corner, after, radius))}"
    return f"{path}L{_at(points[-1])}"
