"""The one line that stands for a batch's threads in the list, and opens the batch."""

from __future__ import annotations

from nicegui import ui

from studio.service.batch.overview import Overview
from studio.store.spending import Spent
from studio.store.thread_list import Group
from studio.web.addresses import batch_address, review_address
from studio.web.batches.parts import completion, state_chip
from studio.web.callers import page_caller
from studio.web.costs.amounts import amount
from studio.web.figures import ago, counted
from studio.web.kit import LinkButton, Text, icon, row, tag


class BatchLine(ui.element):
    """It changes in place, so that no click on it is lost."""

    def __init__(self, group: Group) -> None:
        super().__init__("tr")
        self._spent: Spent | None = None
        self.props["data-batch"] = name = group.batch
        with self:
            with tag("td", "s-run-pick s-run-batch"):
                icon("table_rows")
            with tag("td", "s-run-name"):
                self._link = Text(name, "s-strong s-clip", tag="a", title=name)
                self._note = Text("", "s-muted s-small s-run-note")
            with tag("td", "s-run-graph"):
                self._graph = Text("", "s-clip")
            self._state = tag("td", "s-run-status")
            tag("td", "s-run-steps")
            self._cost = tag("td", "s-figure s-run-cost")
            self._when = Text("", "s-figure s-muted s-run-when", tag="td")
            with tag("td", "s-run-actions"), row():
                self._review = LinkButton("Review", review_address(name)).classes("s-small")
                LinkButton("", batch_address(name), "chevron_right", look="quiet").classes(
                    "s-icon-button"
                ).props.update({"aria-label": f"Open the batch {name}"})

    def follow(self, group: Group, batch: Overview, status: str) -> None:
        """`status` is the one that the list is narrowed to, if any."""
        if (address := batch_address(group.batch, status)) != self._link.props.get("href"):
            self._link.props["href"] = address
        self._note.text = "Batch · " + (
            counted(group.threads, f"{status} run") if status else completion(batch)
        )
        self._graph.text, self._when.text = group.graph, ago(group.updated)
        self._review.visible = bool(batch.waiting) and page_caller().may("answer")
        if batch.state != self.props.get("data-state"):
            self.props["data-state"] = batch.state
            with self._state.clear():
                state_chip(batch.state)
        if batch.spending != self._spent:
            self._spent = batch.spending
            with self._cost.clear():
                amount(batch.spending)
