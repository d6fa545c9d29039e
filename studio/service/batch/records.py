"""What delimited text and a workbook's sheet share: records, a header among them, and the table below it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count

from studio.errors import InputError
from studio.service.batch.table import Cell, Line, normalized

SAMPLED = 50  # records, among which the header is sought


@dataclass
class Record:
    line: int
    cells: list[str]
    problem: str | None = None
    typed: dict[int, Cell] = field(default_factory=dict)
    is_sum: bool = False  # a formula in it adds up the cells above
    is_banner: bool = False  # it has one cell, which is merged across columns
    joined_to: int = 0  # the line above at which one of its merged cells begins

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


def header_score(record: Record, names: Collection[str]) -> tuple[int, bool]:
    """How many of the normalized `names` it holds, and whether it is more than a title, which is one cell."""
    return len({normalized(cell) for cell in record.cells}.intersection(names)), record.filled > 1


def columns_of(titles: list[str], records: list[Record], names: Collection[str], file: str) -> dict[int, str]:
    """The columns' names by index. A column with neither a title nor a value is left out."""
    columns: dict[int, str] = {}
    for place, title in enumerate(titles):
        if title in columns.values() and normalized(title) in map(normalized, names):
            raise InputError(f'{file} has two columns called "{title}". Rename or remove one.')
        if title or any(record.cell(place).strip() for record in records):
            columns[place] = unused(title or f"column {place + 1}", columns.values())
    return columns


def unused(name: str, taken: Collection[str]) -> str:
    spellings = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(each for each in spellings if each not in taken)


def lines_of(records: Iterable[Record], columns: dict[int, str]) -> list[Line]:
    return [
        Line(
            record.line,
            {name: record.cell(place) for place, name in columns.items()},
            record.problem,
            {columns[place]: cell for place, cell in record.typed.items() if place in columns},
        )
        for record in records
    ]
