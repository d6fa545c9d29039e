"""Delimited text as spreadsheets save it: finding the delimiter and the header, and reading each record."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from studio.errors import InputError
from studio.service.batch.footers import without_footers
from studio.service.batch.records import SAMPLED, Record, columns_of, header_score, lines_of
from studio.service.batch.table import Table, normalized
from studio.text.files import MAX_DATA_BYTES

ONE_COLUMN = "\x1f"  # a delimiter that never occurs, so that a single column may hold commas

_DELIMITERS = (ONE_COLUMN, ",", ";", "\t", "|")
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)
_UNCLOSED = 'A quoted cell is not closed where it should be. Write a quote within a cell as "".'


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
    samples = {each: list(islice(_records(lines, each), SAMPLED)) for each in delimiters}
    if not any(samples.values()):
        raise InputError(f"{file} is empty. It needs a header, and a line for each row.")
    delimiter, header = _by_names(samples, {normalized(name) for name in names}) or _by_shape(samples)
    titles = [cell.strip() for cell in header.cells]
    records = [
        record
        for record in _records(lines, delimiter, _is_padded(header))
        if record.line > header.line and not (len(titles) > 1 and record.cells == header.cells)
    ]
    for record in records:
        if record.problem is None and any(cell.strip() for cell in record.cells[len(titles) :]):
            record.problem = (
                f"It has {len(record.cells)} cells, and the header has {len(titles)}. "
                "Put quotes round a cell that holds the delimiter."
            )
    records, warnings = without_footers(records, header.filled)
    columns = columns_of(titles, records, names, file)
    header_line = None if header is samples[delimiter][0] else header.line
    return Table(list(columns.values()), lines_of(records, columns), delimiter, header_line, warnings)


def _is_padded(record: Record) -> bool:
    return len(record.cells) > 1 and all(cell.startswith(" ") for cell in record.cells[1:])


def _records(lines: list[str], delimiter: str, is_padded: bool = False) -> Iterator[Record]:
    """The records that are not blank. After an unclosed quote, reading goes on at the next line."""
    start = 0
    while start < len(lines):
        offset = start
        rest = (lines[number] for number in range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=is_padded)
        try:
            for cells in reader:
                if (record := Record(start + 1, cells)).filled:
                    yield record
                start = offset + reader.line_num
            return
        except csv.Error:
            yield Record(start + 1, lines[start].rstrip("\n").split(delimiter), _UNCLOSED)
            start += 1


def _by_names(samples: dict[str, list[Record]], names: set[str]) -> tuple[str, Record] | None:
    candidates = [(delimiter, record) for delimiter, records in samples.items() for record in records]
    best = max(candidates, key=lambda candidate: header_score(candidate[1], names))
    return best if header_score(best[1], names)[0] else None


def _by_shape(samples: dict[str, list[Record]]) -> tuple[str, Record]:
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
    if len(records[0].cells) == 1 and _is_padded(header):  # not a title and a table, but a column of phrases
        return next((each, found[0]) for each, found in samples.items() if found)
    return delimiter, header
