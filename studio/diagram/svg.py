"""Writes SVG elements. All text goes through here, where it is escaped and checked against the fonts.

Styles are given as attributes, with no style sheet or filter, since slide programs read little else.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import groupby
from math import inf

from studio.diagram import fonts, icons
from studio.diagram.fonts import REGULAR, Face, text_width
from studio.diagram.geometry import Box, Point

FAMILIES = "Roboto, 'Helvetica Neue', Arial, sans-serif"
_INSIDE_A_WORD = r"[_/.:,(\[?&=-]"
_LONGEST_LINE = 600  # characters; it keeps the wrapping of a long text linear


def number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def element(tag: str, content: str = "", **attributes: str | float | None) -> str:
    """An SVG element around the markup `content`. In an attribute's name, `_` stands for `-`."""
    written = "".join(
        f' {name.replace("_", "-")}="{escape(value) if isinstance(value, str) else number(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{written}>{content}</{tag}>" if content else f"<{tag}{written}/>"


def rectangle(box: Box, radius: float, **look: str | float | None) -> str:
    return element("rect", "", x=box.left, y=box.top, width=box.width, height=box.height, rx=radius, **look)


def tooltip(text: str) -> str:
    return f"<title>{escape(text)}</title>"


def shortened(text: str, room: float, size: float, weight: int = REGULAR) -> str:
    """The text, or as much of it as fits before an ellipsis."""
    if _fitting(text, room, size, weight) == len(text):
        return text
    return text[: _fitting(text, room - text_width("…", size, weight), size, weight)].rstrip() + "…"


def wrapped(text: str, room: float, size: float, weight: int, at_a_word: bool) -> tuple[str, str]:
    """Splits the text into a first line that fits, and the rest."""
    end = _fitting(text, room, size, weight)
    if at_a_word:
        words = re.finditer(r"[\s_/.:-]|[a-z](?=[A-Z])", text[: end + 1])
        end = max((word.end() for word in words if word.end() <= end or word[0].isspace()), default=0)
    return text[:end], text[end:]


def lines_of(text: str, room: float, size: float, best: str = r"\s") -> Iterator[str]:
    """The text in lines that fit. A line ends after the pattern `best`, if that is past its middle."""
    start = 0
    while True:
        ahead = text[start : start + _LONGEST_LINE]
        end = max(_fitting(ahead, room, size, REGULAR), 1)
        if start + end >= len(text):
            yield ahead.rstrip()
            return
        preferred, *others = (_last_break(ahead, end, pattern) for pattern in (best, r"\s", _INSIDE_A_WORD))
        end = preferred if preferred > end / 2 else next(filter(None, others), end)
        yield ahead[:end].rstrip()
        start += end


def _last_break(text: str, end: int, pattern: str) -> int:
    """A space may hang past the `end` of a line."""
    ends = (found.end() for found in re.finditer(pattern, text))
    return max((at for at in ends if at <= end + text[at - 1].isspace()), default=0)


def _fitting(text: str, room: float, size: float, weight: int) -> int:
    for count, char in enumerate(text):
        room -= text_width(char, size, weight)
        if room < 0:
            return count
    return len(text)


class SvgWriter:
    """Writes one picture's text and icons, and collects the fonts, icons and warnings that they bring."""

    def __init__(self) -> None:
        self.faces: set[Face] = set()
        self.warnings: dict[str, None] = {}
        self.smallest = inf
        """The size of the smallest text so far."""
        self._characters: defaultdict[int, set[str]] = defaultdict(set)
        self._icons: set[str] = set()

    def text(
        self, text: str, at: Point, size: float, fill: str, weight: int = REGULAR, centred: bool = False
    ) -> str:
        """One line of text, centred vertically on `at`."""
        self._characters[weight].update(text)
        self.smallest = min(self.smallest, size)
        roboto = fonts.roboto(weight)
        spans = []
        for face, run in groupby(self._faces(text, weight), key=lambda pair: pair[1]):
            written = escape("".join(char for char, _ in run))
            self.faces.add(face)
            family = "'{}', sans-serif".format(face.family.replace("'", ""))
            spans.append(written if face is roboto else element("tspan", written, font_family=family))
        return element(
            "text",
            "".join(spans),
            x=at[0],
            y=at[1] + size * 0.35,
            font_size=size,
            font_weight=None if weight == REGULAR else weight,
            fill=fill,
            text_anchor="middle" if centred else None,
        )

    def fit(self, text: str, room: float, size: float, weight: int = REGULAR, *, of: str = "") -> str:
        """The text shortened to fit, with a warning if it is cut. `of` is the name that it is part of."""
        fitted = shortened(text, room, size, weight)
        if fitted != text:
            name = shortened(of or text, 600, 10)
            self.warnings[f'"{name}" is too long for the picture, and was cut short.'] = None
        return fitted

    def icon(self, name: str, centre: Point, size: float, fill: str) -> str:
        self._icons.add(name)
        left, top = (number(middle - size / 2) for middle in centre)
        place = f"translate({left} {top}) scale({size / icons.SIZE:.3f})"
        return element("use", href=f"#icon-{name}", transform=place, fill=fill)

    def definitions(self, with_fonts: bool) -> str:
        parts = [element("path", id=f"icon-{name}", d=icons.icon_path(name)) for name in sorted(self._icons)]
        if with_fonts:
            rules = (fonts.embedded_roboto(used, weight) for weight, used in sorted(self._characters.items()))
            parts.append(element("style", "".join(rules)))
        return element("defs", "".join(parts))

    def _faces(self, text: str, weight: int) -> list[tuple[str, Face]]:
        pairs: list[tuple[str, Face]] = []
        missing: dict[str, None] = {}
        for char in text:
            face = fonts.face_for(char, weight)
            if face is None:
                missing[f"U+{ord(char):04X}"] = None
            elif pairs and fonts.is_formatting(char):
                face = pairs[-1][1]
            pairs.append((char, face or fonts.roboto(weight)))
        if missing:
            advice = "Install a font that has it, such as one of the Noto fonts."
            self.warnings[f'No installed font can draw {", ".join(missing)} in "{text}". {advice}'] = None
        return pairs
