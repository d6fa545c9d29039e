"""The debugger in one tab's editor: its panels, and which run they show."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from time import time

from nicegui import ui

from studio.errors import NotFound
from studio.graph.fields import Json
from studio.runtime.run import is_for_people
from studio.service.replies.conversation import conversation_of
from studio.service.workspace.bookmarks import Bookmarks
from studio.store.listing import Filter, Summary
from studio.web.approvals.dialog import Approvals
from studio.web.debugger.address import Address
from studio.web.debugger.chat import Chat
from studio.web.debugger.commands import Commands
from studio.web.debugger.controls import Controls
from studio.web.debugger.cost_panel import CostPanel
from studio.web.debugger.log_panel import LogPanel
from studio.web.debugger.navigator import THIS_RUN, Navigator
from studio.web.debugger.notice import Notice
from studio.web.debugger.panes import Panes
from studio.web.debugger.parts import name_of
from studio.web.debugger.pins import PinBoard
from studio.web.debugger.pins_marks import PinMarks
from studio.web.debugger.run_overlay import RunOverlay
from studio.web.debugger.seen import seen_by
from studio.web.debugger.state_edits import left_open
from studio.web.debugger.state_panel import OutputPanel, StatePanel
from studio.web.debugger.timeline import Timeline
from studio.web.debugger.trigger_trial import try_trigger
from studio.web.debugger.trying import Trying
from studio.web.debugger.undelivered import Undelivered
from studio.web.debugger.view import View
from studio.web.debugger.visit_panel import VisitPanel
from studio.web.editor.page import Editor, NodePath
from studio.web.kit import Button, LinkButton, Text, reporting, tag, toast
from studio.web.kit.entries import texts_of
from studio.web.kit.kept_text import Kept, kept_texts
from studio.web.live import on_change, trouble_banner
from studio.web.runs.compare import comparison_address
from studio.web.values import as_text

_DOCKED = ("Timeline", "State", "Output", "Cost", "Log")
_UNDER_WAY = ("running", "paused", "ready", "crashed")
_LOOKED_AT = 20
_EARLIER = "This is an earlier version of the graph: the one that ran."


class Debugger:
    """The debugger of one editor. `pinned` is the version shown if the graph has no file to edit or run."""

    def __init__(self, editor: Editor, pinned: str | None = None) -> None:
        self._editor, self._studio, self._client = editor, editor.studio, ui.context.client
        self._view = view = View(editor.studio)
        self._navigator = navigator = Navigator(editor, view, pinned)
        self._pins = pins = PinBoard(editor, pinned is None and not editor.studio.unattended)
        self._approvals = Approvals(editor.studio, self._shows, pins=self._pins_for)
        self._commands = commands = Commands(
            editor, view, self._approvals, self._show_own, pinned is None, pins
        )
        self._overlay = RunOverlay(view, editor.canvas)
        self._address = Address(editor, view, navigator, pinned is None)
        self._since, self._is_chosen = time(), False
        self._asked: set[str] = set()
        self._breakpoints: tuple[object, frozenset[NodePath]] = None, frozenset()
        self._size = len(editor.graph.nodes)
        self._controls = controls = Controls(editor, view, commands, partial(self._show, None))
        with editor.notice.parent_slot or editor.notice, tag("div") as notices:
            trouble_banner(editor.studio)
            notice, undelivered = Notice(view, commands, navigator), Undelivered(view)
            self._earlier = Text("", "s-earlier s-muted s-small", role="note")
        notices.move(target_index=1)
        marks = PinMarks(editor, pins)
        controls.menu.item("Pinned outputs…", marks.open_list, "push_pin").visible = pins.is_usable
        editor.pin_output = pins.edit if pins.is_usable else None
        view.draws(controls.draw, navigator.draw, self._address.draw, self._overlay.draw)
        view.draws(notice.draw, undelivered.draw, self._draw_tools, self._keep_up, self._reopen)
        self._left: list[Kept] = []
        kept_texts().arrivals.add(self._take_left)
        self._add_panels()
        self._panes = Panes(editor, view.redraw)
        if commands.can_start and not self._studio.unattended:
            keys, reveal = controls.keys, partial(self._panes.show, "Panels")
            trying = Trying(
                editor, view, self._approvals, self._visits.choose, lambda: keys.is_typing, reveal
            )
            keys.add("F9", trying.run)
            editor.try_trigger = partial(try_trigger, editor, commands)
        editor.overlay = self._overlay.overlay
        editor.seen_by = partial(seen_by, view, editor.canvas)
        editor.on_select(lambda _: view.redraw())
        editor.on_navigate(self._navigated)
        editor.on_change(self._edited)
        editor.on_breakpoints(self._break_at)
        editor.canvas.offer_breakpoints(commands.may("change"))
        self._client.on_delete(self._studio.watcher.subscribers.add(lambda _: navigator.files_changed()))
        # An unattended server's runs are other people's: Stop or a chat message must not reach one by chance.
        self._takes_up_runs = commands.can_start and not self._studio.unattended
        if self._takes_up_runs:
            self._client.on_connect(on_change(self._studio, self._look_for_new))

    async def open(self, thread_id: str | None, step: int | None = None) -> None:
        """Show a run. An empty id shows none, and `None` shows the graph's unfinished run, if it has one."""
        marks = await asyncio.to_thread(self._bookmarks().read)
        self._editor.canvas.set_breakpoints(map(tuple, marks.get("breakpoints", ())))
        with reporting():
            await self._pins.load()
            try:
                if thread_id:
                    summary = await asyncio.to_thread(self._studio.threads.summary, thread_id)
                    self._show(summary, step)
                    self._panes.show("Details")
                elif thread_id is None and (found := await asyncio.to_thread(self._unfinished)):
                    self._show(found, is_chosen=False)
            except NotFound:
                toast(as_text(f'There is no run "{thread_id}". It may have been deleted.', 200), "warning")

    def _add_panels(self) -> None:
        editor, view, commands, navigator = self._editor, self._view, self._commands, self._navigator
        dock, side = editor.dock, editor.side
        makers: dict[str, Callable[[], Callable[[], object]]] = {
            "Timeline": lambda: Timeline(view, commands, navigator, side).draw,
            "State": lambda: StatePanel(view, commands).draw,
            "Output": lambda: OutputPanel(view).draw,
            "Cost": lambda: CostPanel(view, self._overlay).draw,
            "Log": lambda: LogPanel(view).draw,
            THIS_RUN: self._make_visit_panel,
            "Chat": lambda: Chat(editor, view, commands).draw,
        }
        for index, (name, make) in enumerate(makers.items()):
            tabs = dock if name in _DOCKED else side
            with tabs.add(name, index=index if tabs is dock else -1).classes(
                f"s-run-panel-{name.split()[-1].lower()}"
            ):
                view.draws(partial(self._draw_if_open, name, make()))
        for tabs in (dock, side):
            tabs.on_open(lambda _: view.redraw())
        dock.tools.on("click", view.redraw, args=[])  # unfolding it
        with dock.tools:
            self._compare = LinkButton("Compare", "", "compare_arrows", look="quiet").classes(
                "s-small s-compare"
            )
            self._whole = Button("", partial(navigator.open, None), "close").classes("s-small s-moment")
            self._now = Button("", partial(view.go_to, None), "close").classes("s-small s-moment")
        self._whole.props["title"], self._now.props["title"] = "Show the whole run", "Back to now (Esc)"
        self._compare.props["title"] = "Compare this fork with its parent"
        for button in (self._compare, self._now, self._whole):
            button.move(target_index=0)
        self._draw_tools()
        self._show_tabs()

    def _make_visit_panel(self) -> Callable[[], object]:
        self._visits = VisitPanel(self._view, self._editor.canvas, self._commands, self._navigator)
        return self._visits.draw

    def _draw_if_open(self, name: str, draw: Callable[[], object]) -> object:
        side, dock = self._editor.side, self._editor.dock
        return draw() if name == side.current or (name == dock.current and dock.is_unfolded) else None

    def _show_tabs(self) -> None:
        for name in _DOCKED:
            self._editor.dock.set_shown(name, self._view.live_trace is not None)
        self._editor.side.set_shown(THIS_RUN, self._view.live_trace is not None)
        self._editor.side.set_shown("Chat", conversation_of(self._editor.graph) is not None)

    def _draw_tools(self) -> None:
        entry, lane = self._view.entry, self._view.lane
        self._now.visible, self._whole.visible = entry is not None, lane is not None
        self._now.text = f"After step {entry.step:,}" if entry else ""
        self._whole.text = as_text(name_of(lane.path), 40) if lane else ""
        summary = self._view.live_trace.summary if self._view.live_trace else None
        address = comparison_address(summary.parent, summary.thread_id) if summary and summary.parent else ""
        self._compare.visible = bool(address)
        if address != self._compare.props["href"]:
            self._compare.props["href"] = address
        self._earlier.text = _EARLIER if self._navigator.shows_earlier_version else ""

    def _show(self, summary: Summary | None, step: int | None = None, *, is_chosen: bool = True) -> None:
        editor, was_shown = self._editor, self._view.live_trace is not None
        self._since, self._is_chosen = time(), is_chosen
        self._approvals.close()
        self._view.show(summary, step)
        self._show_tabs()
        if summary is None:
            editor.dock.set_unfolded(False)
        else:
            if not was_shown or editor.dock.current == "Problems":
                editor.show_dock("Timeline")
            is_selecting = editor.canvas.selection.nodes or editor.canvas.selection.trigger
            if editor.side.current != "Chat" and (is_chosen or not is_selecting):
                editor.side.open(THIS_RUN)
        self._address.keep()

    async def _show_own(self, thread_id: str) -> None:
        self._show(await asyncio.to_thread(self._studio.threads.summary, thread_id))

    def _unfinished(self) -> Summary | None:
        if not self._takes_up_runs:
            return None
        newest = self._newest()
        return newest if newest and newest.status != "completed" else self._newest(*_UNDER_WAY)

    def _newest(self, *statuses: str) -> Summary | None:
        """What a trigger starts is left out, or each firing would take over the page."""
        wanted = Filter(statuses, self._editor.path, without_rows=True)
        found = self._studio.threads.summaries(wanted, limit=_LOOKED_AT if self._editor.graph.triggers else 1)
        return next((each for each in found if not (each.via or "").startswith("trigger ")), None)

    async def _look_for_new(self) -> None:
        """Take up a run that has begun elsewhere, unless the user is looking at another."""

        def is_free() -> bool:
            view, commands = self._view, self._commands
            is_done_with = not self._is_chosen and commands.status == "completed" and view.step is None
            is_open = self._client.has_socket_connection  # a closed tab lingers, in case it comes back
            is_engaged = commands.is_busy or self._approvals.is_open
            return is_open and not is_engaged and (view.live_trace is None or is_done_with)

        if is_free():
            found = await asyncio.to_thread(self._newest)
            shown = self._view.live_trace
            if found and is_free() and found.created > (shown.summary.created if shown else self._since):
                self._show(found, is_chosen=False)

    async def _keep_up(self) -> None:
        if (run := self._view.run) is None:
            return
        canvas, (before_run, before) = self._editor.canvas, self._breakpoints
        if run is not before_run or run.summary.breakpoints != before:
            self._breakpoints = run, run.summary.breakpoints
            if run.summary.status != "completed":  # they may have been changed in another tab
                removed = before - run.summary.breakpoints if run is before_run else frozenset()
                canvas.set_breakpoints(canvas.breakpoints - removed | run.summary.breakpoints)
        asked = {pause.id for pause in run.pending if is_for_people(pause)}
        is_new, self._asked = bool(asked - self._asked), asked
        is_new &= self._commands.may("answer")
        if is_new and self._controls.keys.is_typing and not self._approvals.is_open:
            toast(f"The run waits for your answer. Press Answer under {THIS_RUN}.", "warning")
        elif is_new:
            await self._approvals.offer(run.thread_id)

    async def _pins_for(self, thread: Summary) -> list[Json] | None:
        return await self._commands.pins_for(thread)

    def _shows(self, thread_id: str) -> bool:
        return self._view.live_trace is not None and self._view.live_trace.thread_id == thread_id

    def _take_left(self, left: list[Kept]) -> None:
        self._left += left
        if any(kept.key[0] == "chat" and texts_of(kept.entries) for kept in left) and self._view.step is None:
            self._editor.side.open("Chat")
        self._view.redraw()

    async def _reopen(self) -> None:
        """Open the dialog in which the state was being edited before a reload."""
        if self._left and (run := self._view.run) is not None:
            steps, self._left = left_open(run, self._left), []
            if None in steps:
                await self._commands.edit_now()
            elif known := [step for step in steps if step is not None and step < len(run.trace.steps)]:
                await self._commands.fork_with_edits(run.trace.steps[known[0]])

    def _navigated(self, path: NodePath) -> None:
        lane = self._view.lane
        while lane is not None and lane.owner is not None and lane.address != path[: len(lane.address)]:
            lane = lane.owner.lane
        self._view.open(lane)

    def _edited(self) -> None:
        size, self._size = self._size, len(self._editor.graph.nodes)
        if self._size > size and self._editor.side.current == THIS_RUN:
            self._editor.side.open("Settings")
        self._show_tabs()
        self._view.redraw()

    def _bookmarks(self) -> Bookmarks:
        return self._studio.bookmarks(self._editor.path)

    async def _break_at(self, paths: set[NodePath]) -> None:
        with reporting():
            if (run := self._view.run) is not None and not self._commands.is_over:
                await self._studio.runs.set_breakpoints(run.thread_id, paths)
        await asyncio.to_thread(self._bookmarks().keep, breakpoints=sorted(self._editor.canvas.breakpoints))
