"""A table for a spreadsheet, and CSV cells that it will not run as formulas."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

_SIGNS = "=+\\-@＝＋－＠"
_FORMULA = re.compile(rf"[\t\r]|[\s\ufeff]*[{_SIGNS}]")
_NEGATIVE = re.compile(r"-\d[\d.,]*([eE][+-]?\d+)?")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quoted or not.
_FORMULA_WITHIN = re.compile(rf";(?=\"*[{_SIGNS}])")


class Sheet(NamedTuple):
    name: str
    titles: list[str]
    rows: list[list[Any]]


def escape_formulas(text: str) -> str:
    """Put an apostrophe before anything that would start a formula. A negative number is left as it is."""
    text = _FORMULA_WITHIN.sub(";'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text
