"""Gives the text in a column `expected` the type of what the checks compare it with."""

from __future__ import annotations

import re
from collections.abc import Callable

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.batch.row_files import NamedFiles
from studio.service.batch.row_reader import RowReader
from studio.service.batch.table import Line, Table
from studio.service.evals.files.model import Case

_TYPES = ("string", "number", "boolean", "list", "object")
_WITH_COMMA = re.compile(r"\s*(-?(0|[1-9]\d*)(,\d+)?)?\s*")
_BOOLEANS = {"true": True, "false": False}


def expected_reader(table: Table, column: str | None, wanted: str) -> Callable[[Line], Json]:
    """A cell is read as for a channel of the type `wanted`. Those of JSON have types of their own."""
    if column is None or (table.delimiter is None and table.sheet is None):
        return lambda line: line.cells.get(column or "")
    cells = (line.cells.get(column, "") for line in table.lines)
    if wanted == "any" and table.delimiter == ";" and all(map(_WITH_COMMA.fullmatch, cells)):
        wanted = "number"
    graph = Graph(state={"expected": Channel(type=wanted if wanted in _TYPES else "any")})
    reader = RowReader(table, graph, {column: "expected"}, None, None, NamedFiles(None, ()))

    def read(line: Line) -> Json:
        if (row := reader.row(0, line, None)).problem:
            raise InputError(row.problem)
        if not isinstance(value := row.input.get("expected"), str):
            return value
        value = value.strip(" \xa0")
        return (
            _BOOLEANS.get(value.lower(), value)
            if wanted == "any" and '"' not in line.cells[column]
            else value
        )

    return read


def number_among_text(cases: list[Case]) -> Case | None:
    has_text = any(isinstance(case.expected, str) for case in cases)
    return next((case for case in cases if has_text and type(case.expected) in (int, float)), None)
