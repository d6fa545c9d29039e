"""The Runs page: every thread, newest first, a page at a time. The address says which."""

from __future__ import annotations

import asyncio
from time import monotonic, time
from typing import cast

from nicegui import ui

from studio.service.batch import overview
from studio.service.studio import Studio
from studio.store.lifecycle import STATUSES
from studio.store.listing import Filter
from studio.store.thread_list import Group, Listed, graphs_run, grouped, groups
from studio.web.access import for_page
from studio.web.figures import counted
from studio.web.frame import PAGE_SECONDS, Frame
from studio.web.kit import Choice, LinkButton, Text, TextBox, empty_state, row, tag
from studio.web.lists import KeyedList, Pager, keep_in_address
from studio.web.live import on_change, outage_allowed, trouble_banner
from studio.web.runs import compare
from studio.web.runs.batch_line import BatchLine
from studio.web.runs.line import Actions, Line, signature
from studio.web.runs.selection import Selection, Tick

_PAGE = 20
_CLOCK_SECONDS = 30
_DAYS = {"": "Any time", "1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}
_COLUMNS = (
    ("Run", "s-run-name"),
    ("Graph", "s-run-graph"),
    ("Status", "s-run-status"),
    ("Steps", "s-figure s-run-steps"),
    ("Cost", "s-figure s-run-cost"),
    ("Changed", "s-figure s-run-when"),
)


def register(studio: Studio) -> None:
    compare.register(studio)

    @ui.page("/runs", response_timeout=PAGE_SECONDS)
    async def runs_page(
        q: str = "", status: str = "", graph: str = "", days: str = "", parent: str = ""
    ) -> None:
        with outage_allowed():
            mine, status = for_page(studio, "read"), status if status in STATUSES else ""
            await RunList(mine, q, status, graph, days, parent).reload()


class RunList:
    def __init__(self, studio: Studio, text: str, status: str, graph: str, days: str, parent: str) -> None:
        self._threads, self._parent, self._lock = studio.threads, parent, asyncio.Lock()
        self._reach = studio.caller.reach("read")
        self._shown: list[Listed] = []
        self._loaded = monotonic()
        self._ask_reload = on_change(studio, self.reload)
        self._actions = actions = Actions(studio, self.reload)
        self._is_batch_running = False
        with Frame("Runs", "Runs").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    Text(f"Forks of {parent}" if parent else "Runs", "s-heading s-clip", tag="h1")
                    self._count = Text("", "s-muted")
                if parent:
                    LinkButton("All runs", "/runs")
                self._selection = Selection(actions.resume, actions.delete, self._show_ticks)
            with row("s-run-filters") as self._filters:
                self._text = TextBox(
                    "Search runs", text, on_edit=self._filter, placeholder="Search by id or graph"
                )
                statuses = {"": "Any status", **{name: name.capitalize() for name in STATUSES}}
                self._status = Choice("Status", statuses, status, self._filter)
                self._graph = Choice("Graph", [graph], graph, self._filter)
                self._days = Choice("Changed", _DAYS, days if days in _DAYS else "", self._filter)
            trouble_banner(studio)
            with tag("div", "s-card s-list"):
                with tag("table", "s-table s-runs", aria_label="Runs") as self._table:
                    self._all = _headings(self._selection)
                    self._lines: KeyedList[Listed | Group, ui.element] = KeyedList(
                        tag("tbody"),
                        self._draw,
                        lambda each: signature(each) if isinstance(each, Listed) else None,
                    )
                self._empty = tag("div", "s-list")
            self._pager = Pager(_PAGE, self.reload, "page")
            ui.timer(1, self._tick, immediate=False)

    async def reload(self) -> None:
        async with self._lock:
            wanted, database = self._wanted(), self._threads.database
            total = await asyncio.to_thread(self._threads.count, wanted)
            # A search finds single rows. Otherwise each batch takes one line.
            found = [] if wanted.text or wanted.parent else await asyncio.to_thread(groups, database, wanted)
            offset = self._pager.fit(total - sum(group.threads - 1 for group in found))
            lines, graphs = await asyncio.to_thread(
                lambda: (grouped(database, wanted, found, _PAGE, offset), graphs_run(database, self._reach))
            )
            names = [each.batch for each in lines if isinstance(each, Group)]
            batches = await asyncio.to_thread(overview.named, database, names) if names else {}
            if self._table.is_deleted:
                return
            self._shown, self._loaded = [each for each in lines if isinstance(each, Listed)], monotonic()
            self._is_batch_running = any(batch.going for batch in batches.values())
            self._lines.show({_key(each): each for each in lines})
            for each in lines:
                if isinstance(each, Listed):
                    self._line(each).follow(each)
                elif each.batch in batches:
                    cast(BatchLine, self._lines[_key(each)]).follow(
                        each, batches[each.batch], self._status.value
                    )
            named = filter(None, [*graphs, self._graph.value])
            self._graph.set_options({"": "All graphs", **{path: path for path in named}})
            is_filtered = wanted != Filter(reach=self._reach)
            self._count.text = counted(total, "run") + (" found" if is_filtered else "")
            self._filters.visible = bool(total) or is_filtered
            self._show_emptiness(is_filtered, has_lines=bool(lines))
            self._selection.follow(self._shown)

    def _draw(self, each: Listed | Group) -> ui.element:
        return BatchLine(each) if isinstance(each, Group) else Line(each, self._actions, self._selection.tick)

    def _line(self, each: Listed) -> Line:
        return cast(Line, self._lines[_key(each)])

    def _wanted(self) -> Filter:
        return Filter(
            statuses=(self._status.value,) if self._status.value else (),
            graph=self._graph.value or None,
            text=self._text.value.strip(),
            parent=self._parent or None,
            since=time() - int(self._days.value) * 86400 if self._days.value else None,
            reach=self._reach,
        )

    def _filter(self, _: str) -> None:
        keep_in_address(
            q=self._text.value.strip(),
            status=self._status.value,
            graph=self._graph.value,
            days=self._days.value,
            page="",
        )
        self._pager.offset = 0
        self._ask_reload()

    def _tick(self) -> None:
        """Steps and costs grow, and times age, with no change of status."""
        running = any(each.thread.status == "running" for each in self._shown)
        if running or self._is_batch_running or monotonic() - self._loaded > _CLOCK_SECONDS:
            self._ask_reload()

    def _show_emptiness(self, is_filtered: bool, *, has_lines: bool) -> None:
        self._table.visible = has_lines
        state = None if has_lines else is_filtered
        if state == self._empty.props.get("data-filtered"):
            return
        self._empty.props["data-filtered"] = state
        with self._empty.clear():
            if state:
                with empty_state("search_off", "No run matches"):
                    LinkButton("Show all runs", "/runs")
            elif state is not None:
                hint = "Runs appear here as they start, from a browser, the command line, Python or HTTP."
                with empty_state("history", "No runs yet", hint):
                    LinkButton("Open a graph", "/", look="primary")

    def _show_ticks(self) -> None:
        ticked = self._selection.ticked
        for each in self._shown:
            self._line(each).tick.show(each.thread.thread_id in ticked)
        is_all = len(ticked) == len(self._shown)
        self._all.show(bool(ticked) and is_all, is_partly=bool(ticked) and not is_all)


def _key(each: Listed | Group) -> str:
    return f"batch {each.batch}" if isinstance(each, Group) else f"run {each.thread.thread_id}"


def _headings(selection: Selection) -> Tick:
    """Gives the box that ticks every run of the page."""
    with tag("thead"), tag("tr"):
        with tag("th", "s-run-pick", scope="col"), Tick("Select all", selection.tick_all) as tick:
            Text("Select all", "s-run-all", tag="span")
        for title, classes in _COLUMNS:
            Text(title, classes, tag="th", scope="col")
        with tag("th", "s-run-actions", scope="col"):
            Text("Actions", "s-unseen", tag="span")
    return tick
