"""Converting a table's lines to rows: each cell to its channel's type."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path

from studio.errors import InputError, StudioError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file
from studio.graph.model import Graph
from studio.runtime.inputs import first_input, thread_name
from studio.service.batch.numbers import MARKS, infer_decimal_mark, read_number
from studio.service.batch.row_files import NamedFiles
from studio.service.batch.table import Cell, Line, Table
from studio.service.typed_text import type_wanted, typed
from studio.text.wording import quoted

_EMPTY = object()


@dataclass
class Row:
    number: int  # from 1, not counting blank rows
    line: int  # in the file; 0 if it has none of its own
    cells: dict[str, Json]  # as the file has them
    key: str = ""
    input: dict[str, Json] = field(default_factory=dict)
    problem: str | None = None
    typed: dict[str, Json] = field(default_factory=dict)  # the cells known as numbers, booleans or ISO dates
    unstored: list[tuple[Path, FileValue]] = field(default_factory=list)  # stored when the row starts


class RowReader:
    def __init__(
        self,
        table: Table,
        graph: Graph,
        channels: dict[str, str],
        key: str | None,
        decimal: str | None,
        files: NamedFiles,
    ) -> None:
        self._table, self._graph, self._channels = table, graph, channels
        self._key_column, self._files = key, files
        self._keys: dict[str, int] = {}
        self._numbers = self._number_readers(decimal)

    def _number_readers(self, decimal: str | None) -> dict[str, Callable[[str], Decimal]]:
        """A parser for each numeric column, with the decimal mark of its own cells or else the file's."""
        texts = {
            column: [
                cell
                for line in self._table.lines
                if isinstance(cell := line.cells.get(column), str) and column not in line.typed
            ]
            for column, channel in self._channels.items()
            if type_wanted(self._graph.state.get(channel)) in ("number", "integer")
        }
        of_file = infer_decimal_mark(cell for cells in texts.values() for cell in cells)
        return {
            column: partial(
                read_number,
                mark=MARKS[decimal] if decimal else infer_decimal_mark(cells) or of_file,
                delimiter=self._table.delimiter,
                strict=decimal is not None,
            )
            for column, cells in texts.items()
        }

    def row(self, number: int, line: Line, problem: str | None) -> Row:
        row = Row(number, line.number, line.cells, problem=problem or line.problem)
        for column, cell in line.typed.items():
            if cell.kind in ("number", "boolean", "date"):
                row.typed[column] = line.cells[column] if cell.kind == "date" else cell.value
        try:
            if row.problem is None:
                row.key = (
                    str(number) if self._key_column is None else self._key(number, line, self._key_column)
                )
                row.input = self._input(row, line)
                first_input(self._graph, row.input)
        except InputError as error:
            row.problem = str(error)
        return row

    def _key(self, number: int, line: Line, column: str) -> str:
        cell = line.cells.get(column)
        if (known := line.typed.get(column)) and (
            fault := known.value if known.kind == "fault" else known.doubt
        ):
            raise InputError(f'Column "{column}": {fault}')
        key = cell.strip() if isinstance(cell, str) else "" if cell is None else json.dumps(cell)
        if not key:
            raise InputError(f'Its key, "{column}", is empty.')
        if (first := self._keys.setdefault(thread_name(key), number)) != number:
            raise InputError(f"Its key, {quoted(key)}, is that of row {first} too.")
        return key

    def _input(self, row: Row, line: Line) -> dict[str, Json]:
        """A row's input values. An empty cell leaves its channel at the default."""
        values = {}
        for column, name in self._channels.items():
            try:
                value = self._value(row, line, column, self._graph.state.get(name))
            except StudioError as error:
                raise InputError(f'Column "{column}": {error}') from None
            if value is not _EMPTY:
                values[name] = value
                if column in self._numbers and isinstance(value, int | float):
                    row.typed[column] = value
        return values

    def _value(self, row: Row, line: Line, column: str, channel: Channel | None) -> Json:
        cell, known, wanted = line.cells.get(column), line.typed.get(column), type_wanted(channel)
        if known and known.kind == "fault":
            raise InputError(known.value)
        if self._table.delimiter is None and cell is not None and wanted in ("any", "string"):
            return cell
        if cell is None or (isinstance(cell, str) and not cell.strip()):
            return _EMPTY
        if wanted == "file":
            return self._file(row, cell)
        if channel is not None and channel.holds_files:
            listed = typed(cell, None) if isinstance(cell, str) and cell.startswith("[") else cell
            names = re.split("[;\n]", listed) if isinstance(listed, str) else listed
            return [self._file(row, each) for each in (names if isinstance(names, list) else [names]) if each]
        if not isinstance(cell, str):
            return cell
        if known:
            return _from_workbook(cell, known, channel)
        if self._table.sheet is not None and wanted == "any" and not cell.startswith(("[", "{")):
            return cell
        return typed(cell, channel, self._numbers.get(column))

    def _file(self, row: Row, cell: Json) -> Json:
        if is_file(cell):
            return cell
        value, path = self._files.find(cell if isinstance(cell, str) else json.dumps(cell))
        if path is not None:
            row.unstored.append((path, value))
        return value


def _from_workbook(text: str, cell: Cell, channel: Channel | None) -> Json:
    wanted = type_wanted(channel)
    if cell.doubt and wanted != "number":
        raise InputError(cell.doubt)
    if wanted == "any":
        return text if cell.kind in ("code", "date") else cell.value
    if cell.kind in ("number", "code") and wanted in ("number", "integer"):
        return typed(text, channel, lambda _: Decimal(repr(cell.value)))
    return typed(text, channel)
