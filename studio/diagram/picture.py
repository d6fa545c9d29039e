"""A graph drawn as the canvas draws it, as SVG or PNG."""

from __future__ import annotations

from collections.abc import Sequence
from math import dist, sqrt

import resvg_py

from studio.diagram.card_text import card_text, trigger_text
from studio.diagram.cards import Cards
from studio.diagram.fonts import MEDIUM, text_width
from studio.diagram.geometry import CARD, CARD_IN_A_RUN, Box, BoxIndex, Direction, Point
from studio.diagram.notes import LINE_HEIGHT, PADDING, TEXT_SIZE, leader, note_lines
from studio.diagram.outline import Outline, edge_label, visible
from studio.diagram.overlay import Overlay
from studio.diagram.routing import ARROW, EdgePath
from studio.diagram.scene import Scene, Sizes, arranged
from studio.diagram.slide import LEAST_HEIGHT, best_scene
from studio.diagram.svg import FAMILIES, SvgWriter, element, number, rectangle, tooltip
from studio.diagram.theme import Theme, mix
from studio.errors import InputError
from studio.graph.model import Edge

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000

_MARGIN = 36
_SLIDE_MARGIN = 24
_CAPTION = 58  # the height that it adds
_SHARP = 2  # PNG pixels for each canvas pixel
_LEGIBLE = 0.55
_DASHES = {"error": "6 4", "timeout": "6 4", "jump": "0.5 4.5"}


class Picture:
    def __init__(
        self,
        outline: Outline,
        theme: Theme,
        direction: Direction | None,
        overlay: Overlay | None,
        shape: float | None = None,
    ) -> None:
        """With `shape`, a width over a height, the layout is the one that best fills such a slide."""
        self._outline, self._theme, self._overlay = outline, theme, overlay
        self._svg = svg = SvgWriter()
        texts = {name: card_text(outline, name, overlay, svg) for name in outline.graph.nodes}
        labels = [svg.fit(edge_label(edge), 220, 11) for edge in outline.edges]
        triggers = {name: trigger_text(outline, name, svg) for name in outline.graph.triggers}
        sizes = Sizes(
            CARD_IN_A_RUN if overlay else CARD,
            {name: text.growth for name, text in texts.items()},
            [(text_width(label, 11) + 16, 19) if label else None for label in labels],
            (CARD[0], CARD[1] + max((text.growth for text in triggers.values()), default=0)),
        )
        caption = visible(str(overlay or ""))
        if shape:
            around = (2 * _SLIDE_MARGIN, 2 * _SLIDE_MARGIN + _CAPTION * bool(caption))
            scene = best_scene(outline, direction, sizes, shape, around)
        else:
            scene = Scene(outline, arranged(outline, direction), sizes)
        ports = (Box.centred(line.points[end], (14, 2)) for line in scene.lines for end in (0, -1))
        cards, groups = Cards(outline, overlay, theme, svg, BoxIndex(ports)), scene.groups
        edges = sorted(
            zip(outline.edges, scene.lines, labels, strict=True), key=lambda e: e[0] in outline.taken
        )

        self._extent = scene.extent
        self._parts = [
            *(
                rectangle(box, 14, fill=theme.group, stroke=self._faint(theme.border))
                for box in groups.values()
            ),
            *(self._leader(name, scene) for name in scene.notes),
            *map(self._lead, scene.leads),
            *(self._line(edge, line) for edge, line, _ in edges),
            *(self._group_name(name, box) for name, box in groups.items()),
            *(self._note(name, box) for name, box in scene.notes.items()),
            *(cards.draw(name, box, texts.get(name)) for name, box in scene.cards.items()),
            *(cards.draw_trigger(name, box, triggers[name]) for name, box in scene.triggers.items()),
            *(self._label(edge, label, line.label) for edge, line, label in edges if line.label),
        ]
        if caption:
            self._add_caption(caption)
        self._extent = extent = self._extent.grown(_SLIDE_MARGIN if shape else _MARGIN)
        if shape:
            least = Box.centred((extent.x, extent.y), (LEAST_HEIGHT * shape, LEAST_HEIGHT))
            self._extent = Box.around((extent, least))

    @property
    def warnings(self) -> list[str]:
        return list(self._svg.warnings)

    def svg(self, width: int | None = None, height: int | None = None) -> str:
        return self._document(*self.svg_size(width, height), with_fonts=True)

    def svg_size(self, width: int | None = None, height: int | None = None) -> tuple[int, int]:
        return self._size(width, height, 1)

    def png_size(self, width: int | None = None, height: int | None = None) -> tuple[int, int]:
        extent = self._extent
        scale = min(
            _SHARP,
            MAX_SIDE / max(extent.width, extent.height),
            sqrt(MAX_PIXELS / (extent.width * extent.height)) * 0.99,
        )
        return self._size(width, height, scale)

    def smallest_text(self, width: int, height: int) -> float:
        """In pixels, in a picture of this size."""
        return self._svg.smallest * self._scale(width, height)

    def png(self, width: int | None = None, height: int | None = None) -> bytes:
        is_free = width is None and height is None
        width, height = self.png_size(width, height)
        if is_free and self._scale(width, height) < _LEGIBLE:
            self._svg.warnings[
                "The graph is too large for its text to be read in a PNG. Use SVG or HTML."
            ] = None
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

    def _scale(self, width: int, height: int) -> float:
        return min(width / self._extent.width, height / self._extent.height)

    def _document(self, width: int, height: int, with_fonts: bool) -> str:
        extent, scale = self._extent, self._scale(width, height)
        view = Box.centred((extent.x, extent.y), (width / scale, height / scale))
        content = [
            tooltip(self._outline.title or "Graph"),
            self._svg.definitions(with_fonts),
            rectangle(view.grown(1), 0, fill=self._theme.background),
            *filter(None, self._parts),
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
            stroke + _arrow(base, tip, colour),
            data_from=visible(edge.source),
            data_to=visible(edge.target),
            data_label=edge_label(edge),
            data_state="taken" if edge in self._outline.taken else None,
        )

    def _lead(self, points: Sequence[Point]) -> str:
        first, *controls, tip = points
        base, colour = _towards(tip, controls[-1], ARROW), self._theme.line
        way = f"M{_at(first)}C{_at(*controls, base)}"
        return element("path", d=way, fill="none", stroke=colour, stroke_width=1.5) + _arrow(
            base, tip, colour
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

    def _note(self, name: str, box: Box) -> str:
        theme, top = self._theme, box.top + PADDING + LINE_HEIGHT / 2
        lines = [
            self._svg.text(line, (box.left + PADDING, top + LINE_HEIGHT * row), TEXT_SIZE, theme.note_text)
            for row, line in enumerate(note_lines(self._outline.notes[name]))
            if line
        ]
        paper = rectangle(box, 8, fill=theme.note, stroke=theme.note_border)
        return element("g", paper + "".join(lines), data_note=visible(name))

    def _leader(self, name: str, scene: Scene) -> str:
        card = scene.cards.get(self._outline.notes[name].node or "")
        if card is None:
            return ""
        ends = leader(scene.notes[name], card)
        return element("path", d=f"M{_at(*ends)}", stroke=self._theme.note_border, stroke_width=1.5)

    def _add_caption(self, caption: str) -> None:
        caption = self._svg.fit(caption, 800, 12.5, MEDIUM)
        size = (text_width(caption, 12.5, MEDIUM) + 28, 28)
        box = Box.centred((self._extent.x, self._extent.bottom + _CAPTION - 14), size)
        accent = self._theme.accent
        self._parts.append(rectangle(box, 14, fill=self._theme.tint(accent)))
        self._parts.append(self._svg.text(caption, (box.x, box.y), 12.5, accent, MEDIUM, centred=True))
        self._extent = Box.around((self._extent, box))


def _at(*points: Point) -> str:
    return " ".join(f"{number(x)},{number(y)}" for x, y in points)


def _arrow(base: Point, tip: Point, colour: str) -> str:
    across = ((base[1] - tip[1]) * 0.55, (tip[0] - base[0]) * 0.55)
    wings = [(base[0] + side * across[0], base[1] + side * across[1]) for side in (1, -1)]
    return element("path", d=f"M{_at(tip, *wings)}Z", fill=colour)


def _towards(start: Point, end: Point, distance: float) -> Point:
    share = distance / (dist(start, end) or 1)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _rounded(points: Sequence[Point]) -> str:
    path = f"M{_at(points[0])}"
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        radius = min(12, dist(before, corner) / 2, dist(corner, after) / 2)
        path += f"L{_at(_towards(corner, before, radius))}Q{_at(corner, _towards(corner, after, radius))}"
    return f"{path}L{_at(points[-1])}"
