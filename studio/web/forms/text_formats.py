"""How each type of value is written in a text box, and read back. An empty box is `None`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from studio.errors import InputError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

_REFERENCE = re.compile(r"[\w./\\-]+:[^\W\d][\w.]*")
_ONE_LINE = 40


@dataclass(frozen=True)
class TextFormat:
    write: Callable[[Json], str]
    read: Callable[[str], Json]


def _write_text(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    line = json.dumps(value, ensure_ascii=False)
    if len(line) <= _ONE_LINE or not isinstance(value, dict | list):
        return line
    # One line for each entry, no deeper: the panel is narrow.
    entries = (
        [{key: item} for key, item in value.items()]
        if isinstance(value, dict)
        else [[item] for item in value]
    )
    body = ",\n ".join(json.dumps(entry, ensure_ascii=False)[1:-1] for entry in entries)
    return line[0] + body + line[-1]


def _read_number(text: str) -> float | None:
    if not text.strip():
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError("Give a number, such as 2 or 0.5.")
    return int(number) if number.is_integer() else number


def _write_expression(value: Json) -> str:
    is_call = isinstance(value, dict) and value.keys() == {"call"}
    return _write_text(value["call"] if is_call else value)


def _read_expression(text: str) -> Json:
    if _REFERENCE.fullmatch(text := text.strip()):  # No expression looks like this.
        return {"call": text}
    try:
        literal = parse_json(text)
    except ValueError:
        return text or None
    return text if literal is None or isinstance(literal, str) else literal


def _read_value(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        if re.match(r"\s*(\[|\{(?![{%]))", text):
            raise InputError(f"This is not JSON yet. {error}. If it is text, put it in quotes.") from None
        return text or None


def _write_value(value: Json) -> str:
    try:
        is_plain = not isinstance(value, str) or _read_value(value) == value
    except InputError:
        is_plain = False
    return _write_text(value) if is_plain else json.dumps(value, ensure_ascii=False)


TEXT = TextFormat(_write_text, lambda text: text or None)
NAME = TextFormat(_write_text, lambda text: text.strip() or None)
NUMBER = TextFormat(_write_text, _read_number)
EXPRESSION = TextFormat(_write_expression, _read_expression)
VALUE = TextFormat(_write_value, _read_value)
"""JSON where it reads as JSON, else text."""
STRING = TextFormat(
    lambda value: '""' if value == "" else _write_text(value),
    lambda text: "" if text == '""' else text or None,
)
"""Always text, with `""` for the empty text."""
