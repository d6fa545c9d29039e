"""The first rows of a new batch, with the channel that each column fills and what is wrong with any row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from studio.graph.model import Graph
from studio.service.batch.rows import Row, Rows
from studio.web.batches.parts import in_a_line
from studio.web.batches.reading import in_page_terms
from studio.web.kit import Choice, Text, tag
from studio.web.values import as_text

_FIRST_ROWS = 5
_MOST_PROBLEMS = 10
_MOST_COLUMNS = 60
_NOTE = 400


class Preview(ui.element):
    """Its head stays while the columns do, so that a choice keeps the keyboard's focus."""

    def __init__(self, on_match: Callable[[str, str], object]) -> None:
        super().__init__()
        self._on_match = on_match
        self._drawn: object = None
        self._choices: dict[str, Choice] = {}
        with self.classes("s-stack"):
            scrolling = tag("div", "s-batch-preview", tabindex="0", role="group", aria_label="Preview")
            with scrolling, tag("table", "s-table"):
                self._head, self._lines = tag("thead"), tag("tbody")
            self._notes = Text("", "s-muted s-small s-wrap")

    def show(self, rows: Rows, graph: Graph, *, may_match: bool) -> None:
        """Invalid rows from further down are shown too."""
        invalid = [] if rows.problem else [row for row in rows.rows if row.problem is not None]
        shown = {row.number: row for row in (*rows.rows[:_FIRST_ROWS], *invalid[:_MOST_PROBLEMS])}
        columns = [
            name for at, name in enumerate(rows.columns) if at < _MOST_COLUMNS or name in rows.channels
        ]
        if (drawn := (columns, list(graph.state), may_match)) != self._drawn:
            self._drawn = drawn
            self._draw_head(columns, list(graph.state), may_match=may_match)
        for column, choice in self._choices.items():
            choice.value = rows.channels.get(column, "")
        with self._lines.clear():
            for _, row in sorted(shown.items()):
                _line(row, columns, None if rows.problem else row.problem)
        notes = [f"Showing {len(shown):,} of {len(rows.rows):,} rows."] if len(shown) < len(rows.rows) else []
        if len(invalid) > _MOST_PROBLEMS:
            notes.append(f"{len(invalid) - _MOST_PROBLEMS:,} more are invalid.")
        if len(columns) < len(rows.columns):
            notes.append(f"{len(rows.columns) - len(columns):,} more columns are not shown.")
        self._notes.text = as_text(" ".join([*notes, *rows.notes]))

    def _draw_head(self, columns: Sequence[str], channels: Sequence[str], *, may_match: bool) -> None:
        self._choices = {}
        with self._head.clear(), tag("tr"):
            Text("Row", tag="th", scope="col")
            for column in columns:
                with tag("th", scope="col"):
                    Text(name := as_text(column, _NOTE), "s-clip", title=name)
                    if may_match:
                        options = {"": "No channel"} | {each: f"→ {each}" for each in channels or [column]}
                        match = partial(self._on_match, column)
                        self._choices[column] = Choice(f"Channel for {name}", options, "", match)


def _line(row: Row, columns: Sequence[str], problem: str | None) -> None:
    look = "s-batch-invalid" if problem else ""
    with tag("tr", look):
        Text(f"{row.number:,}", "s-muted", tag="td")
        for column in columns:
            with tag("td"):
                Text(text := in_a_line(row.cells.get(column)), "s-clip", title=text)
    if problem:
        with tag("tr", look):
            tag("td", "s-batch-problem")
            Text(as_text(in_page_terms(problem), _NOTE), "s-batch-problem", tag="td", colspan=len(columns))
