"""The file of a batch's results: each row's own columns, then its status, output and cost."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.files.graph_file import SUFFIXES
from studio.service.batch.batch import Result
from studio.service.batch.rows import JSON_SUFFIXES
from studio.text.files import write_bytes
from studio.text.spreadsheet import escape_formulas

_ADDED = ("status", "output", "cost")


def check_target(path: Path, sources: Iterable[Path]) -> None:
    """Refuse an unusable `--out` path, before any money is spent on rows."""
    # So that a slip of the shell's completion cannot replace a graph or its code.
    if path.suffix.lower() not in (".csv", ".txt", *JSON_SUFFIXES) or path.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out {path}: results are CSV or JSON Lines. End the name in .csv or .jsonl.")
    if os.path.exists(path) and any(os.path.samefile(path, source) for source in sources):
        raise InputError(f"--out would overwrite {path}, which the batch reads. Choose another file.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"--out {path} is not a file.")
    folder = next(each for each in path.resolve().parents if os.path.exists(each))
    if not folder.is_dir() or not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists()):
        raise InputError(f"--out {path} cannot be written to. Choose another place.")


def write_results(path: Path, columns: Sequence[str], results: Sequence[Result]) -> None:
    added = (*_ADDED, "example_cost") if any(result.example_cost for result in results) else _ADDED
    titles = [*(_distinct_title(name, columns, added) for name in columns), *added]
    table = [
        [*(result.row.cells.get(name) for name in columns), result.status, result.output, *_costs(result)][
            : len(titles)
        ]
        for result in results
    ]
    if path.suffix.lower() in JSON_SUFFIXES:
        lines = [
            json.dumps(dict(zip(titles, row, strict=True)), ensure_ascii=False, default=float)
            for row in table
        ]
        is_list = path.suffix.lower() == ".json"
        text = "[\n" + ",\n".join(lines) + "\n]\n" if is_list else "".join(f"{line}\n" for line in lines)
    else:
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerow(map(_cell, titles))
        first = titles.index("cost")
        writer.writerows(
            [*map(_cell, row[:first]), *("unknown" if cost is None else f"{cost:f}" for cost in row[first:])]
            for row in table
        )
        text = buffer.getvalue()
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def _costs(result: Result) -> tuple[Decimal | None, Decimal]:
    """Real money, and what is at example prices."""
    paid = None if result.cost is None else (result.cost - result.example_cost).normalize()
    return paid, result.example_cost


def _distinct_title(name: str, columns: Sequence[str], added: Sequence[str]) -> str:
    """An input column's title, with the prefix `input_` if it clashes with a column that is added."""
    if name.casefold() not in added:
        return name
    while name in columns:
        name = f"input_{name}"
    return name


def _cell(value: Json) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape_formulas(text)
