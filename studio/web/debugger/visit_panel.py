"""The inspector's tab on the run: one visit of the selected node, or else the run as a whole."""

from __future__ import annotations

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from time import time

from studio.engine.node_api import REUSED
from studio.engine.values import State
from studio.graph.fields import START
from studio.runtime.run import is_for_people
from studio.runtime.trace.visits import Entry, Visit
from studio.service.traces import LiveTrace
from studio.text.asking import silence
from studio.web.canvas import Canvas
from studio.web.debugger.commands import Commands
from studio.web.debugger.items import Items
from studio.web.debugger.live_text import LiveText
from studio.web.debugger.navigator import Navigator
from studio.web.debugger.notes import draw_notes, section
from studio.web.debugger.overview import draw_overview
from studio.web.debugger.pins import pin_button
from studio.web.debugger.prices import cost_of
from studio.web.debugger.view import View
from studio.web.debugger.waits import draw_waits
from studio.web.diff import Changes, changes_of, draw_changes
from studio.web.figures import duration, place
from studio.web.kit import Button, IconButton, Text, empty_state, row, stack
from studio.web.values import as_text

_MOST_NOTES = 40


class VisitPanel:
    def __init__(self, view: View, canvas: Canvas, commands: Commands, navigator: Navigator) -> None:
        self._view, self._canvas, self._commands, self._navigator = view, canvas, commands, navigator
        self._drawn: tuple[object, ...] = ()
        self._visits: Sequence[Visit] = ()
        self._index = 0
        self._picked: Visit | None = None  # among those that have no step to go back to
        self._items: Items | None = None
        with stack("s-visit"):
            with stack("s-visit-head") as self._head:
                with row():
                    Text("Visit", "s-label s-grow")
                    self._earlier = IconButton("Previous visit", "chevron_left", partial(self._turn, -1))
                    self._count = LiveText("s-muted s-small")
                    self._later = IconButton("Next visit", "chevron_right", partial(self._turn, 1))
                self._facts = LiveText("s-muted s-small s-wrap")
            with stack("s-failure", data_tone="warning", role="group", aria_label="Waiting") as self._waiting:
                self._silence = LiveText("s-wrap")
            self._body = stack()
            with section("Reply so far") as self._streaming:
                self._stream = LiveText("s-code s-stream", "pre")
        self._earlier.classes("s-small")
        self._later.classes("s-small")

    def _turn(self, by: int) -> None:
        if 0 <= (index := self._index + by) < len(self._visits):
            self._picked = self._visits[index]
            self._view.go_to(self._picked.step)

    async def draw(self) -> None:
        view, names = self._view, self._canvas.selection.nodes
        if (run := view.run) is None:
            return
        node = names[0] if len(names) == 1 and names[0] in self._canvas.graph.nodes else None
        entry, visit = view.entry, None if node is None else self.choose(run, node)
        if visit is not None:
            entry = None if visit.step is None else run.trace.steps[visit.step]
        elif node is not None and not (entry and entry.kind == "edit" and entry.node == node):
            entry = None
        elif entry is None and names == [START]:
            entry = run.trace.steps[0]
        elif entry is not None and entry.visit is not None:
            entry = None
        self._head.visible = visit is not None
        self._streaming.visible = bool(visit and visit.text)
        waits = visit.waits if visit and visit.last is None and run.running else ()
        self._waiting.visible = bool(waits)
        self._silence.show(as_text(silence(waits[0]["data"], time() - waits[0]["time"])) if waits else "")
        if visit is not None:
            self._draw_head(run, visit)
        progress = (
            (visit.notes, visit.holds, visit.awaits) if visit else (run.summary, run.pending, view.step)
        )
        if (drawn := (run, node, visit, entry, progress, self._commands.status)) != self._drawn:
            await self._fill(run, node, visit, entry)
            self._drawn = drawn
        if self._items is not None:
            self._items.draw()

    def choose(self, run: LiveTrace, node: str) -> Visit | None:
        """The node's visit at the moment shown, within the item or call that is open."""
        view, entry = self._view, self._view.entry
        visits = run.trace.visits.get((*self._canvas.path, node), [])
        if (lane := view.lane) is not None:
            visits = [each for each in visits if each.lane.lies_in(lane) or lane.lies_in(each.lane)]
        self._visits = visits
        unfinished = [self._picked] if self._picked and self._picked.step is None else []
        failed = [each.visit for each in run.places if each.standing == "failed"]
        for wanted in [entry.visit] if entry else [*unfinished, *failed]:
            if wanted and (index := _count_to(visits, wanted.first) - 1) >= 0 and visits[index] is wanted:
                self._index = index
                return wanted
        self._index = _count_to(visits, (entry or run.trace).seq) - 1
        return visits[self._index] if self._index >= 0 else None

    def _draw_head(self, run: LiveTrace, visit: Visit) -> None:
        trace, charges = run.trace, run.trace.charges.get(visit.key, ())
        self._count.show(f"{self._index + 1:,} of {len(self._visits):,}")
        self._earlier.set_enabled(self._index > 0)
        self._later.set_enabled(self._index + 1 < len(self._visits))
        tokens = f"{sum(c.input_tokens for c in charges):,} in, {sum(c.output_tokens for c in charges):,} out"
        unfinished = "Failed" if visit.failure and "wait" not in visit.failure else "Not finished"
        facts = (
            unfinished if visit.step is None else f"Step {visit.step:,}",
            place(visit.lane.path, visit.node) if visit.lane.path else "",
            duration((trace.seconds(run.running) if visit.ended is None else visit.ended) - visit.started),
            tokens if any(each.outcome != REUSED for each in charges) else "",
            cost_of(trace, visit),
            "pinned" if visit.from_pin else "",
        )
        self._facts.show(as_text(" · ".join(filter(None, facts))))
        self._stream.show(as_text(visit.text[-4000:]))

    async def _fill(self, run: LiveTrace, node: str | None, visit: Visit | None, entry: Entry | None) -> None:
        numbers = visit.notes if visit else ()
        records = await asyncio.to_thread(run.reader.records, numbers[-_MOST_NOTES:]) if numbers else []
        changes: Changes = {}
        if entry is not None and entry.step is not None:
            changes = await asyncio.to_thread(changes_of, await run.change(entry.step))
        is_overview, step = (
            visit is None and entry is None and node is None,
            self._view.entry and self._view.step,
        )
        state = await self._view.state(run) if is_overview else State()
        self._items = None
        with self._body.clear():
            if visit is None and entry is None:
                if node is None:
                    draw_overview(run, self._commands, self._view.studio.folder, step, state)
                else:
                    empty_state(
                        "hourglass_empty", "Not reached", "This node has not started, at the moment shown."
                    )
                return
            if visit is None and entry is not None:
                what = "the input" if entry.kind == "input" else "an edit"
                Text(f"Step {entry.step} · {what}", "s-muted s-small")
            if visit is not None:
                self._draw_actions(run, visit)
            if visit is not None and visit.from_pin:
                Text(
                    "This node did not run. Its pinned output was used.",
                    "s-failure s-wrap",
                    data_tone="accent",
                )
            if len(numbers) > _MOST_NOTES:
                Text(f"The last {_MOST_NOTES} of {len(numbers):,} calls and events:", "s-muted s-small")
            draw_notes(records, self._view.studio.folder)
            if entry is not None:
                self._draw_step(entry, changes)

    def _draw_actions(self, run: LiveTrace, visit: Visit) -> None:
        if visit.last is None and visit.failure and run.summary.status == "failed":
            with row():
                label = "Try again" if self._view.studio.unattended else "Try again with my changes"
                if self._commands.may("continue"):
                    Button(label, self._commands.go_on, "replay", look="primary")
        elif visit.last is None and (wait := visit.awaits):
            draw_waits(run, [pause for pause in run.pending if pause.id == wait["id"]], self._commands)
        elif visit.last is None and visit.asked and any(map(is_for_people, run.pending)):
            with row():
                if self._commands.may("answer"):
                    Button("Answer", self._commands.answer, "how_to_reg", look="primary")
        if visit.holds == "subgraph":
            with row():
                Button("Open this call", partial(self._navigator.open, visit.inner()), "login")
        elif visit.items:
            self._items = Items(self._view, self._navigator, visit)

    def _draw_step(self, entry: Entry, changes: Changes) -> None:
        with section("State changes"):
            if changes:
                draw_changes(changes)
            else:
                Text("None", "s-muted")
        if not self._commands.may("change"):
            return
        with row("s-visit-actions"):
            Button("Edit and fork", partial(self._commands.fork_with_edits, entry), "call_split")
            if entry.step is not None:
                Button("Run again from here", partial(self._run_again, entry, entry.step), "replay")
            visit, run = entry.visit, self._view.run
            if run and visit and entry.step is not None and visit.failure is None and not visit.from_pin:
                pin_button((*visit.lane.address, visit.node), run, entry.step)

    async def _run_again(self, entry: Entry, step: int) -> None:
        if (run := self._view.run) is None:
            return
        if (visit := entry.visit) is not None:
            # A subgraph's step is its return, and its own steps come before that.
            began = visit.first if visit.holds == "subgraph" else entry.seq - 1
            step = bisect_right(run.trace.steps, began, key=lambda each: each.seq) - 1
        await self._commands.fork(run, step)


def _count_to(visits: Sequence[Visit], seq: int) -> int:
    """How many of the visits had begun by the record `seq`."""
    return bisect_right(visits, seq, key=lambda each: each.first)
