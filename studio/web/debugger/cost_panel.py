"""The Cost tab: this run's model calls, summed, and the switch for the heat on the canvas."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from typing import Any, cast

from nicegui import ui

from studio.runtime.costs import GROUPINGS, CostReport
from studio.runtime.trace.spent import spent_on
from studio.store.ledger import Entry
from studio.store.spending import Spent
from studio.web.debugger.prices import in_words
from studio.web.debugger.run_overlay import Heat, RunOverlay
from studio.web.debugger.view import View
from studio.web.figures import price
from studio.web.kit import Choice, IconButton, Text, row, stack, tag
from studio.web.values import as_text

_FIGURES = {"Calls": "calls", "Input": "input_tokens", "Cached": "cached_tokens", "Output": "output_tokens"}
_HEATS = {"off": "No heat", "cost": "Heat by cost", "time": "Heat by time"}
_MOST_ROWS = 100


class CostPanel:
    def __init__(self, view: View, overlay: RunOverlay) -> None:
        self._view, self._overlay = view, overlay
        self._drawn: tuple[object, ...] = ()
        self._report = CostReport(())
        with row("s-panel-head"):
            self._total = Text("", "s-strong s-grow")
            groupings = {name: f"By {name}" for name in ("node", "agent", "model")}
            self._by = Choice("Group costs", groupings, "node", lambda _: view.redraw())
            Choice("Heat on the canvas", _HEATS, "off", self._set_heat)
            IconButton("Download as CSV", "download", self._download).classes("s-small")
        self._body = stack("s-run-costs")

    def _set_heat(self, heat: str) -> None:
        self._overlay.heat = cast(Heat, heat)
        self._view.redraw()

    def _download(self) -> None:
        ui.download.content(self._report.to_csv().encode(), "costs.csv", "text/csv")

    async def draw(self) -> None:
        run, by = self._view.run, self._by.value
        if run is None or (drawn := (run, len(run.trace.ledger), by)) == self._drawn:
            return
        charges, total = list(run.trace.ledger), in_words(run.trace.spent) or price(0)
        report = self._report = await asyncio.to_thread(CostReport, charges, by)
        costs = await asyncio.to_thread(_costs, charges, GROUPINGS[by])
        self._drawn, self._total.text = drawn, f"Total {total}"
        with self._body.clear():
            if report.rows:
                _table(GROUPINGS[by], report.rows, costs)
            else:
                Text("This run has made no model calls.", "s-muted")
            for note in report.notes():
                Text(note, "s-muted s-small")


def _costs(charges: list[Entry], keys: tuple[str, ...]) -> dict[tuple[str, ...], Spent]:
    groups = defaultdict(list)
    for each in charges:
        if not each.inherited:
            groups[tuple(getattr(each, key) for key in keys)].append(each)
    return {group: spent_on(its) for group, its in groups.items()}


def _table(keys: tuple[str, ...], lines: list[dict[str, Any]], costs: dict[tuple[str, ...], Spent]) -> None:
    def spent(line: dict[str, Any]) -> Spent:
        return costs[tuple(line[key] for key in keys)]

    lines = sorted(lines, key=lambda line: (-spent(line).paid, -spent(line).example))
    with tag("table", "s-table"):
        with tag("thead"), tag("tr"):
            for key in keys:
                Text(key.capitalize(), tag="th")
            for title in (*_FIGURES, "Cost"):
                Text(title, "s-figure", tag="th")
        with tag("tbody"):
            for line in lines[:_MOST_ROWS]:
                with tag("tr"):
                    for key in keys:
                        is_stand_in = key == "model" and line["stand_in"]
                        Text(as_text("stand-in" if is_stand_in else line[key], 200), tag="td")
                    for name in _FIGURES.values():
                        Text(f"{line[name]:,}", "s-figure", tag="td")
                    Text(in_words(spent(line)), "s-figure", tag="td")
    if len(lines) > _MOST_ROWS:
        Text(
            f"These are the {_MOST_ROWS} dearest of {len(lines):,}. The CSV has them all.", "s-muted s-small"
        )
