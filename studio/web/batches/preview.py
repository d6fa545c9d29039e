"""The first rows of a new batch, with the channel that each column fills and what is wrong with any row."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from studio.graph.model import Graph
from studio.service.batch.rows import Row, Rows
from studio.web.batches.parts import in_a_line
from studio.web.kit import Choice, Text, tag
from studio.web.values import as_text

_FIRST_ROWS = 5
_MOST_PROBLEMS = 10
_MOST_COLUMNS = 60
_NOTE = 400


def preview(rows: Rows, graph: Graph, on_match: Callable[[str, str], object] | None) -> None:
    """With `on_match`, each column has a choice of channels. Invalid rows further down are shown too."""
    invalid = [] if rows.problem else [row for row in rows.rows if row.problem is not None]
    shown = {row.number: row for row in (*rows.rows[:_FIRST_ROWS], *invalid[:_MOST_PROBLEMS])}
    columns = [each for at, each in enumerate(rows.columns) if at < _MOST_COLUMNS or each in rows.channels]
    with (
        tag("div", "s-batch-preview", tabindex="0", role="group", aria_label="Preview"),
        tag("table", "s-table"),
    ):
        with tag("thead"), tag("tr"):
            Text("Row", tag="th", scope="col")
            for column in columns:
                with tag("th", scope="col"):
                    Text(name := as_text(column, _NOTE), "s-clip", title=name)
                    if on_match:
                        options = {"": "Only copy to the results"}
                        options |= {each: f"→ {each}" for each in graph.state or [column]}
                        chosen = rows.channels.get(column, "")
                        Choice(f"Channel for {name}", options, chosen, partial(on_match, column))
        with tag("tbody"):
            for _, row in sorted(shown.items()):
                _line(row, columns, None if rows.problem else row.problem)
    parts = [f"Showing {len(shown):,} of {len(rows.rows):,} rows."] if len(shown) < len(rows.rows) else []
    if len(invalid) > _MOST_PROBLEMS:
        parts.append(f"{len(invalid) - _MOST_PROBLEMS:,} more are invalid.")
    if len(columns) < len(rows.columns):
        parts.append(f"{len(rows.columns) - len(columns):,} more columns are only copied to the results.")
    if parts:
        Text(" ".join(parts), "s-muted s-small")


def _line(row: Row, columns: list[str], problem: str | None) -> None:
    mark = {"data_invalid": True} if problem else {}
    with tag("tr", **mark):
        Text(f"{row.number:,}", "s-muted", tag="td")
        for column in columns:
            with tag("td"):
                Text(text := in_a_line(row.cells.get(column)), "s-clip", title=text)
    if problem:
        with tag("tr", **mark):
            tag("td", "s-batch-problem")
            Text(as_text(problem, _NOTE), "s-batch-problem", tag="td", colspan=len(columns))
