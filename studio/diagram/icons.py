"""The canvas's icons as outlines, taken from the Material Icons font that NiceGUI installs."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from fontTools.pens.svgPathPen import SVGPathPen
from fontTools.pens.transformPen import TransformPen
from fontTools.ttLib import TTFont

from studio.errors import StudioError

SIZE = 24


def nicegui_folder() -> Path:
    """Where NiceGUI is installed. Importing it would take a second."""
    spec = find_spec("nicegui")
    if spec is None or spec.origin is None:
        raise StudioError("Diagrams use files that come with NiceGUI. Install it: pip install nicegui")
    return Path(spec.origin).parent


@cache
def icon_path(name: str) -> str:
    """An icon's SVG path data, in a square of `SIZE`."""
    font = _font()
    characters = font.getBestCmap()
    # The font draws an icon as the ligature of the letters of its name.
    first, *rest = (characters[ord(letter)] for letter in name)
    glyph = next(
        ligature.LigGlyph
        for lookup in font["GSUB"].table.LookupList.Lookup
        for table in lookup.SubTable
        for ligature in getattr(table, "ExtSubTable", table).ligatures.get(first, ())
        if ligature.Component == rest
    )
    glyphs = font.getGlyphSet()
    scale = SIZE / font["head"].unitsPerEm
    pen = SVGPathPen(glyphs, ntos=lambda number: f"{round(number, 2):g}")
    glyphs[glyph].draw(TransformPen(pen, (scale, 0, 0, -scale, 0, SIZE)))
    return str(pen.getCommands())


@cache
def _font() -> TTFont:
    static = nicegui_folder() / "static"
    rules = (static / "fonts.css").read_text(encoding="utf-8")
    found = re.search(r"""font-family: *["']Material Icons["'][^}]*?url\(([^)]+)\)""", rules)
    if found is None:
        raise StudioError(f"The icon font is not in {static}. Install NiceGUI again.")
    font = TTFont(static / found[1])
    font.ensureDecompiled(recurse=False)  # Reading a table on first use is not safe across threads.
    return font
