"""Running the selected node alone. Its result shows under the canvas, so that its settings stay in sight."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from nicegui import ui

from studio.graph.model import Graph
from studio.runtime.alone import can_run_alone
from studio.runtime.trace.visits import Visit
from studio.service.traces import LiveTrace
from studio.service.trying import Given, Shown, fields_of, given_by, tries_of
from studio.web.approvals.dialog import Approvals
from studio.web.debugger.trying_form import Typed, TypedForm, remember, typed_for
from studio.web.debugger.trying_panel import Actions, Subject, TryPanel
from studio.web.debugger.view import View
from studio.web.editor.page import Editor, NodePath
from studio.web.figures import place
from studio.web.kit import Button, IconButton, toast
from studio.web.kit.buttons import perform
from studio.web.live import on_change

_TAB = "Node result"
_ONCE = "(event) => event.detail < 2 && emit()"  # a quick node may be done before a double click is


class Trying:
    """`visit_of` gives the node's visit that the debugger shows. `reveal` shows the bottom panel."""

    def __init__(
        self,
        editor: Editor,
        view: View,
        approvals: Approvals,
        visit_of: Callable[[LiveTrace, str], Visit | None],
        is_typing: Callable[[], bool],
        reveal: Callable[[], object],
    ) -> None:
        self._editor, self._view, self._approvals, self._studio = editor, view, approvals, editor.studio
        self._visit_of, self._is_typing, self._reveal = visit_of, is_typing, reveal
        self._address: NodePath | None = None
        self._subject: Subject | None = None
        self._typed = Typed()
        self._is_stale = self._is_busy = False
        self._own: set[str] = set()  # the tries that were started here
        self._asked: set[str] = set()
        self._leave: Callable[[], None] = lambda: None
        with editor.side.tools.classes("s-try-tools"):
            self._run = Button("Run this node").classes("s-small")
            self._type = IconButton("Type a state for this node", "edit_note", self.type).classes("s-small")
        self._run.props["title"] = "Run it alone, as it is now (F9)"
        self._run.on("click", lambda: perform(self.run), js_handler=_ONCE)
        with editor.dock.add(_TAB).classes("s-run-panel-try"):
            self._panel = TryPanel(view, Actions(self.run, self.type, self._forget, self._stop, self._answer))
        editor.dock.set_shown(_TAB, False)
        editor.canvas.offer_run(self.run)
        for listen in (editor.on_select, editor.on_navigate):
            listen(lambda _: self._follow_selection())
        editor.on_change(self._follow_selection)
        self._follow_selection()
        view.draws(self._draw)
        on_change(self._studio, self._look_again)
        ui.context.client.on_delete(lambda: self._leave())

    async def run(self) -> None:
        if (address := self._address) is None or not (self._run.visible or self._is_in_view):
            toast("Select the node to run. A work node or a decision can run alone.")
            return
        if self._is_busy:
            return
        if (live := self._live(address)) and live.summary.goes_on:
            self._show_panel()
            toast("It is still running. Wait for it, or stop it.")
            return
        async with self._busy():
            graph, given, typed, over = await self._prepared(address)
            if typed.over == over:
                await self._start(address, typed.on(given))
            elif given.visit is None and _lacks_input(graph, address[-1], given):
                self._ask(graph, address, given, typed, over)
            else:
                await self._start(address, given)

    async def type(self) -> None:
        if (address := self._address) is not None and not self._is_busy:
            async with self._busy():
                graph, given, typed, over = await self._prepared(address)
                self._ask(graph, address, given, typed, over)

    @property
    def _is_in_view(self) -> bool:
        return self._editor.dock.current == _TAB and self._editor.dock.is_unfolded

    def _follow_selection(self) -> None:
        """With no node selected the last one stays, as while its agent's instructions are edited."""
        canvas = self._editor.canvas
        names = canvas.selection.nodes
        address = ((*canvas.path, names[0]) if len(names) == 1 else None) if names else self._address
        is_here = address is not None and address[:-1] == canvas.path
        self._address = (
            address if address and is_here and can_run_alone(canvas.graph.nodes.get(address[-1])) else None
        )
        self._run.visible = self._type.visible = bool(self._address and names)

    def _shown(self, address: NodePath) -> Shown:
        if (run := self._view.run) is None or run.lost:
            return Shown()
        if (visit := self._visit_of(run, address[-1])) is None:
            return Shown(run.thread_id, self._view.entry and self._view.step)
        where = "" if visit.step is None else f" at step {visit.step:,}"
        where += f", as {place(visit.lane.path, visit.node)}," if visit.lane.path else ""
        return Shown(run.thread_id, None, visit.key, where)

    async def _prepared(self, address: NodePath) -> tuple[Graph, Given, Typed, str]:
        shown, path = self._shown(address), self._editor.path  # before any wait, in which they may change
        await self._editor.flush()
        graph = await self._studio.tries.graph(path, address)
        given = await asyncio.to_thread(given_by, self._studio.database, path, graph, address, shown)
        typed = await asyncio.to_thread(typed_for, self._studio.bookmarks(path), address)
        return graph, given, typed, _key_of(shown)

    def _ask(self, graph: Graph, address: NodePath, given: Given, before: Typed, over: str) -> None:
        async def start(typed: Typed) -> None:
            await self._editor.flush()
            await self._start(address, typed.on(given))
            await self._remember(address, typed)

        TypedForm(self._studio, graph, address, given, before, over, start).open()

    async def _start(self, address: NodePath, given: Given) -> None:
        self._own.add(await self._studio.tries.start(self._editor.path, address, given))
        self._show_panel()
        await self._look_again()

    def _show_panel(self) -> None:
        self._editor.dock.set_shown(_TAB, True)
        self._editor.show_dock(_TAB)
        self._reveal()
        self._view.redraw()

    async def _remember(self, address: NodePath, typed: Typed) -> None:
        await asyncio.to_thread(remember, self._studio.bookmarks(self._editor.path), address, typed)
        await self._look_again()

    async def _forget(self) -> None:
        if self._subject is not None:
            await self._remember(self._subject.address, replace(self._typed, over=None))

    async def _stop(self) -> None:
        if self._subject and self._subject.live:
            await self._studio.runs.stop(self._subject.live.thread_id)

    async def _answer(self) -> None:
        if self._subject and self._subject.live:
            await self._approvals.open(self._subject.live.thread_id)

    def _live(self, address: NodePath) -> LiveTrace | None:
        live = self._subject.live if self._subject and self._subject.address == address else None
        return live if live and not live.lost else None

    async def _look_again(self) -> None:
        self._is_stale = True
        if self._address is not None:
            self._view.redraw()

    async def _draw(self) -> None:
        self._follow_selection()  # a subgraph's own edits are not announced
        while self._is_stale or self._address != (self._subject and self._subject.address):
            await self._load(self._address)
        subject = self._subject
        if subject and subject.tries:
            self._editor.dock.set_shown(_TAB, True)
        if self._is_in_view:
            holds = subject is not None and self._typed.over == _key_of(self._shown(subject.address))
            await self._panel.draw(subject, has_typed=holds and bool(self._typed.values))
        if subject and (live := subject.live) and live.thread_id in self._own:
            asked = {pause.id for pause in live.pending}
            is_new, self._asked = bool(asked - self._asked), self._asked | asked
            if is_new and not self._is_typing():
                await self._approvals.offer(live.thread_id)

    async def _load(self, address: NodePath | None) -> None:
        self._is_stale, subject, leave = False, None, self._leave
        if address is not None:
            path = self._editor.path
            tries = await asyncio.to_thread(tries_of, self._studio.database, path, address)
            self._typed = await asyncio.to_thread(typed_for, self._studio.bookmarks(path), address)
            subject, leave = Subject(address, tries, None), self._leave
            if tries and not self._run.is_deleted:
                live, self._leave = self._studio.traces.watch(tries[0].thread, self._view.redraw_soon)
                subject = replace(subject, live=live)
        if subject is None or subject.live is None:
            self._leave = lambda: None
        self._subject = subject
        leave()

    @asynccontextmanager
    async def _busy(self) -> AsyncIterator[None]:
        self._is_busy = True
        try:
            yield
        finally:
            self._is_busy = False


def _key_of(shown: Shown) -> str:
    return "" if shown.visit is None else f"{shown.thread_id} {shown.visit}"


def _lacks_input(graph: Graph, name: str, given: Given) -> bool:
    """Whether the node reads something that has no value yet, so that a try would be paid for in vain."""
    return any(given.values.get(each) is None for each in fields_of(graph, name)[1])
