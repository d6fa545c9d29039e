"""Reading a batch's file: each row becomes a thread's key and input, or a problem to report."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path

from studio.errors import InputError, did_you_mean
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime.inputs import first_input, thread_name
from studio.service.batch.delimited import read_delimited
from studio.service.batch.json_lines import read_json_rows
from studio.service.batch.numbers import MARKS, infer_decimal_mark, read_number
from studio.service.batch.table import Line, Table, normalized
from studio.service.typed_text import type_wanted, typed
from studio.text.decoding import decode_data, unfenced
from studio.text.files import read_data
from studio.text.wording import quoted

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass
class Row:
    number: int  # from 1, not counting blank rows
    line: int  # in the file; 0 if it has none of its own
    cells: dict[str, Json]  # as the file has them
    key: str = ""
    input: dict[str, Json] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[Row]
    notes: list[str]  # on how the file was understood
    encoding_note: str | None  # what it was read as, if that was a guess


def read_rows(
    path: Path, graph: Graph, key: str | None = None, decimal: str | None = None, encoding: str | None = None
) -> Rows:
    """Read a file of rows. A fault in the whole file raises `InputError`; one in a row is its `problem`."""
    if decimal is not None and decimal not in MARKS:
        raise InputError(f'--decimal is "{decimal}". Give comma or point.')
    file = str(path)
    decoded = decode_data(read_data(path), file, encoding)
    text = unfenced(decoded.text)
    if path.suffix.lower() in JSON_SUFFIXES or text.lstrip().startswith('{"'):
        table = read_json_rows(text, file)
    else:
        table = read_delimited(text, [*graph.state, *([key] if key else [])], file)
    if not table.lines:
        raise InputError(f"{file} has no rows{' below its header' if table.columns else ''}.")
    if not table.columns:
        raise InputError(f"{file} has no row that can be read. {table.lines[0].problem or ''}".strip())
    reader = _Reader(table, graph, file, key, decimal)
    notes = []
    if table.header_line:
        notes.append(f"The header is on line {table.header_line}. What stands above it is left out.")
    if carried := [name for name in table.columns if name not in reader.channels and name != reader.key]:
        unfilled = graph.state.keys() - reader.channels.values()
        hints = "".join(did_you_mean(name, unfilled) for name in carried)
        notes.append(f"Not channels, so only carried to the results: {', '.join(carried)}.{hints}")
    rows = [reader.row(number, line) for number, line in enumerate(table.lines, 1)]
    return Rows(table.columns, rows, notes, decoded.note)


def _matching_name(name: str, among: Collection[str]) -> str | None:
    if name in among:
        return name
    alike = [other for other in among if normalized(other) == normalized(name)]
    return alike[0] if len(alike) == 1 else None


class _Reader:
    def __init__(self, table: Table, graph: Graph, file: str, key: str | None, decimal: str | None) -> None:
        self._table, self._graph = table, graph
        self._keys: dict[str, int] = {}
        listed = f"Its columns are: {', '.join(table.columns)}."
        self.key = None if key is None else _matching_name(key, table.columns)
        if key is not None and self.key is None:
            raise InputError(f'{file} has no column "{key}" for --key. {listed}')
        found = {
            column: _matching_name(column, graph.state) if graph.state else column for column in table.columns
        }
        self.channels = {column: channel for column, channel in found.items() if channel is not None}
        for name, channel in graph.state.items():
            columns = [column for column, target in self.channels.items() if target == name]
            if len(columns) > 1 and table.delimiter:
                raise InputError(f'{file}: both "{columns[0]}" and "{columns[1]}" name the channel "{name}".')
            if channel.required and not columns:
                raise InputError(f'{file} has no column "{name}", which the graph requires. {listed}')
        if not self.channels:
            raise InputError(
                f"No column of {file} is a channel, so all rows would be alike. {listed} "
                f"The channels are: {', '.join(graph.state)}."
            )
        self._numbers = self._number_readers(decimal)

    def _number_readers(self, decimal: str | None) -> dict[str, Callable[[str], Decimal]]:
        """A parser for each numeric column, with the decimal mark of its own cells or else the file's."""
        texts = {
            column: [cell for line in self._table.lines if isinstance(cell := line.cells.get(column), str)]
            for column, channel in self.channels.items()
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

    def row(self, number: int, line: Line) -> Row:
        row = Row(number, line.number, line.cells, problem=line.problem)
        try:
            if row.problem is None:
                row.key = str(number) if self.key is None else self._key(number, line.cells.get(self.key))
                row.input = self._input(line)
                first_input(self._graph, row.input)
        except InputError as error:
            row.problem = str(error)
        return row

    def _key(self, number: int, cell: Json) -> str:
        key = cell.strip() if isinstance(cell, str) else "" if cell is None else json.dumps(cell)
        if not key:
            raise InputError(f'Its key, "{self.key}", is empty.')
        if (first := self._keys.setdefault(thread_name(key), number)) != number:
            raise InputError(f"Its key, {quoted(key)}, is that of row {first} too.")
        return key

    def _input(self, line: Line) -> dict[str, Json]:
        """A row's input values. An empty cell leaves its channel at the default."""
        values, is_json = {}, self._table.delimiter is None
        for column, name in self.channels.items():
            cell, channel = line.cells.get(column), self._graph.state.get(name)
            if is_json and (not isinstance(cell, str) or type_wanted(channel) in ("any", "string")):
                if cell is not None:
                    values[name] = cell
            elif cell and cell.strip():
                try:
                    values[name] = typed(cell, channel, self._numbers.get(column))
                except InputError as error:
                    raise InputError(f'Column "{column}": {error}') from None
        return values
