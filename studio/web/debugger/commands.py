"""What the user can do to the run in view, however it is asked for: by a button, a key or the chat."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial

from studio.engine.gates import address
from studio.engine.records import Path
from studio.errors import GraphError, InputError
from studio.graph.fields import Json
from studio.runtime.editing import Edit
from studio.runtime.inputs import IfUnfinished, Options
from studio.runtime.run import Pause, is_wait
from studio.runtime.trace.visits import Entry
from studio.service.rights import Action
from studio.service.runs import script_advice
from studio.service.traces import LiveTrace
from studio.service.workspace.document import Document
from studio.store.listing import Summary
from studio.web.approvals.dialog import Approvals
from studio.web.debugger.add_case import add_case, can_add
from studio.web.debugger.input_form import InputForm, wanted_input
from studio.web.debugger.pins import PinBoard
from studio.web.debugger.state_edits import edit_fork, edit_now
from studio.web.debugger.view import View
from studio.web.editor.page import Editor
from studio.web.figures import counted
from studio.web.kit import toast
from studio.web.runs.resuming import ask_budget
from studio.web.values import as_text

_STOP_SECONDS = 2  # by when a worker's run has ended


class Commands:
    """The debugger's commands. `show` puts a thread in view. Only with `has_file` can it start one."""

    def __init__(
        self,
        editor: Editor,
        view: View,
        approvals: Approvals,
        show: Callable[[str], Awaitable[None]],
        has_file: bool,
        pins: PinBoard,
    ) -> None:
        self._editor, self._view, self._approvals, self._show = editor, view, approvals, show
        self._studio, self.has_file, self._pins = editor.studio, has_file, pins
        self.can_start = has_file and self._studio.caller.may("start", editor.path)
        self.is_busy = False

    def may(self, action: Action) -> bool:
        """Whether the page's caller may do this to the run in view, or with none to the graph."""
        thread = self._view.live_trace and self._view.live_trace.summary
        graph, owner = (thread.graph, thread.owner) if thread else (self._editor.path, None)
        return self._studio.caller.may(action, graph, owner)

    @property
    def status(self) -> str | None:
        """The status of the run in view, or `queued` if it is ready and about to be driven."""
        if (run := self._view.run) is None or run.lost:
            return None
        return "queued" if run.summary.queued else run.summary.status

    @property
    def is_going(self) -> bool:
        return (run := self._view.run) is not None and not run.lost and run.summary.goes_on

    @property
    def is_over(self) -> bool:
        return self.status in (None, "completed")

    @property
    def held(self) -> list[Pause]:
        """The branches that the debugger holds."""
        return [pause for pause in self._view.run.pending if pause.kind == "step"] if self._view.run else []

    @property
    def waits(self) -> list[Pause]:
        """The pauses that wait for a time or a signal."""
        return list(filter(is_wait, self._view.run.pending)) if self._view.run else []

    @property
    def in_view(self) -> Path:
        """The path of the call or item in view: the selected node's, else the canvas's, else the open one."""
        if (run := self._view.run) is None:
            return ()
        opened, canvas = self._view.lane or run.trace.root, self._editor.canvas
        here = [each for each in run.places if each.lane.address == canvas.path and each.lane.lies_in(opened)]
        selected = [each for each in here if [each.node] == canvas.selection.nodes]
        places = selected or (here if canvas.path else [])
        failed = [each for each in places if each.standing == "failed"]
        return min((each.lane.path for each in failed or places), default=opened.path)

    async def go(self) -> None:
        await (self.run() if self.is_over else self.go_on())

    async def run(
        self,
        *,
        step: bool = False,
        ask: bool = False,
        given: Mapping[str, Json] | None = None,
        on_start: Callable[[], object] = lambda: None,
    ) -> None:
        """Start a new thread, asking for its input if need be. That may end without a start."""
        if self.is_busy or not self.can_start:
            return

        async def start(values: Mapping[str, Json]) -> None:
            async with self._busy():
                path, options = self._editor.path, await self._options()
                thread_id = await self._studio.runs.start(path, values, step=step, options=options)
                on_start()
                await self._show(thread_id)

        async with self._busy():
            await self._check()
        graph, given = self._editor.graph, given or {}
        if ask or wanted_input(graph, given):
            bookmarks = self._studio.bookmarks(self._editor.path)
            remembered = (await asyncio.to_thread(bookmarks.read)).get("input", {})
            async with self._busy():
                graph = await self._studio.runs.with_schemas(graph)
            InputForm(
                self._studio, graph, given, remembered, bookmarks, start, "Step" if step else "Run"
            ).open()
        else:
            await start(given)

    async def next_turn(
        self,
        run: LiveTrace,
        values: Mapping[str, Json],
        if_unfinished: IfUnfinished,
        on_start: Callable[[], object],
        seen: int | None = None,
    ) -> None:
        async def start(options: Options) -> None:
            self._view.go_to(None)
            await self._studio.runs.start(
                self._editor.path,
                values,
                thread_id=run.thread_id,
                if_unfinished=if_unfinished,
                seen=seen,
                latest=self._is_edited_here(run),
                options=options,
            )
            on_start()

        await self._within_budget(run, start, latest=self._is_edited_here(run), check=True)

    async def go_on(self, *, step: bool | str = False, latest: bool = True) -> None:
        if (run := self._view.run) is None or self.is_busy:
            return
        self._view.go_to(None)
        if self.status == "paused" and not self.held:
            if self.may("change"):
                await self._studio.runs.pause(run.thread_id, hold=bool(step))
            if run.summary.is_waiting:
                advice = " To go on now, skip the wait." * self.may("change")
                toast(as_text(f"{run.summary.detail}{advice}", 400))
            else:
                await self._approvals.open(run.thread_id)
            return
        latest = latest and self._is_edited_here(run) and not self.is_going

        async def resume(options: Options) -> None:
            await self._studio.runs.resume(
                run.thread_id, latest=latest, passing=False, step=step, options=options
            )

        await self._within_budget(run, resume, latest=latest, check=latest)

    async def _within_budget(
        self, run: LiveTrace, go: Callable[[Options], Awaitable[None]], *, latest: bool, check: bool
    ) -> None:
        """Have a run go on. If its budget stopped it and would again, first ask for a higher one."""

        async def go_with(budget: Decimal) -> None:
            async with self._busy(check=check):
                await go(replace(await self._options(run), budget=budget))

        async with self._busy(check=check):
            is_stopped = (run.summary.status, run.summary.reason) == ("stopped", "budget")
            can_raise = is_stopped and self.may("change")
            budget = await self._studio.runs.budget(run.thread_id, latest=latest) if can_raise else None
            if budget is None or budget.has_room or budget.limit is None:
                await go(await self._options(run))
                return
        await ask_budget({run.thread_id: budget}, go_with)

    async def step(self) -> None:
        """Run one node, of the held branch that is nearest to what the user looks at."""
        if self.is_over:
            return await self.run(step=True)
        if self.is_going and not self.held:
            return await self.pause()
        return await self.go_on(step=min(self.held, key=self._distance).id if len(self.held) > 1 else True)

    def _distance(self, pause: Pause) -> tuple[bool, bool, bool, Path]:
        canvas, opened = self._editor.canvas, self._view.lane.path if self._view.lane else ()
        return (
            pause.path[: len(opened)] != opened,
            address(pause.path, pause.node)[:-1] != canvas.path,
            [pause.node] != canvas.selection.nodes,
            pause.path,
        )

    async def take_changes(self) -> None:
        """Have a run that waits for an answer use the current graph after that answer."""
        if (run := self._view.run) is not None and not self.is_busy:
            async with self._busy(check=True):
                await self._studio.runs.resume(
                    run.thread_id, latest=True, passing=False, options=await self._options(run)
                )

    async def pause(self) -> None:
        if self._view.run and self.is_going:
            await self._studio.runs.pause(self._view.run.thread_id)

    async def stop(self) -> None:
        if (run := self._view.run) is None or self.is_over:
            return
        driver = run.summary.pid
        await self._studio.runs.stop(run.thread_id)
        await asyncio.sleep(_STOP_SECONDS)
        if run is self._view.run and run.running and run.summary.pid == driver:
            toast(
                "Stopping. A run that a script or the terminal drives finishes its current nodes first.",
                "warning",
            )

    async def answer(self) -> None:
        if self._view.run:
            await self._approvals.open(self._view.run.thread_id)

    async def skip_wait(self, run: LiveTrace, pause: Pause, *, times_out: bool = False) -> None:
        if not self.is_busy:
            async with self._busy():
                pins = await self.pins_for(run.summary)
                await self._studio.runs.skip_wait(run.thread_id, pause.id, times_out=times_out, pins=pins)

    async def signal(self, run: LiveTrace, pause: Pause, value: Json) -> None:
        pins = await self.pins_for(run.summary)
        await self._studio.runs.signal(run.thread_id, pause.data["signal"], value, pause=pause.id, pins=pins)

    @property
    def can_add_to_eval(self) -> bool:
        return self.can_start and can_add(self._studio, self._view.run, self._editor.path)

    async def add_to_eval(self) -> None:
        if (run := self._view.run) is not None and not self.is_busy:
            async with self._busy():
                await add_case(self._studio, run)

    async def edit_state(self) -> None:
        """Edit the state that is shown. That of an earlier step can only be edited in a fork."""
        await (self.fork_with_edits(entry) if (entry := self._view.entry) else self.edit_now())

    async def edit_now(self) -> None:
        if (run := self._view.run) is not None and not self.is_busy:
            async with self._busy():
                await edit_now(self._studio, run, self.in_view, partial(self.fork, run))

    async def fork_with_edits(self, entry: Entry) -> None:
        if (run := self._view.run) is not None and not self.is_busy:
            async with self._busy():
                await edit_fork(self._studio, run, entry, partial(self.fork, run), self._is_edited_here(run))

    async def fork(
        self, run: LiveTrace, step: int, edits: Sequence[Edit] = (), *, latest: bool = True
    ) -> None:
        """`run` is given, since another may have come into view behind a dialog."""
        if self.is_busy:
            return
        latest = latest and self._is_edited_here(run)
        async with self._busy(check=latest):
            name = await self._studio.runs.fork(
                run.thread_id, step, more=edits, latest=latest, options=await self._options(run)
            )
            await self._show(name)
        if self._view.live_trace and not script_advice(self._view.live_trace.summary):
            toast(f"Forked after step {step}.", "ok")

    def _is_edited_here(self, run: LiveTrace) -> bool:
        return isinstance(self._editor.source, Document) and run.summary.graph == self._editor.path

    async def pins_for(self, thread: Summary | None) -> list[Json] | None:
        """Those that this page shows, unless the thread is of another graph."""
        is_ours = thread is None or thread.graph == self._editor.path
        return await self._pins.for_a_run() if is_ours else None

    async def _options(self, run: LiveTrace | None = None) -> Options:
        pins = await self.pins_for(run.summary if run else None)
        return Options(breakpoints=self._editor.canvas.breakpoints if self.may("change") else None, pins=pins)

    async def _check(self) -> None:
        await self._editor.flush()
        if errors := [problem for problem in self._editor.problems if problem.severity == "error"]:
            self._editor.show_dock("Problems")
            first = str(GraphError(errors[0]))
            raise InputError(f"The graph has {counted(len(errors), 'error')} to mend first. {first}")

    @asynccontextmanager
    async def _busy(self, *, check: bool = False) -> AsyncIterator[None]:
        """Mark a command as under way, so that a double click does not start two runs."""
        self.is_busy = True
        try:
            if check:
                await self._check()
            yield
        finally:
            self.is_busy = False
            self._view.redraw()
