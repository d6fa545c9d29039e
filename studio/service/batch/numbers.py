"""Numbers as spreadsheets write them: with a decimal comma or point, grouped digits and a currency sign."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from studio.errors import InputError
from studio.service.typed_text import plain_number
from studio.text.wording import quoted

MARKS = {"point": ".", "comma": ","}


def _pattern(mark: str) -> re.Pattern[str]:
    other = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '’])\d{{3}}((?P=gap)\d{{3}})*"
    return re.compile(rf"[+-]?({grouped}|\d*)([{mark}]\d*)?([eE][+-]?\d{{1,3}})?")


_PATTERNS = {mark: _pattern(mark) for mark in MARKS.values()}


def readings_of(text: str) -> dict[str, Decimal]:
    """What the text would mean under each decimal mark."""
    bare = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Sc")
    bare = bare.replace("−", "-").strip()
    if negative := re.fullmatch(r"\((.*)\)|(.*)-", bare):  # as in accounts
        bare = f"-{(negative[1] or negative[2] or '').strip()}"
    found = {}
    for mark, pattern in _PATTERNS.items():
        if pattern.fullmatch(bare) and re.match(r"[^eE]*\d", bare):
            found[mark] = plain_number(re.sub(rf"[^\deE+\-{mark}]", "", bare).replace(",", "."))
    return found


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that all unambiguous cells use, or `None` if there are none or they disagree."""
    shown: set[str] = set()
    for cell in cells:
        if len(readings := readings_of(cell)) == 1:
            shown.update(readings)
    return shown.pop() if len(shown) == 1 else None


def read_number(text: str, mark: str | None, delimiter: str | None, strict: bool) -> Decimal:
    """Parse a number, using the decimal `mark` if it is ambiguous. `strict` refuses the other mark."""
    readings = readings_of(text)
    if mark in readings:
        return readings[mark]
    if not readings or strict:
        advice = " Write it without the sign, as 12 or as 0.12." if "%" in text else ""
        style = f" with a decimal {'comma' if mark == ',' else 'point'}" if readings else ""
        raise InputError(f"{quoted(text)} is not a number{style}.{advice}")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if "." in text and delimiter in (
        ",",
        None,
    ):  # where commas separate the cells, the point is the decimal mark
        return readings["."]
    low, high = sorted(readings.values())
    raise InputError(
        f"{quoted(text)} could be {low.normalize():f} or {high:f}. Add --decimal comma or --decimal point."
    )
