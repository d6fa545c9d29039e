"""Where the command line gets a batch's rows: from a table, or from the files that `--files` names."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from studio.errors import InputError, NotFound
from studio.graph.model import Graph
from studio.runtime.reading import ThreadReader
from studio.service.batch.row_files import find_files
from studio.service.batch.rows import TABLE_SUFFIXES, Rows, file_rows, read_rows
from studio.store.listing import Filter

_QUOTE = "Put the pattern in quotes, as in --files 'scans/**/*.pdf', so that the shell leaves it as it is."


@dataclass(frozen=True)
class Reading:
    name: str  # the batch's, unless it is given another
    rows: Rows
    table: Path | None

    @property
    def paths(self) -> list[Path]:
        named = [path for row in self.rows.rows for path, _ in row.unstored]
        return named if self.table is None else [self.table, *named]

    def without_results(self, out: Path, name: str, store: Callable[[], ThreadReader]) -> Reading:
        """Leave out the results that an earlier run wrote among the files. They never were a row."""
        target = Path(os.path.abspath(out))
        own = next((row for row in self.rows.rows if any(path == target for path, _ in row.unstored)), None)
        if own is None or self.table is not None or not (threads := store()).count(Filter(prefix=f"{name}/")):
            return self
        try:
            threads.summary(f"{name}/{own.key}")
        except NotFound:
            others = (row for row in self.rows.rows if row is not own)
            rows = [replace(row, number=number) for number, row in enumerate(others, 1)]
            return replace(self, rows=replace(self.rows, rows=rows))
        return self


@dataclass(frozen=True)
class Source:
    rows: list[str]  # more than one if the shell has expanded a pattern
    files: list[str]
    into: str | None
    sheet: str | None
    key: str | None
    decimal: str | None
    encoding: str | None

    def read(self, graph: Graph, graph_file: Path) -> Reading:
        if self.files:
            return self._files(graph, graph_file)
        if not self.rows:
            raise InputError("Give a file of rows after the graph, or files as in --files 'scans/*.pdf'.")
        if len(self.rows) > 1:
            raise InputError(
                f"A batch reads one file of rows. For a row for each file, use --files. {_QUOTE}"
            )
        path = Path(os.path.expanduser(self.rows[0]))
        if self.into is not None or os.path.isdir(path) or path.suffix.lower() in (".pdf", ".png", ".jpg"):
            raise InputError(f"For a row for each file, write --files before {path}.")
        rows = read_rows(
            path, graph, self.key, self.decimal, self.encoding, sheet=self.sheet, folder=path.parent
        )
        return Reading(path.stem, rows, path)

    def _files(self, graph: Graph, graph_file: Path) -> Reading:
        for option in ("sheet", "key", "decimal", "encoding"):
            if getattr(self, option) is not None:
                raise InputError(f"--{option} is for a file of rows, and does not go with --files.")
        if self.rows:
            self._check_expanded()
        found = find_files([*self.files, *self.rows])
        paths = [path for path in found.paths if path != Path(os.path.abspath(graph_file))]
        if not paths:
            raise NotFound(f"--files {self.files[0]} matches no file but the graph.")
        rows = file_rows(paths, graph, self.into, folder=found.folder)
        return Reading(found.folder.name or "files", replace(rows, warnings=found.warnings), None)

    def _check_expanded(self) -> None:
        """Only within one folder are the rows' keys sure to stay the same as files are added."""
        given = [Path(each) for each in (*self.files, *self.rows)]
        is_table = len(self.rows) == 1 and given[-1].suffix.lower() in TABLE_SUFFIXES
        if (is_table and given[-1].suffix != given[0].suffix) or not all(map(os.path.lexists, given)):
            raise InputError(f"Give either a file of rows or --files, and not both: {self.rows[0]}.")
        if len({path.parent for path in given}) > 1 or any(map(os.path.isdir, given)):
            raise InputError(f"--files is followed by {len(given):,} names, from several folders. {_QUOTE}")
