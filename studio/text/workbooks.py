"""Writing an .xlsx workbook in which text stays text, and nothing is lost to Excel's limits."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from xlsxwriter import Workbook  # type: ignore[import-untyped, unused-ignore]
from xlsxwriter.utility import xl_rowcol_to_cell  # type: ignore[import-untyped, unused-ignore]

from studio.errors import InputError
from studio.text.spreadsheet import Sheet, escape_formulas

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS, MOST_DIGITS = 1_048_576, 16_384, 32_767, 15

_FIRST_DAY = date(1900, 3, 1)  # before it, Excel and other programs disagree on which day a number is
_PART = MOST_CHARACTERS // 2  # a character may count twice
_LONG = "Long text"
_NARROWEST, _WIDEST = 8, 50
_FORMATS = {
    "title": {"bold": True, "bottom": 1},
    "quoted": {"quote_prefix": True},  # so that it stays text when someone edits it
    "whole": {"num_format": "0"},
    "money": {"num_format": "0.00####"},
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "utc": {"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'},
    "time": {"num_format": "hh:mm:ss"},
}


def workbook_of(sheets: Sequence[Sheet]) -> bytes:
    """Cells are text, numbers, booleans, dates, times or `None`."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "use_zip64": True}) as book:
        writer = _Writer(book)
        for sheet in sheets:
            writer.add(sheet, writer.named(sheet.name))
        if writer.long_texts:
            writer.add(Sheet(_LONG, ["sheet", "cell", "part", "text"], writer.long_texts), _LONG)
    return content.getvalue()


class _Writer:
    def __init__(self, book: Any) -> None:
        self._book, self._names = book, {_LONG.casefold(), "history"}  # Excel keeps the second for itself
        self._formats = {name: book.add_format(settings) for name, settings in _FORMATS.items()}
        self.long_texts: list[list[Any]] = []

    def named(self, wanted: str) -> str:
        """A name that Excel allows, and that no sheet has."""
        stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ud800-\udfff\ufffe-\U0010ffff]", "_", wanted)[:26] or "_"
        name, number = stem, 1
        while name.casefold() in self._names:
            number += 1
            name = f"{stem} {number}"
        self._names.add(name.casefold())
        return name

    def add(self, table: Sheet, name: str) -> None:
        if len(table.titles) > MOST_COLUMNS:
            raise InputError(f"A workbook holds at most {MOST_COLUMNS:,} columns. Write the results as CSV.")
        rows, rest = table.rows[: MOST_ROWS - 1], table.rows[MOST_ROWS - 1 :]
        sheet = self._book.add_worksheet(name)
        widths = [self._text(sheet, 0, at, title, "title") + 3 for at, title in enumerate(table.titles)]
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                if value is not None and value != "":
                    widths[column] = max(widths[column], self._cell(sheet, number, column, value))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(max(width + 2, _NARROWEST), _WIDEST))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(widths) - 1)
        if rest:
            self.add(table._replace(rows=rest), self.named(table.name))

    def _cell(self, sheet: Any, row: int, column: int, value: object) -> int:
        """Write a value, as text if Excel would change it. Gives its width."""
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
            return 5
        if isinstance(value, float | Decimal) or (isinstance(value, int) and abs(value) < 10**MOST_DIGITS):
            style = "whole" if isinstance(value, int) else "money" if isinstance(value, Decimal) else ""
            sheet.write_number(row, column, float(value), self._formats.get(style))
            return len(str(value))
        if isinstance(value, date | time):
            if style := _style_of(value):
                plain = value.astimezone(UTC).replace(tzinfo=None) if style == "utc" else value  # type: ignore[union-attr]
                sheet.write_datetime(row, column, plain, self._formats[style])
                return len(_FORMATS[style]["num_format"])  # type: ignore[index]
            value = value.isoformat()
        text = str(value)
        return self._text(sheet, row, column, text, "quoted" if escape_formulas(text[:20])[0] == "'" else "")

    def _text(self, sheet: Any, row: int, column: int, text: str, style: str) -> int:
        text = text.encode("utf-8", "backslashreplace").decode()
        if len(text) > _PART and len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
            cell, starts = xl_rowcol_to_cell(row, column), range(0, len(text), _PART)
            self.long_texts += (
                [sheet.name, cell, n, text[at : at + _PART]] for n, at in enumerate(starts, 1)
            )
            text = f'[Too long for a cell. All of it is on the sheet "{_LONG}".] {text[:1000]}…'
        sheet.write_string(row, column, text, self._formats.get(style))
        return len(text)


def _style_of(value: date | time) -> str:
    """Empty if Excel has no such value."""
    if isinstance(value, time):
        return "" if value.tzinfo or value.microsecond % 1000 else "time"
    if not isinstance(value, datetime):
        return "date" if value >= _FIRST_DAY else ""
    if not _FIRST_DAY < value.date() < date.max or value.microsecond % 1000:
        return ""
    return "utc" if value.tzinfo else "moment"
