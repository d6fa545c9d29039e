"""The top of a pause's dialog: its place in the queue, where it comes from, its cost and its deadline."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from time import time

from nicegui import ui

from studio.service.approvals import PauseView
from studio.service.runs import script_advice
from studio.web.approvals import wording
from studio.web.callers import page_caller
from studio.web.figures import clock, place, price, span
from studio.web.kit import Dialog, IconButton, Text, icon, row, tile
from studio.web.values import as_text


class Heading:
    def __init__(self, dialog: Dialog, view: PauseView, turn: Callable[[int], Awaitable[None]]) -> None:
        self.view, pause = view, view.entry.pause
        self._shows_cost = page_caller().may("read", view.thread.graph, view.thread.owner)
        with dialog.head.classes("s-ask-head"):
            tile(*wording.LOOKS[pause.kind]).move(target_index=0)
            with row("s-ask-turns") as self._turns:
                IconButton("Previous pause", "chevron_left", partial(turn, -1)).classes("s-small")
                self._turn = Text("", "s-muted s-small")
                IconButton("Next pause", "chevron_right", partial(turn, 1)).classes("s-small")
        with dialog.body:
            self._about = Text("", "s-muted s-small s-wrap s-ask-about")
            with row("s-ask-note", data_tone="warning") as self._deadline_note:
                icon("timer")
                self._deadline = Text("", "s-grow")
            self._deadline_note.visible = pause.deadline is not None
            if advice := script_advice(view.thread):
                with row("s-ask-note", data_tone="plain"):
                    icon("terminal")
                    Text(advice, "s-grow s-wrap")
        with dialog:
            self._timer = ui.timer(1, self._tick, immediate=False)
        self._tick()

    def set_turn(self, number: int, count: int) -> None:
        self._turns.visible = count > 1
        self._turn.text = f"{number:,} of {count:,}"

    def settle(self) -> None:
        self._timer.deactivate()
        self._turns.visible = self._deadline_note.visible = False

    def _tick(self) -> None:
        thread, spent, waited = self.view.thread, self.view.spent, time() - self.view.entry.asked
        pause = self.view.entry.pause
        cost = price(spent.paid, spent.unpriced) if spent.calls > spent.scripted else ""
        example = f"{price(spent.example)} at example prices" if spent.scripted else ""
        parts = (
            place([thread.name or thread.graph or thread.thread_id, *pause.path], pause.node),
            f"waiting {span(waited)}" if waited >= 60 else "asked just now",
            f"cost so far {' + '.join(filter(None, (cost, example)))}"
            if spent.calls and self._shows_cost
            else "",
        )
        self._about.text = as_text(" · ".join(filter(None, parts)))
        if pause.deadline is not None:
            self._deadline.text = f"{wording.time_left(pause.deadline)} ({clock(pause.deadline, zone=True)})"
