"""Reading a workbook's sheet as a table. It is meant to run in `documents.isolation`."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

import python_calamine as calamine

from studio.documents.errors import damaged, locked
from studio.errors import InputError, did_you_mean
from studio.service.batch.footers import without_footers
from studio.service.batch.records import SAMPLED, Record, columns_of, header_score, lines_of
from studio.service.batch.sheet_cells import read_cell
from studio.service.batch.sheet_details import Details, details_of
from studio.service.batch.table import Cell, Table, normalized
from studio.text.wording import numbered, quoted

_UNCOMPUTED = Cell("fault", "The cell's formula has no result yet. Open the workbook in Excel, and save it.")
_COVERED = Cell("fault", "The cell is merged with the one on its left.")
_BANNER = "It is one cell, merged across the columns, like a heading. Delete it, or unmerge it."
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


@dataclass(frozen=True)
class Wanted:
    names: list[str]  # of the columns that are looked for
    required: list[str]
    sheet: str | None
    may_ask: bool  # for a sheet's name, where several would do


def read_workbook(content: bytes, file: str, wanted: Wanted) -> Table:
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = _worksheets(book)
        shown = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
        every = [each.name for each in sheets]
        name, others = _chosen(book, every, shown, file, wanted)
        details = details_of(content, name)
        records, joined = _records(
            book, name, details or Details(), merges=b"opendocument" not in content[:99]
        )
    except calamine.CalamineError as error:
        is_locked = isinstance(error, calamine.PasswordError) or _ENCRYPTED in content
        raise locked(file) if is_locked else damaged(file, "a workbook") from None
    if not records:
        raise InputError(
            f"The sheet {quoted(name)} of {file} is empty. It needs a header, and rows below it."
        )
    first = records[0].line
    header, records = _split(records, {normalized(each) for each in wanted.names})
    records, warnings = without_footers(records, header.filled)
    for record in records:
        record.problem = _BANNER if record.is_banner and header.filled > 1 else None
    columns = columns_of([" ".join(cell.split()) for cell in header.cells], records, wanted.names, file)
    if others:
        warnings.insert(0, f"Only the sheet {quoted(name)} is read, and not {_listed(others)}.")
    if details is None:
        warnings.append(
            "In this format, hidden rows are read too, and zeros that a cell's format adds are not. "
            "Save it as .xlsx if it has either."
        )
    elif hidden := [record.line for record in records if record.line - 1 in details.hidden]:
        warnings.append(f"Hidden or filtered out, and read all the same: {numbered('line', hidden)}.")
    if filled := [record.line for record in records if record.line in joined]:
        warnings.append(f"A merged cell gives its value to each of its rows: {numbered('line', filled)}.")
    header_line = header.line if header.line > first else None
    return Table(list(columns.values()), lines_of(records, columns), "\t", header_line, warnings, name, every)


def sheet_names(content: bytes) -> list[str]:
    with suppress(calamine.CalamineError):
        return [
            each.name for each in _worksheets(calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)))
        ]
    return []


def _worksheets(book: calamine.CalamineWorkbook) -> list[calamine.SheetMetadata]:
    return [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]


def _listed(sheets: Collection[str]) -> str:
    return ", ".join(map(quoted, sheets))


def _chosen(
    book: calamine.CalamineWorkbook, every: list[str], shown: list[str], file: str, wanted: Wanted
) -> tuple[str, list[str]]:
    """The sheet to read and, unless it was asked for, the others that hold anything."""
    if wanted.sheet is not None:
        for name in every:
            if name.strip().casefold() == wanted.sheet.strip().casefold():
                return name, []
        hint = did_you_mean(wanted.sheet, every)
        raise InputError(
            f"{file} has no sheet {quoted(wanted.sheet)}. Its sheets are: {_listed(every)}.{hint}"
        )
    if len(every) == 1:
        return every[0], []
    names, required = ({normalized(name) for name in each} for each in (wanted.names, wanted.required))
    fits: dict[str, tuple[bool, bool, bool]] = {}
    for name in every:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=4 * SAMPLED)
        if cells := [found for row in rows if (found := {normalized(str(cell)) for cell in row} - {""})]:
            best = max(cells[:SAMPLED], key=lambda row: (len(row & names), len(row)))
            fits[name] = (required <= best, bool(best & names), len(best) > 1 and not best & names)
    if not (visible := [name for name in fits if name in shown]):
        hidden = f" Name a hidden one with --sheet: {_listed(fits)}." if fits else ""
        raise InputError(f"The sheets of {file} are empty.{hidden}")
    name = max(visible, key=fits.__getitem__)
    if len(rivals := [each for each in visible if fits[each] == fits[name]]) > 1 and wanted.may_ask:
        raise InputError(f"{file} has several sheets: {_listed(rivals)}. Choose one with --sheet.")
    return name, [each for each in fits if each != name]


def _records(
    book: calamine.CalamineWorkbook, name: str, details: Details, *, merges: bool
) -> tuple[list[Record], set[int]]:
    """The rows that are not blank, and the lines that take a value from a merged cell above."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    found: dict[int, Record] = {}
    grid: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row, values in enumerate(grid):
        record = Record(row + 1, [], is_sum=row in details.sums)
        for column, value in enumerate(values):
            text, cell = read_cell(value, details.formats.get((row, column), ""))
            record.cells.append(text)
            if cell:
                record.typed[column] = cell
        if record.filled:
            found[row] = record
    for row, column in details.uncomputed:
        _put(found.setdefault(row, Record(row + 1, [], is_sum=row in details.sums)), column, "=", _UNCOMPUTED)
    joined = set()
    for (top, left), (bottom, right) in sorted(sheet.merged_cell_ranges) if merges else ():
        if (origin := found.get(top)) is None or not origin.cell(left).strip():
            continue
        for record in (found[row] for row in range(top, bottom + 1) if row in found):
            if record is not origin:
                _put(record, left, origin.cells[left], origin.typed.get(left))
                record.joined_to = origin.line
                joined.add(record.line)
            for column in range(left + 1, min(right + 1, len(record.cells))):
                _put(record, column, "", _COVERED)
        origin.is_banner = right > left and origin.filled == 1
    return [found[row] for row in sorted(found)], joined


def _put(record: Record, column: int, text: str, cell: Cell | None) -> None:
    record.cells += [""] * (column + 1 - len(record.cells))
    record.cells[column] = text
    record.typed.pop(column, None)
    if cell:
        record.typed[column] = cell


def _split(records: list[Record], names: set[str]) -> tuple[Record, list[Record]]:
    """The header, and the records below it. Merged cells may make one header of several lines."""
    sample = records[:SAMPLED]
    header = max(sample, key=lambda record: header_score(record, names))
    if not header_score(header, names)[0]:
        widths = Counter(record.filled for record in sample if record.filled > 1)
        usual = max(widths, key=lambda width: (widths[width], width), default=1)
        header = next(record for record in sample if record.filled >= min(usual, max(2, usual // 2 + 1)))
    below = [record for record in records if record.line > header.line]
    titles = header.cells
    while below and 0 < below[0].joined_to <= header.line:
        pairs = zip_longest(titles, below.pop(0).cells, fillvalue="")
        titles = [upper if normalized(upper) in names else lower or upper for upper, lower in pairs]
    below = [record for record in below if header.filled < 2 or record.cells != header.cells]
    width = max(len(record.cells) for record in (header, *below))
    return Record(header.line, titles + [""] * (width - len(titles))), below
