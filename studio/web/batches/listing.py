"""The Batches page: every batch, newest first, a page at a time."""

from __future__ import annotations

import asyncio

from nicegui import ui

from studio.service.batch import overview
from studio.service.batch.overview import Overview
from studio.service.studio import Studio
from studio.web.addresses import batch_address, new_batch_address, review_address
from studio.web.batches.parts import ProgressBar, completion, exact, state_chip
from studio.web.callers import page_caller
from studio.web.figures import ago, clock, price
from studio.web.frame import Frame
from studio.web.kit import LinkButton, Text, empty_state, row, tag
from studio.web.lists import KeyedList, Pager
from studio.web.live import on_change, trouble_banner

_PAGE = 20
_CLOCK_SECONDS = 10  # A row spends without changing its status.
_COLUMNS = (
    ("Batch", ""),
    ("Status", "s-batch-state"),
    ("Progress", "s-batch-progress"),
    ("Cost", "s-figure s-batch-cost"),
    ("Started", "s-figure s-batch-when"),
)


class BatchList:
    def __init__(self, studio: Studio) -> None:
        self._database, self._lock = studio.database, asyncio.Lock()
        with Frame("Batches", "Batches").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    Text("Batches", "s-heading", tag="h1")
                    self._count = Text("", "s-muted")
                if studio.caller.may("change"):
                    LinkButton("New batch", new_batch_address(), "add", look="primary")
            trouble_banner(studio)
            with tag("div", "s-card s-list"):
                with tag("table", "s-table s-batches", aria_label="Batches") as self._table:
                    with tag("thead"), tag("tr"):
                        for title, classes in _COLUMNS:
                            Text(title, classes, tag="th", scope="col")
                        with tag("th", "s-batch-action", scope="col"):
                            Text("Actions", "s-unseen", tag="span")
                    self._lines: KeyedList[Overview, _Line] = KeyedList(tag("tbody"), _Line, lambda _: None)
                with tag("div", "s-list") as self._empty:
                    hint = "A batch runs a graph on each row of a spreadsheet, or on each of many files."
                    empty_state("table_rows", "No batches yet", hint)
            self._table.visible = self._empty.visible = False
            self._pager = Pager(_PAGE, self.reload, "page")
            ui.timer(_CLOCK_SECONDS, on_change(studio, self.reload), immediate=False)

    async def reload(self) -> None:
        async with self._lock:
            total = await asyncio.to_thread(overview.count, self._database)
            shown = await asyncio.to_thread(overview.newest, self._database, _PAGE, self._pager.fit(total))
            if self._table.is_deleted:
                return
            self._lines.show({batch.plan.name: batch for batch in shown})
            for batch in shown:
                self._lines[batch.plan.name].follow(batch)
            self._count.text = f"{total:,} batch{'es' * (total != 1)}"
            self._table.visible, self._empty.visible = bool(shown), not shown


class _Line(ui.element):
    """It changes in place, so that no click on it is lost."""

    def __init__(self, batch: Overview) -> None:
        super().__init__("tr")
        self.props["data-batch"] = name = batch.plan.name
        with self:
            with tag("td", "s-run-name"):
                Text(name, "s-strong s-clip", tag="a", href=batch_address(name), title=name)
                self._graph = Text("", "s-muted s-small s-clip")
            self._state = tag("td", "s-batch-state")
            with tag("td", "s-batch-progress"):
                self._bar, self._done = ProgressBar(), Text("", "s-muted s-small s-clip")
            with tag("td", "s-figure s-batch-cost"):
                self._cost, self._budget = Text(), Text("", "s-muted s-small")
            self._when = Text("", "s-figure s-muted s-batch-when", tag="td")
            with tag("td", "s-batch-action"):
                self._review = LinkButton("", review_address(name)).classes("s-small")

    def follow(self, batch: Overview) -> None:
        plan, spending = batch.plan, batch.spending
        if batch.state != self.props.get("data-state"):
            self.props["data-state"] = batch.state
            with self._state.clear():
                state_chip(batch.state)
        self._bar.show(batch)
        failed = batch.counts["failed"]
        self._graph.text = plan.graph
        self._done.text = completion(batch) + (f" · {failed:,} failed" if failed else "")
        self._cost.text = price(batch.spent, spending.unpriced) if batch.spent or spending.calls else "–"
        notes = (
            "" if plan.budget is None else f"of {exact(plan.budget)}",
            "example" * bool(spending.example),
        )
        self._budget.text = ", ".join(filter(None, notes))
        self._when.text = ago(plan.created)
        if "title" not in self._when.props:
            self._when.props["title"] = clock(plan.created)
        self._review.text = f"Review {batch.waiting:,}"
        self._review.visible = bool(batch.waiting) and page_caller().may("answer")
