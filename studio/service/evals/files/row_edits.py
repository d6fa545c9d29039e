"""Ways to add a row to a CSV or JSONL file, or to change its `expected`, that leave all else as it is.

Each is only a proposal, which holds if the file then reads as it should.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.batch.rows import read_table
from studio.service.batch.table import normalized
from studio.service.evals.files.model import Case
from studio.service.evals.files.row_cases import OWN_COLUMNS, is_nested, own_columns
from studio.text.files import read_data
from studio.text.spreadsheet import escape_formulas


class RowFile:
    def __init__(self, path: Path, graph: Graph) -> None:
        content = read_data(path)
        self._table, self._graph = read_table(path, graph, OWN_COLUMNS, content=content)[0], graph
        text = content.decode()
        self._mark = "\ufeff" * text.startswith("\ufeff")
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text.removeprefix(self._mark))
        self._newline = next((it[len(it.rstrip("\r\n")) :] for it in self._lines), "") or "\n"
        self._own = own_columns(self._table.columns, graph)

    @classmethod
    def at(cls, path: Path, graph: Graph) -> RowFile | None:
        """`None` unless it is text in UTF-8, with a line or more for each row."""
        try:
            found = cls(path, graph)
        except (StudioError, UnicodeError):
            return None
        return found if found._table.sheet is None and found._table.lines[0].number else None

    def with_case(self, case: Case, name: str) -> Iterator[bytes]:
        """`name` is for a file that has a column for names."""
        end, column = len(self._lines), self._own.get("name")
        named = {column or "name": name} if column or case.name else {}
        outcome = {"expected": case.expected, "answers": case.answers or None}
        outcome = {self._own.get(key, key): value for key, value in outcome.items() if value is not None}
        if self._table.delimiter is None:
            inputs = (
                {"input": case.input} if is_nested(self._table.lines[-1].cells, self._graph) else case.input
            )
            yield self._spliced(end, end, json.dumps(named | inputs | outcome, ensure_ascii=False))
            return
        values = {normalized(key): value for key, value in (case.input | named | outcome).items()}
        for as_json in ((), ("expected",), tuple(values)):
            titles = list(map(normalized, self._titles()))
            cells = [_cell(values.get(title), title in as_json) for title in titles]
            if all(escape_formulas(cell) == cell for cell in cells):
                yield self._spliced(end, end, self._record(cells))

    def with_expected(self, line: int, value: Json) -> Iterator[bytes]:
        column = self._own.get("expected")
        if self._table.delimiter is None:
            for row in self._table.lines:
                if row.number == line and row.problem is None:
                    changed = row.cells | {column or "expected": value}
                    yield self._spliced(line - 1, line, json.dumps(changed, ensure_ascii=False))
            return
        titles, (cells, end) = self._titles(), self._cells_at(line - 1)
        if column not in titles or not cells:
            return
        is_quoted = self._record(cells, csv.QUOTE_ALL) == "".join(self._lines[line - 1 : end]).rstrip("\r\n")
        cells += [""] * (len(titles) - len(cells))
        for cell in (_cell(value, False), _cell(value, True)):
            cells[titles.index(column)] = cell
            if escape_formulas(cell) == cell:
                record = self._record(cells, csv.QUOTE_ALL if is_quoted else csv.QUOTE_MINIMAL)
                yield self._spliced(line - 1, end, record)

    def _titles(self) -> list[str]:
        """The header's cells, with the empty ones."""
        for start in range(self._table.lines[0].number - 1):
            titles = [cell.strip() for cell in self._cells_at(start)[0]]
            if set(self._table.columns) <= set(titles):
                return titles
        return []

    def _cells_at(self, start: int) -> tuple[list[str], int]:
        """The record that starts at an index of the lines, and the index after it."""
        reader = csv.reader(self._lines[start:], delimiter=self._table.delimiter or ",", strict=True)
        try:
            return next(reader, []), start + reader.line_num
        except csv.Error:
            return [], start

    def _record(self, cells: list[str], quoting: int = csv.QUOTE_MINIMAL) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self._table.delimiter or ",", quoting=quoting).writerow(cells)  # type: ignore[arg-type]
        return text.getvalue().removesuffix("\r\n")

    def _spliced(self, start: int, end: int, record: str) -> bytes:
        before = "".join(self._lines[:start])
        before += self._newline if before and not before.endswith(("\r", "\n")) else ""
        text = self._mark + before + record + self._newline + "".join(self._lines[end:])
        return text.encode(errors="replace")


def _cell(value: Json, as_json: bool) -> str:
    if value is None or (isinstance(value, str) and not as_json):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
