"""A workbook's cell as text, the way that a person reads it, and as the value that it holds."""

from __future__ import annotations

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from studio.service.batch.table import Cell

_MOST_DIGITS = 15
_PIECE = re.compile(r'"([^"]*)"|\\(.)|(\[[^\]]*\]|[_*].)|(.)')
_AS_TEXT = "Store the column as text."


def read_cell(value: object, code: str) -> tuple[str, Cell | None]:
    """`code` is the cell's number format."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n"), None
    if isinstance(value, bool):
        return str(value).upper(), Cell("boolean", value)
    if isinstance(value, int | float):
        return _number(value, code)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (value < timedelta()) + clock, None
    if type(value) is date and "h" in _parsed(code)[0].lower():  # midnight, in a column of times
        value = datetime.combine(value, time())
    if isinstance(value, date | time):
        return value.isoformat(), Cell("date")
    error = str(getattr(value, "value", value))
    return error, Cell("fault", f"The cell holds the error {error}.")


@lru_cache
def _parsed(code: str) -> tuple[str, list[tuple[str, bool]]]:
    """The signs of a format's first section, and its pieces, each with whether it stands for a digit."""
    signs, pieces = "", []
    for quoted, escaped, _, sign in _PIECE.findall(code):
        if sign == ";":
            break
        signs += sign
        pieces.append((quoted + escaped + sign, sign in ("0", "#")))
    return signs, pieces


def _number(value: float, code: str) -> tuple[str, Cell]:
    # Excel shows 15 digits, and beyond them is only what binary fractions leave over.
    amount = Decimal(f"{value:.{_MOST_DIGITS}g}")
    is_whole = amount == amount.to_integral_value()
    text, number = f"{amount:f}", int(amount) if is_whole else float(amount)
    signs, pieces = _parsed(code)
    if abs(amount) >= 10**_MOST_DIGITS:
        doubt = (
            f"{text} may have lost digits, since a workbook's numbers keep only {_MOST_DIGITS}. {_AS_TEXT}"
        )
        return text, Cell("number", value, doubt)
    if "%" in signs:
        return f"{(amount * 100).normalize():f}%", Cell("number", number)
    if re.search(r"\[[<>=]", code) and "00" in signs and "." not in signs:
        return text, Cell("number", number, f"The format {code} shows {text} in a way of its own. {_AS_TEXT}")
    if (
        re.search(r"[$€£¥]", code) is None
        and amount >= 0
        and (filled := _filled(text, signs, pieces)) != text
    ):
        return filled, Cell("code" if "00" in signs else "number", number)
    if decimals := re.fullmatch(r"[#,]*0\.(0+)", signs.strip()):
        padded = f"{amount:.{len(decimals[1])}f}"
        text = padded if Decimal(padded) == amount else text
    return text, Cell("number", number)


def _filled(text: str, signs: str, pieces: list[tuple[str, bool]]) -> str:
    """A number in a format of digits and fixed text, such as `00000` or `"INV-"0000`."""
    if signs.startswith("00") and re.fullmatch(r"0+\.0+", signs):
        whole, _, fraction = text.partition(".")
        before, after = signs.split(".")
        return f"{whole.zfill(len(before))}.{fraction.ljust(len(after), '0')}"
    if "." in text or not re.fullmatch(r"[-+() /:]*[0#][-+() /:0#]*", signs):
        return text
    first = next(place for place, (_, is_digit) in enumerate(pieces) if is_digit)
    shown = ""
    for place, (piece, is_digit) in reversed(list(enumerate(pieces))):
        if is_digit:
            taken, text = (text, "") if place == first else (text[-1:], text[:-1])
            piece = taken or piece.strip("#")
        shown = piece + shown
    return shown.strip() or "0"
