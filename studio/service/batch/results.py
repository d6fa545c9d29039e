"""The file of a batch's results: each row's own columns, then its status, output and cost."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.files.graph_file import SUFFIXES
from studio.service.batch.batch import Result
from studio.service.batch.result_tables import sheets_of, table_of
from studio.service.batch.rows import JSON_SUFFIXES
from studio.text.files import write_bytes
from studio.text.spreadsheet import escape_formulas
from studio.text.wording import counted

SUFFIXES_WRITTEN = (".xlsx", ".csv", ".txt", *JSON_SUFFIXES)


def check_target(path: Path, sources: Iterable[Path]) -> None:
    """Refuse an unusable `--out` path, before any money is spent on rows."""
    # So that a slip of the shell's completion cannot replace a graph or its code.
    if path.suffix.lower() not in SUFFIXES_WRITTEN or path.name.lower().endswith(SUFFIXES):
        raise InputError(
            f"--out {path}: that is no format for results. End the name in .xlsx, .csv or .jsonl."
        )
    if os.path.exists(path) and any(os.path.samefile(path, source) for source in sources):
        raise InputError(f"--out would overwrite {path}, which the batch reads. Choose another file.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"--out {path} is not a file.")
    folder = next(each for each in path.resolve().parents if os.path.exists(each))
    if not folder.is_dir() or not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists()):
        raise InputError(f"--out {path} cannot be written to. Choose another place.")


def marked_rows(rejected: int, older: int) -> str:
    """In words, the rows that pass for any other in a file that is not `spread`. Empty if there are none."""
    parts = (
        rejected and f"{counted(rejected, 'row')} {'was' if rejected == 1 else 'were'} rejected",
        older and f"{counted(older, 'row')} came from an older graph",
    )
    return ", and ".join(part for part in parts if part)


def write_results(
    path: Path, columns: Sequence[str], results: Sequence[Result], *, spread: bool = False
) -> None:
    write_bytes(path, render(path.suffix, columns, results, spread=spread))


def render(suffix: str, columns: Sequence[str], results: Sequence[Result], *, spread: bool = False) -> bytes:
    """The file, for results that have their outputs.

    With `spread`, as always in a workbook, each field of the output has a column, and so have the reviews.
    """
    suffix = suffix.lower()
    if suffix == ".xlsx":
        from studio.text.workbooks import workbook_of

        return workbook_of(sheets_of(columns, results))
    table = table_of(columns, results, spread=spread)
    if suffix in JSON_SUFFIXES:
        lines = [
            json.dumps(dict(zip(table.titles, row, strict=True)), ensure_ascii=False, default=float)
            for row in table.rows
        ]
        is_list = suffix == ".json"
        text = "[\n" + ",\n".join(lines) + "\n]\n" if is_list else "".join(f"{line}\n" for line in lines)
    else:
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerow(map(_cell, table.titles))
        first = table.titles.index("cost")
        writer.writerows(
            [*map(_cell, row[:first]), *("unknown" if cost is None else f"{cost:f}" for cost in row[first:])]
            for row in table.rows
        )
        text = buffer.getvalue()
    return text.encode("utf-8", "backslashreplace")


def _cell(value: Json) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape_formulas(text)
