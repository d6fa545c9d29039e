"""How each type of value is written in a text box, and read back. An empty box is `None`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from studio.errors import InputError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

_REFERENCE = re.compile(r"[\w./\\-]+:[^\W\d][\w.]*")
_ONE_LINE = 40
_LONGEST_MIXED_CASE_NAME = 24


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


def _write_value(value: Json, read: Callable[[str], Json] = _read_value) -> str:
    try:
        is_plain = not isinstance(value, str) or read(value) == value
    except InputError:
        is_plain = False
    return _write_text(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _read_parameter(text: str) -> Json:
    value = _read_value(text)
    return text if isinstance(value, int | float) and json.dumps(value) != text else value


def _read_variable(text: str) -> str | None:
    name = text.strip()
    # A key pasted here by mistake must not reach the graph's file.
    if name and not (name.isidentifier() and (name.isupper() or len(name) <= _LONGEST_MIXED_CASE_NAME)):
        raise InputError("Give a variable's name, such as MY_API_KEY. The key itself goes in .env.")
    return name or None


TEXT = TextFormat(_write_text, lambda text: text or None)
NAME = TextFormat(_write_text, lambda text: text.strip() or None)
VARIABLE = TextFormat(_write_text, _read_variable)
NUMBER = TextFormat(_write_text, _read_number)
EXPRESSION = TextFormat(_write_expression, _read_expression)
VALUE = TextFormat(_write_value, _read_value)
"""JSON where it reads as JSON, else text."""
PARAMETER = TextFormat(partial(_write_value, read=_read_parameter), _read_parameter)
"""As `VALUE`, but a number is sent as it was typed, so 1.10 stays 1.10."""
STRING = TextFormat(
    lambda value: '""' if value == "" else _write_text(value),
    lambda text: "" if text == '""' else text or None,
)
"""Always text, with `""` for the empty text."""
