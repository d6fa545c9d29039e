"""One batch's page: how far it is, what it has cost, what can be done next, and its rows."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import partial

from nicegui import ui

from studio.errors import NotFound
from studio.service.batch import overview
from studio.service.batch.outcomes import Outdated
from studio.service.batch.overview import Overview
from studio.service.studio import Studio
from studio.web.access import for_page
from studio.web.addresses import review_address
from studio.web.batches.actions import Actions
from studio.web.batches.listing import BatchList
from studio.web.batches.new import NewBatchPage
from studio.web.batches.parts import STATUSES, ProgressBar, completion, exact, state_chip, tone_of
from studio.web.batches.rows import RowTable
from studio.web.figures import clock, counted, price
from studio.web.frame import PAGE_SECONDS, Frame, graph_address
from studio.web.kit import (
    Banner,
    Button,
    IconButton,
    LinkButton,
    Menu,
    Text,
    empty_state,
    row,
    set_prop,
    stack,
    tag,
)
from studio.web.kit.parts import Tone
from studio.web.lists import KeyedList, keep_in_address
from studio.web.live import on_change, outage_allowed, trouble_banner

_CLOCK_SECONDS = 2  # A row spends without changing its status.

_Notice = tuple[str, Tone]


def register(studio: Studio) -> None:
    @ui.page("/batches", response_timeout=PAGE_SECONDS)
    async def batches_page() -> None:
        with outage_allowed():
            await BatchList(for_page(studio, "view", all_graphs=True)).reload()

    @ui.page("/batches/new", response_timeout=PAGE_SECONDS)
    async def new_batch_page(graph: str = "") -> None:
        mine = for_page(studio, "change")
        await mine.flush()
        await NewBatchPage(mine, await asyncio.to_thread(mine.project.graphs), graph).reload()

    @ui.page("/batch", response_timeout=PAGE_SECONDS)
    async def batch_page(name: str = "", status: str = "") -> None:
        with outage_allowed():
            await BatchPage(for_page(studio, "view"), name, status if status in STATUSES else "").open()


class BatchPage:
    _batch: Overview  # once it is loaded. Until then, nothing that needs it is shown.

    def __init__(self, studio: Studio, name: str, status: str) -> None:
        self._studio, self._name, self._status, self._lock = studio, name, status, asyncio.Lock()
        self._outdated, self._has_graph, self._is_running = Outdated(), True, False
        self._must_compare, self._may_change = False, studio.caller.may("change")
        self._actions, self._ask_reload = Actions(studio, name, self._acted), on_change(studio, self.reload)
        # By itself, since it reads something of every row, and the rest of the page must not wait for that.
        self._ask_compare = on_change(studio, self._compare)
        ui.context.client.on_delete(studio.watcher.subscribers.add(lambda _: self._compare_soon()))
        with Frame(name or "Batch", "Batches").sheet().props("role=main"):
            with tag("div", "s-list") as self._gone:
                hint = f"There is no batch “{name}”. It may have been deleted."
                with empty_state("explore_off", "No such batch", hint):
                    if studio.caller.may_everywhere("view"):
                        LinkButton("All batches", "/batches", look="primary")
            trouble_banner(studio)
            with stack("s-batch") as self._body:
                self._lay_out_head()
                self._notices: KeyedList[tuple[str, _Notice], ui.element] = KeyedList(
                    stack("s-batch-notices"), self._notice
                )
                self._lay_out_totals()
                self._rows = RowTable(studio, name, self.reload)
            self._gone.visible = self._body.visible = False
            ui.timer(_CLOCK_SECONDS, lambda: self._is_running and self._ask_reload(), immediate=False)

    def _lay_out_head(self) -> None:
        actions = self._actions
        with row("s-page-head s-batch-head"):
            with tag("div"):
                with row():
                    Text(self._name, "s-heading s-clip", tag="h1", title=self._name)
                    self._state = row("s-batch-standing", role="status")
                with tag("div", "s-muted s-wrap"):
                    self._graph, self._facts = Text(tag="a"), Text(tag="span")
            with row("s-batch-buttons"):
                self._review = LinkButton("", review_address(self._name), "inbox", look="primary")
                self._retry = Button(
                    "", lambda: actions.retry(self._batch, has_graph=self._has_graph), "replay"
                )
                self._go_on = Button("Continue", lambda: actions.go_on(self._batch), "play_arrow")
                self._stop = Button("Stop", actions.stop, "stop")
                Button(
                    "Download", lambda: actions.download(self._batch, len(self._outdated.threads)), "download"
                )
                with IconButton("More actions", "more_horiz") as more, Menu("More actions") as menu:
                    more.visible = self._may_change
                    self._limits = menu.item(
                        "Continue with other limits",
                        lambda: actions.go_on(self._batch, with_limits=True),
                        "tune",
                    )
                    menu.item("Delete", lambda: actions.delete(self._batch), "delete")

    def _lay_out_totals(self) -> None:
        with tag("div", "s-batch-totals"):
            with tag("div", "s-card s-total", role="group", aria_label="Rows"):
                Text("Rows", "s-muted s-small")
                self._done, self._bar = Text("", "s-total-figure"), ProgressBar()
                with row("s-batch-filters", role="group", aria_label="Show rows by status"):
                    self._filters = {
                        status: Button("", partial(self._filter, status), look="quiet").classes("s-small")
                        for status in ("", *STATUSES)
                    }
                for status in STATUSES:
                    self._filters[status].props.update({"data-tone": tone_of(status), "data-status": status})
            with tag("div", "s-card s-total", role="group", aria_label="Cost"):
                Text("Cost", "s-muted s-small")
                self._cost = Text("", "s-total-figure")
                with tag("div", "s-batch-bar", aria_hidden="true") as self._meter:
                    self._used = tag("div", data_tone="accent")
                self._cost_note = Text("", "s-muted s-small s-batch-cost-note")

    async def open(self) -> None:
        await self.reload()
        self._compare_soon()

    def _compare_soon(self) -> None:
        self._must_compare = True
        self._ask_compare()

    async def _acted(self) -> None:
        self._outdated = replace(self._outdated, threads=())
        await self.open()

    async def _compare(self) -> None:
        """While the batch runs, only a change to a file is worth it."""
        if self._is_running and not self._must_compare:
            return
        self._must_compare = False
        outdated = await asyncio.to_thread(self._studio.batches.outdated, self._name)
        if not self._body.is_deleted:
            self._outdated = outdated
            await self.reload()

    async def reload(self) -> None:
        async with self._lock:
            try:
                batch, has_graph = await asyncio.to_thread(self._read)
            except NotFound:
                self._gone.visible, self._body.visible, self._is_running = True, False, False
                return
            await self._rows.load(batch, self._status)
            if self._body.is_deleted:
                return
            self._batch, self._has_graph = batch, has_graph
            was_running, self._is_running = self._is_running, batch.state == "running"
            if was_running and not self._is_running:
                self._compare_soon()
            self._show_head(batch)
            self._show_totals(batch)
            self._notices.show({kind: (kind, notice) for kind, notice in self._notices_for(batch).items()})
            self._gone.visible, self._body.visible = False, True

    def _read(self) -> tuple[Overview, bool]:
        batch = overview.overview(self._studio.database, self._name)
        if not self._studio.caller.may("view", batch.plan.graph):
            raise NotFound(self._name)
        return batch, self._studio.batches.has_graph(batch.plan)

    async def _filter(self, status: str) -> None:
        self._status, self._rows.pager.offset = status, 0
        keep_in_address(status=status, page="")
        await self.reload()

    def _show_head(self, batch: Overview) -> None:
        plan, failed = batch.plan, batch.counts["failed"]
        if batch.state != self._state.props.get("data-state"):
            self._state.props["data-state"] = batch.state
            with self._state.clear():
                state_chip(batch.state)
        self._graph.text = plan.graph
        set_prop(self._graph, "href", graph_address(plan.graph) if self._has_graph else None)
        facts = plan.origin, "from the command line" * plan.from_cli, f"started {clock(plan.created)}"
        self._facts.text = "".join(f" · {fact}" for fact in facts if fact)
        self._review.text = f"Review {batch.waiting:,}"
        self._review.visible = bool(batch.waiting) and self._studio.caller.may("answer", plan.graph)
        self._retry.text = f"Retry {failed:,} failed"
        self._retry.visible = (
            self._may_change and bool(failed) and not (batch.is_attended and batch.is_run_by_cli)
        )
        self._go_on.visible = self._limits.visible = (
            self._may_change and not batch.is_attended and batch.left > batch.on_disk
        )
        set_prop(self._go_on, "data-look", "plain" if batch.waiting else "primary")
        self._stop.visible = self._may_change and (batch.is_attended or bool(batch.going))

    def _show_totals(self, batch: Overview) -> None:
        counts, budget, spending = batch.counts, batch.plan.budget, batch.spending
        self._done.text = completion(batch)
        self._bar.show(batch)
        for status, button in self._filters.items():
            button.text = f"{counts[status]:,} {status}" if status else f"All {batch.total:,}"
            button.visible = bool(counts[status]) or status in ("", self._status)
            set_prop(button, "aria-pressed", "true" if status == self._status else "false")
        self._cost.text, self._meter.visible = price(batch.spent, spending.unpriced), budget is not None
        if budget is not None:
            self._used.style(f"width: {min(batch.spent / budget, 1) if budget else 1:.1%}")
            set_prop(self._used, "data-tone", "warning" if batch.is_over_budget else "accent")
        notes = (
            "No budget." if budget is None else f"Of a budget of {exact(budget)}.",
            f"{price(spending.example)} is at example prices, and was not paid." if spending.example else "",
            "Calls of unknown cost do not count towards it."
            if spending.unpriced and budget is not None
            else "",
        )
        self._cost_note.text = " ".join(filter(None, notes))

    def _notices_for(self, batch: Overview) -> dict[str, _Notice]:
        plan, counts, outdated = batch.plan, batch.counts, self._outdated
        found: dict[str, _Notice] = {}
        left = f"{counted(batch.left, 'row')} left"
        if batch.is_attended and batch.is_run_by_cli:
            found["cli"] = (
                f"The command “studio batch” is running it, in process {plan.holder['pid']}.",
                "accent",
            )
        if batch.state == "interrupted":
            who = "command" if batch.is_run_by_cli else "server"
            found["ended"] = (
                f"The {who} that ran this batch ended with {left}. Every finished step is kept.",
                "danger",
            )
        if batch.state == "budget":
            found["budget"] = f"The budget is spent, with {left}. Continue with a higher one.", "warning"
        if batch.on_disk and not batch.is_attended:
            found["disk"] = (
                f"{counted(batch.on_disk, 'row')} cannot be started from here, since a row's files are "
                "stored only when it starts. Run the same “studio batch” command again.",
                "warning",
            )
        if not self._has_graph:
            copy = " Rows go on with the batch's own copy of it." if plan.version else ""
            found["graph"] = f"The graph {plan.graph} is not in this project.{copy}", "warning"
        if outdated.problem:
            found["graph"] = (
                f"The graph cannot be read, so rows cannot be started. {outdated.problem}",
                "danger",
            )
        if outdated.threads:
            changed = f"Changed since: {outdated.changes}."
            found["older"] = (
                f"{counted(len(outdated.threads), 'row')} came from an older graph. {changed}",
                "warning",
            )
        if counts["changed"]:
            found["changed"] = (
                f"{counted(counts['changed'], 'row')} ran with another input than the batch now has.",
                "warning",
            )
        if counts["deleted"]:
            found["deleted"] = (
                f"{counted(counts['deleted'], 'row')} lost the result, as the run was deleted.",
                "plain",
            )
        if plan.columns is None:
            found["release"] = (
                "An older release ran this batch, so only the rows that had started are known.",
                "plain",
            )
        return found

    def _notice(self, item: tuple[str, _Notice]) -> ui.element:
        kind, (message, tone) = item
        banner = Banner().classes("s-batch-notice")
        with banner.show(message, tone):
            can_restart = self._may_change and self._batch.plan.columns is not None
            if kind in ("older", "changed", "deleted") and can_restart:
                Button("Run again", partial(self._run_again, kind)).classes("s-small")
        return banner

    def _run_again(self, kind: str) -> None:
        count = len(self._outdated.threads) if kind == "older" else self._batch.counts[kind]
        self._actions.restart(self._batch, kind, count)
