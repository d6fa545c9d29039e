"""The table of a batch's rows: one page of it, of all rows or of those with one status."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from nicegui import ui

from studio.graph.fields import Json
from studio.service.batch.outcomes import RowPages, RowView
from studio.service.batch.overview import Overview
from studio.service.studio import Studio
from studio.web.addresses import run_address
from studio.web.approvals.dialog import Approvals
from studio.web.batches.parts import glimpse, row_chip
from studio.web.callers import page_caller
from studio.web.costs.amounts import amount
from studio.web.kit import Button, Text, empty_state, tag
from studio.web.lists import KeyedList, Pager
from studio.web.values import as_text

_PAGE = 25
_NOTE = 400
_COLUMNS = (
    ("Row", "s-batch-key"),
    ("Input", "s-batch-input"),
    ("Status", "s-batch-status"),
    ("Output", "s-batch-output"),
    ("Cost", "s-figure s-batch-cost"),
)


class RowTable:
    def __init__(self, studio: Studio, name: str, reload: Callable[[], object]) -> None:
        self._pages, self._review = RowPages(studio.database, name), Approvals(studio, batch=name).open
        with tag("div", "s-card s-list"):
            with tag("table", "s-table s-batch-rows", aria_label="Rows") as self._table:
                with tag("thead"), tag("tr"):
                    for title, classes in _COLUMNS:
                        Text(title, classes, tag="th", scope="col")
                self._lines: KeyedList[RowView, _Line] = KeyedList(
                    tag("tbody"), lambda view: _Line(view, self._review), lambda view: (view.key, view.cells)
                )
            with tag("div", "s-list") as self._empty:
                empty_state("search_off", "No row has this status")
        self._empty.visible = False
        self.pager = Pager(_PAGE, reload, "page")

    async def load(self, batch: Overview, status: str) -> None:
        offset = self.pager.fit(batch.counts[status] if status else batch.total)
        views = await asyncio.to_thread(self._pages.read, status, _PAGE, offset)
        if self._table.is_deleted:
            return
        self._lines.show({str(view.number): view for view in views})
        for view in views:
            self._lines[str(view.number)].follow(view)
        if any(map(_inputs, views)):
            self._table.classes(remove="s-batch-keys-only")
        else:
            self._table.classes(add="s-batch-keys-only")
        self._table.visible, self._empty.visible = bool(views), not views


class _Line(ui.element):
    """Its link changes in place, so that no click on it is lost."""

    def __init__(self, view: RowView, review: Callable[[str], object]) -> None:
        super().__init__("tr")
        self._review = review
        self._shown: RowView | None = None
        self.props["data-row"] = view.number
        with self:
            with tag("td", "s-run-name s-batch-key"):
                key = as_text(view.key or str(view.number), _NOTE)
                self._link = Text(key, "s-strong s-clip", tag="a", title=key)
            with tag("td", "s-batch-input"):
                glimpse(_inputs(view))
            self._status, self._output = tag("td", "s-batch-status"), tag("td", "s-batch-output")
            self._cost = tag("td", "s-figure s-batch-cost")

    def follow(self, view: RowView) -> None:
        before, self._shown = self._shown, view
        if before is None or before.spent != view.spent:
            with self._cost.clear():
                amount(view.spent)
        if before is not None and _outcome(before) == _outcome(view):
            return
        self.props["data-status"] = view.status
        self._link.props["href"] = run_address(view.thread_id) if view.thread_id else None
        with self._status.clear():
            row_chip(view.status)
        with self._output.clear():
            if view.waits and view.thread_id and page_caller().may("answer"):
                Button("Review", partial(self._review, view.thread_id)).classes("s-small")
            elif view.note:
                Text(note := as_text(view.note, _NOTE), "s-muted s-batch-note", title=note)
            elif view.status == "completed":
                glimpse(view.output)


def _inputs(view: RowView) -> dict[str, Json]:
    """Its cells, less the one that its key shows already."""
    return {name: cell for name, cell in view.cells.items() if cell != view.key}


def _outcome(view: RowView) -> object:
    return view.status, view.thread_id, view.waits, view.note, view.output
