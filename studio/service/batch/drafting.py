"""The rows of a batch that a person is setting up, from files that have been uploaded. It blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from studio.engine.files import Files
from studio.errors import InputError, StudioError
from studio.graph.file_values import FileValue, files_in
from studio.graph.model import Graph
from studio.service.batch.row_files import file_channels
from studio.service.batch.rows import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, Rows, file_rows, read_rows
from studio.service.batch.stored import MAX_NAME_LENGTH
from studio.text.wording import counted


@dataclass(frozen=True)
class Reading:
    """A person's choices. Those that are not made are worked out."""

    each_file: bool = False  # whether each file is a row, where one of them might be a table instead
    into: str | None = None
    key: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    channels: Mapping[str, str | None] = field(default_factory=dict)


def table_among(files: Sequence[FileValue], graph: Graph) -> FileValue | None:
    """The one file that could hold the rows."""
    if len(files) == 1 and not file_channels(graph):
        return files[0]
    tables = [file for file in files if file["name"].lower().endswith(TABLE_SUFFIXES)]
    return tables[0] if len(tables) == 1 else None


def sheets_in(store: Files, table: FileValue | None) -> list[str]:
    """Those of a workbook, so that another can be chosen when one cannot be read."""
    if table is None or not table["name"].lower().endswith(WORKBOOK_SUFFIXES):
        return []
    from studio.documents.isolation import isolated
    from studio.service.batch.workbook import sheet_names

    with suppress(StudioError):
        return isolated(sheet_names, store.read(table))
    return []


@dataclass(frozen=True)
class Draft:
    rows: Rows
    table: FileValue | None  # that holds the rows. With none, each file is a row.
    unused: list[str]  # the names of the files beside it that no row names

    @property
    def origin(self) -> str:
        return self.table["name"] if self.table else counted(len(self.rows.rows), "file")

    def name_for(self, graph: str) -> str:
        stem = Path(self.table["name"]).stem if self.table else Path(graph).name.partition(".")[0]
        return "".join(filter(str.isprintable, stem)).strip()[: MAX_NAME_LENGTH // 2] or "batch"


def draft(store: Files, graph: Graph, files: Sequence[FileValue], how: Reading) -> Draft:
    table, channels = None if how.each_file else table_among(files, graph), file_channels(graph)
    if table is None:
        if not channels:
            raise InputError(
                "Choose one file of rows. To run on each file, the graph needs a channel of type file."
            )
        return Draft(file_rows(files, graph, how.into or channels[0]), None, [])
    others = [file for file in files if file != table]
    rows = read_rows(
        Path(table["name"]),
        graph,
        how.key,
        how.decimal,
        how.encoding,
        sheet=how.sheet,
        channels=how.channels,
        content=store.read(table),
        files=others,
    )
    named = {file["name"] for row in rows.rows for file in files_in(row.input)} if others else set()
    return Draft(rows, table, [file["name"] for file in others if file["name"] not in named])
