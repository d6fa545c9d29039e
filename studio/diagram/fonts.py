"""The fonts of the pictures: Roboto, and for what it lacks, the first installed font that has it.

We choose the font of each character ourselves, since the PNG renderer would drop it silently.
"""

from __future__ import annotations

import io
import os
import string
import unicodedata
from base64 import b64encode
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import font_roboto
from fontTools import subset
from fontTools.ttLib import TTFont

REGULAR, MEDIUM = 400, 500
_ROBOTO = {REGULAR: font_roboto.font_files["Roboto"], MEDIUM: font_roboto.font_files["RobotoMedium"]}
_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$SYSTEMROOT/Fonts",
    "$LOCALAPPDATA/Microsoft/Windows/Fonts",
)


@dataclass(frozen=True, eq=False)
class Face:
    path: str
    family: str
    widths: dict[int, float]
    """The width of each character that the font has, in ems."""


def roboto(weight: int) -> Face:
    return _read(_ROBOTO[weight])


@cache
def face_for(char: str, weight: int) -> Face | None:
    """The font that draws the character, if any does."""
    ours = roboto(weight)
    if ord(char) in ours.widths or is_formatting(char):
        return ours
    for path in _installed():
        try:
            face = _read(path)
        except Exception:  # fontTools has no one error for a font that it cannot read
            continue
        if ord(char) in face.widths:
            return face
    return None


def is_formatting(char: str) -> bool:
    """Joiners, direction marks and variation selectors shape their neighbours, and need no glyph."""
    return unicodedata.category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f"


def text_width(text: str, size: float, weight: int = REGULAR) -> float:
    return size * sum(_width(char, weight) for char in text)


def embedded_roboto(characters: set[str], weight: int) -> str:
    """A CSS rule that holds these characters of Roboto, so that an SVG looks the same everywhere."""
    # With all of ASCII, most pictures share one subset, which is slow to make.
    return _font_rule(frozenset(characters.union(string.printable, "·…")), weight)


@lru_cache(maxsize=8)
def _font_rule(characters: frozenset[str], weight: int) -> str:
    font = TTFont(_ROBOTO[weight], recalcTimestamp=False)
    options = subset.Options(hinting=False)
    options.drop_tables = [*options.drop_tables, "GPOS", "GSUB", "GDEF"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(characters))
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(file := io.BytesIO())
    source = f"url(data:font/woff;base64,{b64encode(file.getvalue()).decode()})"
    return f"@font-face{{font-family:Roboto;font-weight:{weight};src:{source}}}"


@cache
def _width(char: str, weight: int) -> float:
    face = face_for(char, weight)
    return face.widths.get(ord(char), 0) if face else 1


@cache
def _read(path: str) -> Face:
    with TTFont(path, fontNumber=0, lazy=True) as font:
        metrics, em = font["hmtx"], font["head"].unitsPerEm
        widths = {code: metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}
        names = font["name"]
        return Face(path, names.getDebugName(16) or names.getDebugName(1), widths)


@cache
def _installed() -> list[str]:
    """The font files of this machine, those most like Roboto first."""
    paths = [
        path
        for folder in _FOLDERS
        for path in Path(os.path.expanduser(os.path.expandvars(folder))).rglob("*")
        # macOS's LastResort has a placeholder for every character.
        if path.suffix.lower() in (".ttf", ".otf", ".ttc") and "lastresort" not in path.name.lower()
    ]
    unlike = ("bold", "italic", "oblique", "light", "thin", "black", "condensed", "narrow", "serif", "mono")

    def order(path: Path) -> tuple[int, bool, str]:
        name = path.name.lower()
        return sum(word in name for word in unlike), "sans" not in name, name

    return [str(path) for path in sorted(paths, key=order)]
