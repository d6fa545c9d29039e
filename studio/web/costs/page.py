"""The Costs page: what the models have cost, by day, graph, model and node."""

from __future__ import annotations

import asyncio
from datetime import date, datetime, time, timedelta
from urllib.parse import urlencode

from nicegui import ui

from studio.graph.agent import SCRIPTED
from studio.runtime.costs import STAND_IN_NOTE, why_unknown
from studio.service.studio import Studio
from studio.store.spending import Breakdown, Spent, breakdown
from studio.web.access import for_page
from studio.web.costs import charts
from studio.web.figures import counted, price
from studio.web.frame import PAGE_SECONDS, Frame
from studio.web.kit import Choice, LinkButton, Text, empty_state, row, stack, tag
from studio.web.lists import keep_in_address
from studio.web.live import on_change, outage_allowed, trouble_banner

_PERIODS = {"7": "Last 7 days", "30": "Last 30 days", "90": "Last 90 days", "all": "All time"}
_IN_THE_CSV = ("day", "graph", "node", "agent")
_CLOCK_SECONDS = 10  # A run spends without changing its status.
_NO_FILE = "Built in Python"


def register(studio: Studio) -> None:
    @ui.page("/costs", response_timeout=PAGE_SECONDS)
    async def costs_page(days: str = "30", graph: str = "") -> None:
        with outage_allowed():
            await Costs(for_page(studio, "view"), days if days in _PERIODS else "30", graph).reload()


class Costs:
    def __init__(self, studio: Studio, days: str, graph: str) -> None:
        self._database, self._lock = studio.database, asyncio.Lock()
        self._reach = studio.caller.reach("view")
        self._shown: object = None
        with Frame("Costs", "Costs").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    Text("Costs", "s-heading", tag="h1")
                    Text("Every model call, in US dollars", "s-muted")
                self._graph = Choice("Graph", [graph], graph, self._filter)
                self._days = Choice("Period", _PERIODS, days, self._filter)
                self._download = LinkButton("Download CSV", "", "download").props("download=costs.csv")
            trouble_banner(studio)
            self._body = tag("div", "s-costs")
            ui.timer(_CLOCK_SECONDS, on_change(studio, self.reload), immediate=False)

    async def reload(self) -> None:
        async with self._lock:
            days, graph, today = self._days.value, self._graph.value or None, date.today()
            first = None if days == "all" else today - timedelta(int(days) - 1)
            since = datetime.combine(first, time()).timestamp() if first else None
            found = await asyncio.to_thread(breakdown, self._database, since, graph, self._reach)
            if self._body.is_deleted or self._shown == (shown := (found, first, today, graph)):
                return
            self._shown = shown
            named = filter(None, [*found.graphs, graph])
            self._graph.set_options({"": "All graphs", **{path: path for path in named}})
            wanted = {"format": "csv", "by": _IN_THE_CSV, "since": since, "graph": graph}
            query = urlencode({name: value for name, value in wanted.items() if value}, doseq=True)
            self._download.props["href"] = f"/api/costs?{query}"
            self._download.visible = bool(found.by_day)
            self._graph.visible = self._days.visible = bool(found.graphs)
            with self._body.clear():
                if found.by_day:
                    _figures(found, first or min(found.by_day), max(today, *found.by_day))
                else:
                    _nothing(has_other=bool(found.graphs))

    async def _filter(self, _: str) -> None:
        keep_in_address(days=self._days.value, graph=self._graph.value)
        await self.reload()


def _nothing(*, has_other: bool) -> None:
    with tag("div", "s-card s-list s-chart-wide"):
        if has_other:
            empty_state("search_off", "No model calls here", "Choose a longer period or another graph.")
        else:
            empty_state(
                "payments", "No model calls yet", "Run a graph with an LLM node to see what it costs."
            )


def _figures(found: Breakdown, first: date, last: date) -> None:
    total = sum(found.by_day.values(), Spent())
    noun = "dropped call" if total.dropped == total.unpriced else "call"
    unknown = f"and {counted(total.unpriced, noun)} of unknown cost" if total.unpriced else ""
    with tag("div", "s-totals s-chart-wide"):
        _total("Spent", price(total.paid, 0 if total.paid else total.unpriced), unknown if total.paid else "")
        if total.scripted:
            _total("At example prices", price(total.example), "scripted models, not paid")
        kinds = {"scripted": total.scripted, "reused": total.reused}
        _total("Calls", f"{total.calls:,}", ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n))
        _total("Input tokens", f"{total.input_tokens:,}")
        _total("Output tokens", f"{total.output_tokens:,}")
    charts.columns(found.by_day, min(first, last - timedelta(6)), last)
    charts.bars(
        "By graph", "graph", [((path or _NO_FILE, ""), spent) for path, spent in found.by_graph.items()]
    )
    models = [
        (("Scripted stand-in", "") if provider == SCRIPTED else (model, provider), spent)
        for (provider, model), spent in found.by_model.items()
    ]
    charts.bars("By model", "model", models)
    charts.bars("By node", "node", [((node, path), spent) for (path, node), spent in found.by_node.items()])
    with stack("s-muted s-small s-chart-wide s-cost-notes"):
        for note in why_unknown(total.unpriced, total.dropped):
            Text(note)
        if total.scripted:
            Text(STAND_IN_NOTE)


def _total(label: str, figure: str, note: str = "") -> None:
    with tag("div", "s-card s-total", role="group", aria_label=label):
        Text(label, "s-muted s-small")
        Text(figure, "s-total-figure")
        Text(note, "s-muted s-small")
