"""Values and calls as Python source, laid out as ruff's formatter leaves them.

What does not fit on a narrow line gets a line for each item and a trailing comma, which the formatter
keeps, and text is split only when it would not fit on a wide one. So any width in between agrees.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

_NARROW, _WIDE = 88, 110
_INDENT = "    "


@dataclass(frozen=True)
class Code:
    """Source that is written as it is."""

    text: str


@dataclass(frozen=True)
class Brackets:
    """A call or a collection. Each item is the source before a value, such as `name=`, and the value."""

    opening: str
    items: Sequence[tuple[str, object]]
    closing: str = ")"


def call(function: str, /, *arguments: object, **keywords: object) -> Brackets:
    named = [(f"{name}=", value) for name, value in keywords.items()]
    return Brackets(f"{function}(", [*(("", argument) for argument in arguments), *named])


def statement(value: object, before: str = "") -> str:
    return "\n".join(_lines(before, value, "", ""))


def flat(value: object) -> str:
    """The value on one line."""
    if brackets := _as_brackets(value):
        items = ", ".join(before + flat(item) for before, item in brackets.items)
        return brackets.opening + items + brackets.closing
    if isinstance(value, Code):
        return value.text
    return _quoted(value) if isinstance(value, str) else repr(value).replace("e+", "e")


def _as_brackets(value: object) -> Brackets | None:
    if isinstance(value, Mapping):
        return Brackets("{", [(f"{flat(key)}: ", item) for key, item in value.items()], "}")
    if isinstance(value, list):
        return Brackets("[", [("", item) for item in value], "]")
    return value if isinstance(value, Brackets) else None


def _lines(before: str, value: object, after: str, indent: str) -> Iterator[str]:
    line = indent + before + flat(value) + after
    brackets, inner = _as_brackets(value), indent + _INDENT
    if cell_len(line) > _NARROW and brackets and brackets.items:
        yield indent + before + brackets.opening
        for name, item in brackets.items:
            yield from _lines(name, item, ",", inner)
        yield indent + brackets.closing + after
    elif cell_len(line) > _WIDE and isinstance(value, str):
        fits = cell_len(inner + flat(value)) <= _WIDE
        yield f"{indent}{before}("
        yield from (inner + flat(piece) for piece in ([value] if fits else _pieces(value, len(inner))))
        yield f"{indent}){after}"
    else:
        yield line


def _pieces(text: str, indent: int) -> Iterator[str]:
    """Long text in parts that end at its line breaks, or else between words."""
    room = max(_NARROW - indent, 40)
    piece = ""
    for word in re.findall(r"[^ \n]{1,30} {0,8}\n{0,2}| {1,8}|\n", text):
        if piece and (piece.endswith("\n") or cell_len(flat(piece + word)) > room):
            yield piece
            piece = ""
        piece += word
    yield piece


def _quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(f"\\{char}" if char == quote else repr(char)[1:-1] for char in text) + quote
