"""Gives the text in a column `expected` the type of what the checks compare it with."""

from __future__ import annotations

from collections.abc import Callable

from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.batch.table import Line, Table
from studio.service.evals.files.model import Check
from studio.service.typed_text import typed


def expected_reader(
    table: Table, column: str | None, graph: Graph, checks: dict[str, Check]
) -> Callable[[Line], Json]:
    def read(line: Line) -> Json:
        cell = line.cells.get(column or "")
        return typed(cell, None) if table.delimiter and isinstance(cell, str) else cell

    return read
