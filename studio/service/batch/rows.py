"""Reading a batch's file: each row becomes a thread's key and input, or a problem to report."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.engine.files import describe
from studio.errors import InputError, StudioError, did_you_mean
from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.runtime.inputs import first_input, thread_name
from studio.service.batch.delimited import read_delimited
from studio.service.batch.json_lines import read_json_rows
from studio.service.batch.numbers import MARKS
from studio.service.batch.records import unused
from studio.service.batch.row_files import NamedFiles, file_channel
from studio.service.batch.row_reader import Row as Row
from studio.service.batch.row_reader import RowReader
from studio.service.batch.table import Table, normalized
from studio.service.typed_text import type_wanted
from studio.text.decoding import WORKBOOKS, decode_data, unfenced
from studio.text.files import read_data
from studio.text.wording import quoted

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
FILE_COLUMN = "file"


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[Row]
    notes: list[str]  # on how the file was understood
    encoding_note: str | None  # what it was read as, if that was a guess
    channels: dict[str, str] = field(default_factory=dict)  # by column
    warnings: list[str] = field(default_factory=list)  # what was left out, or may not be meant as a row
    problem: str | None = None  # why a person's matching will not do. Then no row is valid.
    sheet: str | None = None  # of a workbook, the one that was read
    sheets: list[str] = field(default_factory=list)


def read_rows(
    path: Path,
    graph: Graph,
    key: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    *,
    sheet: str | None = None,
    channels: Mapping[str, str | None] | None = None,
    content: bytes | None = None,
    files: Sequence[FileValue] = (),
    folder: Path | None = None,
) -> Rows:
    """Read a file of rows. A fault in the whole file raises `InputError`; one in a row is its `problem`.

    With `content`, the path is only its name. A cell of a file channel names one of `files`, or a path
    from `folder`, which is never to be given for a table that was uploaded.

    `channels` is a person's own matching of columns, with `None` for one that fills no channel. The others
    are matched by name. If it is given, even empty, what the person can still choose is not raised: a
    matching that will not do is `Rows.problem`, and of several sheets the first is read.
    """
    if decimal is not None and decimal not in MARKS:
        raise InputError(f'--decimal is "{decimal}". Give comma or point.')
    names = [key] if key else []
    table, note = read_table(path, graph, names, encoding, sheet, content, may_ask=channels is None)
    rows = rows_of(table, graph, str(path), NamedFiles(folder, files), key, decimal, channels)
    return replace(rows, encoding_note=note)


def read_table(
    path: Path,
    graph: Graph,
    others: Sequence[str],
    encoding: str | None = None,
    sheet: str | None = None,
    content: bytes | None = None,
    *,
    may_ask: bool = True,
) -> tuple[Table, str | None]:
    """A file's cells, and the note on its encoding. Its header may name `others` besides the channels."""
    file, names, encoding_note = str(path), [*graph.state, *others], None
    content = read_data(path) if content is None else content
    if content.startswith(WORKBOOKS):
        from studio.documents.isolation import isolated
        from studio.service.batch.workbook import Wanted, read_workbook

        required = [name for name, channel in graph.state.items() if channel.required]
        wanted = Wanted(names, required, sheet, may_ask=may_ask)
        table = isolated(read_workbook, content, file, wanted, name=file)
    elif sheet is not None:
        raise InputError(f"{file} is not a workbook, so it has no sheets. Leave --sheet out.")
    else:
        decoded = decode_data(content, file, encoding)
        text, encoding_note = unfenced(decoded.text), decoded.note
        is_json = path.suffix.lower() in JSON_SUFFIXES or text.lstrip().startswith('{"')
        table = read_json_rows(text, file) if is_json else read_delimited(text, names, file)
    if not table.lines:
        where = f"The sheet {quoted(table.sheet)} of {file}" if table.sheet and table.sheets[1:] else file
        raise InputError(f"{where} has no rows{' below its header' if table.columns else ''}.")
    if not table.columns:
        raise InputError(f"{file} has no row that can be read. {table.lines[0].problem or ''}".strip())
    return table, encoding_note


def rows_of(
    table: Table,
    graph: Graph,
    file: str,
    files: NamedFiles,
    key: str | None = None,
    decimal: str | None = None,
    channels: Mapping[str, str | None] | None = None,
) -> Rows:
    matched = _matched(table, graph, channels or {})
    problem = _mismatch(table, graph, matched, file)
    if key is not None and (key := _matching_name(given := key, table.columns)) is None:
        raise InputError(f'{file} has no column "{given}" for --key. {_listed(table)}')
    if problem and channels is None:
        raise InputError(problem)
    reader = RowReader(table, graph, matched, key, decimal, files)
    rows = [reader.row(number, line, problem) for number, line in enumerate(table.lines, 1)]
    notes = _notes(table, graph, matched, key)
    return Rows(table.columns, rows, notes, None, matched, table.warnings, problem, table.sheet, table.sheets)


def file_rows(
    files: Sequence[Path | FileValue], graph: Graph, into: str | None = None, *, folder: Path | None = None
) -> Rows:
    """A row for each file, whose key is its name or its path from `folder`. A path's file is only hashed."""
    into = file_channel(graph, into)
    if lacking := [name for name, channel in graph.state.items() if channel.required and name != into]:
        raise InputError(
            f'The graph requires "{lacking[0]}" besides the file. Give it a default, or use a file of rows '
            f'with the columns "{into}" and "{lacking[0]}".'
        )
    is_list = into in graph.state and graph.state[into].holds_files
    rows: dict[str, Row] = {}
    for number, file in enumerate(files, 1):
        if isinstance(file, Path):
            name = file.name if folder is None else file.relative_to(folder).as_posix()
        else:
            name = file["name"]
        row = Row(number, 0, {FILE_COLUMN: name}, unused(name, rows))
        rows[row.key] = row
        try:
            thread_name(row.key)
            value = describe(file) if isinstance(file, Path) else file
            row.unstored = [(file, value)] if isinstance(file, Path) else []
            row.input = {into: [value] if is_list else value}
            first_input(graph, row.input)
        except StudioError as error:
            row.problem = str(error)
    return Rows([FILE_COLUMN], list(rows.values()), [], None, {FILE_COLUMN: into})


def _listed(table: Table) -> str:
    return f"Its columns are: {', '.join(table.columns)}."


def _matched(table: Table, graph: Graph, own: Mapping[str, str | None]) -> dict[str, str]:
    matched = {}
    for column in table.columns:
        name = _matching_name(column, graph.state) if graph.state else column
        name = own.get(column, None if name in own.values() else name)
        if name is not None and (name in graph.state or not graph.state):
            matched[column] = name
    return matched


def _mismatch(table: Table, graph: Graph, matched: dict[str, str], file: str) -> str | None:
    for name, channel in graph.state.items():
        columns = [column for column, target in matched.items() if target == name]
        if len(columns) > 1 and table.delimiter:
            return f'{file}: both "{columns[0]}" and "{columns[1]}" name the channel "{name}".'
        if channel.required and not columns:
            return f'{file} has no column "{name}", which the graph requires. {_listed(table)}'
    if not matched:
        return (
            f"No column of {file} is a channel, so all rows would be alike. {_listed(table)} "
            f"The channels are: {', '.join(graph.state)}."
        )
    return None


def _notes(table: Table, graph: Graph, matched: dict[str, str], key: str | None) -> list[str]:
    notes = []
    if table.header_line:
        notes.append(f"The header is on line {table.header_line}. What stands above it is left out.")
    if carried := [name for name in table.columns if name not in matched and name != key]:
        hints = "".join(did_you_mean(name, graph.state.keys() - matched.values()) for name in carried)
        notes.append(f"Not channels, so only carried to the results: {', '.join(carried)}.{hints}")
    for column, name in matched.items():
        cells = (line for line in table.lines if column in line.typed and line.cells[column].endswith("%"))
        if type_wanted(graph.state.get(name)) != "string" and (line := next(cells, None)):
            notes.append(f'In "{column}", {line.cells[column]} is read as {line.typed[column].value}.')
    return notes


def _matching_name(name: str, among: Collection[str]) -> str | None:
    if name in among:
        return name
    alike = [other for other in among if normalized(other) == normalized(name)]
    return alike[0] if len(alike) == 1 else None
