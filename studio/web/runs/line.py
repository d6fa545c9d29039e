"""One thread's line in the list, and what can be done to the thread from there."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from urllib.parse import urlencode

from nicegui import ui

from studio.errors import StudioError
from studio.graph.files.graph_file import SUFFIXES
from studio.service.rights import Action
from studio.service.runs import script_advice
from studio.service.studio import Studio
from studio.store.listing import Summary
from studio.store.spending import Spent
from studio.store.thread_list import Listed
from studio.web.addresses import run_address
from studio.web.approvals.dialog import Approvals
from studio.web.callers import page_caller
from studio.web.costs.amounts import amount
from studio.web.figures import ago, clock, counted, started_by, status_chip
from studio.web.kit import Button, IconButton, Menu, Text, icon, row, tag
from studio.web.runs.compare import comparison_address
from studio.web.runs.deleting import confirm_deleting, delete_unchanged
from studio.web.runs.resuming import resume_all
from studio.web.runs.selection import Tick
from studio.web.values import as_text

_NOTE = 300


class Actions:
    def __init__(self, studio: Studio, reload: Callable[[], Awaitable[None]]) -> None:
        self._studio, self._reload = studio, reload
        self._is_resuming = False
        self.review = Approvals(studio).open

    async def resume(self, named: Sequence[Summary], latest: bool = False) -> None:
        if self._is_resuming:  # a double click must not ask twice
            return
        self._is_resuming = True
        try:
            refusals = await resume_all(self._studio, named, latest=latest)
        finally:
            self._is_resuming = False
        await self._reload()
        if refusals:
            raise StudioError("\n".join(refusals))

    async def stop(self, thread: Summary) -> None:
        await self._studio.runs.stop(thread.thread_id)
        await self._reload()

    async def delete(self, named: Sequence[Summary]) -> None:
        if not named or not await confirm_deleting(named):
            return
        refusals = await delete_unchanged(self._studio.runs, named)
        await self._reload()
        if refusals:
            raise StudioError("\n".join(refusals))


def signature(listed: Listed) -> object:
    """What a line is redrawn for. It stays the same while a run goes on, so no click on Stop is lost."""
    thread = listed.thread
    going = thread.created, thread.runnable, listed.forks, listed.waiting, listed.has_parent
    return going if thread.goes_on else listed


class Line(ui.element):
    """One run's row of the table. Its status and figures change in place."""

    def __init__(self, listed: Listed, actions: Actions, tick: Callable[[str, bool], None]) -> None:
        super().__init__("tr")
        thread, name = listed.thread, listed.thread.thread_id
        self._listed = listed
        self._spent: Spent | None = None
        self.props["data-thread"] = name
        with self:
            with tag("td", "s-run-pick"):
                self.tick = Tick(f"Select {name}", partial(tick, name))
            with tag("td", "s-run-name"):
                Text(name, "s-strong s-clip", tag="a", href=run_address(name), title=name)
                if starter := started_by(thread):
                    Text(f"Started {starter}", "s-muted s-small s-clip", title=f"Started {starter}")
                _lineage(listed)
                if note := as_text(script_advice(thread) or thread.detail or thread.reason or "", _NOTE):
                    Text(note, "s-muted s-small s-run-note", title=note)
            with tag("td", "s-run-graph"):
                Text(thread.name or thread.graph or "Built in Python", "s-clip")
                if thread.name:
                    Text(thread.graph, "s-muted s-small s-clip", title=thread.graph)
            self._status = tag("td", "s-run-status")
            self._steps = Text("", "s-figure s-run-steps", tag="td")
            self._cost = tag("td", "s-figure s-run-cost")
            self._when = Text("", "s-figure s-muted s-run-when", tag="td")
            with tag("td", "s-run-actions"), row():
                _main_action(listed, actions)
                with IconButton(f"Actions for {name}", "more_horiz") as more:
                    more.on("click", lambda: _open_menu(more, lambda: self._listed, actions), args=[])

    def follow(self, listed: Listed) -> None:
        self._listed = listed
        thread, spent = listed.thread, listed.spent
        self._steps.text, self._when.text = f"{listed.steps:,}", ago(thread.updated)
        if (title := clock(thread.updated)) != self._when.props.get("title"):
            self._when.props["title"] = title
        if thread.status != self.props.get("data-status"):
            self.props["data-status"] = thread.status
            with self._status.clear():
                status_chip(thread.status)
        if spent != self._spent:
            self._spent = spent
            with self._cost.clear():
                amount(spent)


def _lineage(listed: Listed) -> None:
    thread = listed.thread
    if thread.parent is None and not listed.forks:
        return
    with row("s-muted s-small s-run-lineage"):
        icon("call_split")
        if thread.parent is not None:
            Text("Fork of", tag="span")
            if listed.has_parent:
                Text(thread.parent, "s-clip", tag="a", href=run_address(thread.parent))
            else:
                Text(f"{thread.parent} (deleted)", "s-clip", tag="span")
            Text(f"at step {thread.parent_step}{' ·' if listed.forks else ''}", tag="span")
        if listed.forks:
            Text(
                counted(listed.forks, "fork"),
                tag="a",
                href=f"/runs?{urlencode({'parent': thread.thread_id})}",
            )


def _may(action: Action, thread: Summary) -> bool:
    return page_caller().may(action, thread.graph, thread.owner)


def _main_action(listed: Listed, actions: Actions) -> None:
    thread = listed.thread
    if listed.waiting and _may("answer", thread):
        Button("Review", partial(actions.review, thread.thread_id)).classes("s-small")
    elif not _may("continue", thread):
        return
    elif thread.goes_on:
        Button("Stop", partial(actions.stop, thread)).classes("s-small")
    elif listed.can_resume:
        Button("Resume", partial(actions.resume, [thread])).classes("s-small")


def _open_menu(button: IconButton, current: Callable[[], Listed], actions: Actions) -> None:
    """Make the menu on its first click, which halves the weight of a page of lines."""
    if button.default_slot.children:
        return
    listed = current()
    thread, name = listed.thread, listed.thread.thread_id
    with button, Menu(name) as menu:
        menu.item("Open", partial(ui.navigate.to, run_address(name)), "open_in_full")
        if listed.can_resume and thread.graph.endswith(SUFFIXES) and _may("change", thread):
            menu.item("Resume with the current graph", partial(actions.resume, [thread], True), "update")
        if listed.has_parent and thread.parent and _may("view", thread):
            address = comparison_address(thread.parent, name)
            menu.item("Compare with its parent", partial(ui.navigate.to, address), "compare_arrows")
        if thread.status in ("ready", "running", "paused", "crashed") and _may("continue", thread):
            menu.item("Stop", partial(actions.stop, thread), "stop")
        if thread.status != "running" and _may("change", thread):
            menu.item("Delete", lambda: actions.delete([current().thread]), "delete")
    menu.open()
