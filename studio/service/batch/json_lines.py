"""Reading rows from JSON: an object on each line, or one list of objects."""

from __future__ import annotations

import json
from contextlib import suppress

from studio.errors import InputError
from studio.graph.fields import Json
from studio.service.batch.table import Line, Table
from studio.text.strict_json import parse_json


def read_json_rows(text: str, file: str) -> Table:
    lines = _document_rows(text, file)
    if lines is None:
        # Not `splitlines`, which also breaks at characters that JSON allows within a string.
        lines = [_parsed(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return Table(list(dict.fromkeys(name for line in lines for name in line.cells)), lines, None)


def _document_rows(text: str, file: str) -> list[Line] | None:
    """The rows of a file that is one JSON document, or else `None`. These rows have no line numbers."""
    first = text.lstrip().partition("\n")[0].strip()
    with suppress(ValueError):
        if isinstance(parse_json(first), dict) or first != text.strip():
            return None
    try:
        value = parse_json(text)
    except ValueError as error:
        if first in ("[", "{"):
            raise InputError(f"{file} is not JSON: {error}. Write one object on each line.") from None
        return None
    return [_line(0, item) for item in (value if isinstance(value, list) else [value])]


def _parsed(number: int, text: str) -> Line:
    try:
        return _line(number, parse_json(text.strip().lstrip("\ufeff")))
    except ValueError as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        return Line(number, {}, f"It is not JSON: {cause}.")


def _line(number: int, value: Json) -> Line:
    if isinstance(value, dict):
        return Line(number, value)
    return Line(number, {}, 'It is not an object, such as {"topic": "tides"}.')
