"""Delimited text as spreadsheets save it: finding the delimiter and the header, and reading each record."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count, islice

from studio.errors import InputError
from studio.service.batch.table import Line, Table, normalized
from studio.text.files import MAX_DATA_BYTES

ONE_COLUMN = "\x1f"  # a delimiter that never occurs, so that a single column may hold commas

_DELIMITERS = (ONE_COLUMN, ",", ";", "\t", "|")
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)
_SAMPLED = 50


@dataclass(frozen=True)
class _Record:
    line: int
    cells: list[str]
    is_broken: bool = False

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def is_padded(self) -> bool:
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])


def read_delimited(text: str, names: Collection[str], file: str) -> Table:
    """Parse CSV or similar text, taking as its header the first record that holds the most of `names`.

    If no record holds any, the records' widths decide the delimiter and the header.
    """
    csv.field_size_limit(MAX_DATA_BYTES)
    declared = _DECLARED.match(text)
    lines = [f"{line}\n" for line in text.split("\n")]
    if declared:
        lines[0] = "\n"
    delimiters = [declared[1]] if declared else _DELIMITERS
    samples = {each: list(islice(_records(lines, each), _SAMPLED)) for each in delimiters}
    if not any(samples.values()):
        raise InputError(f"{file} is empty. It needs a header, and a line for each row.")
    delimiter, header = _by_names(samples, {normalized(name) for name in names}) or _by_shape(samples)
    titles = [cell.strip() for cell in header.cells]
    records = [
        record
        for record in _records(lines, delimiter, header.is_padded)
        if record.line > header.line and not (len(titles) > 1 and record.cells == header.cells)
    ]
    columns = _columns(titles, records, names, file)
    read = [_line(record, columns, len(titles)) for record in records]
    has_title = header is not samples[delimiter][0]
    return Table(list(columns.values()), read, delimiter, header.line if has_title else None)


def _records(lines: list[str], delimiter: str, is_padded: bool = False) -> Iterator[_Record]:
    """The records that are not blank. After an unclosed quote, reading goes on at the next line."""
    start = 0
    while start < len(lines):
        offset = start
        rest = (lines[number] for number in range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=is_padded)
        try:
            for cells in reader:
                if (record := _Record(start + 1, cells)).filled:
                    yield record
                start = offset + reader.line_num
            return
        except csv.Error:
            yield _Record(start + 1, lines[start].rstrip("\n").split(delimiter), is_broken=True)
            start += 1


def _by_names(samples: dict[str, list[_Record]], names: set[str]) -> tuple[str, _Record] | None:
    def score(candidate: tuple[str, _Record]) -> tuple[int, bool]:
        record = candidate[1]
        return len(
            names.intersection(map(normalized, record.cells))
        ), record.filled > 1  # a title is one cell

    candidates = [(delimiter, record) for delimiter, records in samples.items() for record in records]
    best = max(candidates, key=score)
    return best if score(best)[0] else None


def _by_shape(samples: dict[str, list[_Record]]) -> tuple[str, _Record]:
    def score(delimiter: str) -> tuple[float, int]:
        """How many records have the commonest width above one cell, and that width."""
        widths = Counter(len(record.cells) for record in samples[delimiter] if len(record.cells) > 1)
        width, agreeing = max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))
        is_table = agreeing > 1 or agreeing == len(samples[delimiter]) == 1
        return (agreeing if is_table else 0), (width if is_table else 0)

    delimiter = max((each for each in samples if samples[each]), key=score)
    records, width = samples[delimiter], score(delimiter)[1]
    full = [record for record in records if len(record.cells) == width and record.filled > 1]
    header = (full or records)[0]
    if len(records[0].cells) == 1 and header.is_padded:  # not a title and a table, but a column of phrases
        return next((each, found[0]) for each, found in samples.items() if found)
    return delimiter, header


def _columns(titles: list[str], records: list[_Record], names: Collection[str], file: str) -> dict[int, str]:
    """The columns' names by index. A column with neither a title nor a value is left out."""
    columns: dict[int, str] = {}
    for place, title in enumerate(titles):
        if title in columns.values() and normalized(title) in map(normalized, names):
            raise InputError(f'{file} has two columns called "{title}". Rename or remove one.')
        if title or any("".join(record.cells[place : place + 1]).strip() for record in records):
            title = title or f"column {place + 1}"
            spellings = (title if number == 1 else f"{title} {number}" for number in count(1))
            columns[place] = next(name for name in spellings if name not in columns.values())
    return columns


def _line(record: _Record, columns: dict[int, str], width: int) -> Line:
    cells = {
        name: record.cells[place] if place < len(record.cells) else "" for place, name in columns.items()
    }
    problem = None
    if record.is_broken:
        problem = 'A quoted cell is not closed where it should be. Write a quote within a cell as "".'
    elif any(cell.strip() for cell in record.cells[width:]):
        problem = (
            f"It has {len(record.cells)} cells, and the header has {width}. "
            "Put quotes round a cell that holds the delimiter."
        )
    return Line(record.line, cells, problem)
