"""The bottom panel's tab on a node that runs alone: its newest try, beside the result before."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from nicegui import ui

from studio.runtime.trace.results import Result
from studio.service.traces import LiveTrace
from studio.service.trying import Earlier, Try, earlier_than, outcome_of
from studio.web.debugger.live_text import LiveText
from studio.web.debugger.notes import section, value_block
from studio.web.debugger.pins import pin_button
from studio.web.debugger.trying_result import Part, draw_result, figures_of, parts_of
from studio.web.debugger.view import View
from studio.web.figures import place, status_chip
from studio.web.kit import Button, Switch, Text, empty_state, row, stack, tag
from studio.web.kit.buttons import Action
from studio.web.values import as_text

_STREAMED = 4000  # characters


@dataclass(frozen=True)
class Actions:
    run: Action
    type: Action
    forget: Action
    stop: Action
    answer: Action


@dataclass(frozen=True)
class Subject:
    """A node with its tries, newest first, and the trace of the newest."""

    address: tuple[str, ...]
    tries: list[Try]
    live: LiveTrace | None


class TryPanel:
    def __init__(self, view: View, actions: Actions) -> None:
        self._view = view
        self._drawn: object = ()
        self._stream: LiveText | None = None
        with row("s-try-head") as self._head:
            self._name = Text("", "s-strong s-clip", tag="h3")
            self._status = row()
            with row("s-try-actions"):
                self._marks = Switch("Mark differences", True, lambda _: view.redraw())
                self._pins = row()
                self._forget = Button("Drop the typed values", actions.forget, "backspace")
                typing = Button("Type a state…", actions.type, "edit_note")
                self._answer = Button("Answer", actions.answer, "how_to_reg", look="primary")
                self._stop = Button("Stop this node", actions.stop, "stop")
                self._again = Button("Run it again", actions.run, "play_arrow")
        for button in (self._forget, typing, self._answer, self._stop, self._again):
            button.classes("s-small")
        self._again.props["title"] = "Run this node (F9)"
        self._body = stack("s-try-body")

    async def draw(self, subject: Subject | None, *, has_typed: bool) -> None:
        live = subject.live if subject and subject.live and subject.live.loaded else None
        if subject and subject.live and not (live or subject.live.lost):
            if self._name.text == _name_of(subject):
                return  # its trace is loading
            subject = None
        thread = live.summary if live and not live.lost else None
        is_over = thread is None or not (thread.goes_on or thread.status == "paused")
        stage = thread and (thread.thread_id, thread.status, is_over and thread.updated)
        if (drawn := (subject and subject.address, stage, self._marks.value)) != self._drawn:
            # All is read first, so that a name and a result change together.
            earlier, result, parts = await asyncio.to_thread(self._read, subject, live, is_over)
            self._fill(subject, live if thread else None, earlier, result, parts)
            self._drawn = drawn
        self._forget.visible = has_typed
        self._answer.visible = bool(thread and thread.status == "paused" and not thread.is_waiting)
        self._stop.visible = not is_over
        self._again.visible = thread is not None and not thread.goes_on
        if self._stream is not None and live is not None:
            text = next((visit.text for visit in live.trace.open.values() if visit.text), "")
            self._stream.show(as_text(text[-_STREAMED:]))

    def _read(
        self, subject: Subject | None, live: LiveTrace | None, is_over: bool
    ) -> tuple[Earlier | None, Result | None, list[Part]]:
        if subject is None or live is None or live.lost:
            return None, None, []
        database = self._view.studio.database
        earlier = earlier_than(database, subject.tries[0], subject.tries[1:])
        old = earlier.result if earlier else None
        if not is_over:
            return earlier, None, parts_of(old, Result(), marked=False)
        result = outcome_of(database, live.summary)
        return earlier, result, parts_of(old, result, marked=self._marks.value)

    def _fill(
        self,
        subject: Subject | None,
        live: LiveTrace | None,
        earlier: Earlier | None,
        result: Result | None,
        parts: list[Part],
    ) -> None:
        self._stream = None
        self._head.visible = subject is not None
        self._name.text = _name_of(subject) if subject else ""
        self._marks.visible = earlier is not None
        self._status.clear()
        self._pins.clear()
        with self._body.clear():
            self._body.props["data-try"] = live.thread_id if live else None
            if subject is None:
                empty_state("touch_app", "Select a node", "A work node or a decision can run alone.")
                return
            if live is None:
                empty_state("play_circle", "It has not run alone yet", "Press Run this node, or F9.")
                return
            with self._status:
                status_chip("running" if live.summary.goes_on else live.summary.status)
            Text(as_text(f"On {subject.tries[0].trial['on']}."), "s-muted s-small s-wrap")
            with tag("div", "s-try-pair s-try-columns"):
                if earlier is not None:
                    _column("The try before" if earlier.is_try else "In the run", earlier.result)
                _column("This try", result)
            if result is None:
                self._draw_going(live, earlier, parts)
                return
            if live.summary.status == "stopped":
                why = live.summary.detail or "It was stopped before it had a result."
                Text(as_text(why), "s-failure s-wrap", data_tone="warning")
            if parts or live.summary.status != "stopped":
                draw_result(earlier.result if earlier else None, result, parts, self._view.studio.folder)
        if result.writes is not None and result.step is not None:
            with self._pins:
                if button := pin_button(subject.address, live, result.step):
                    button.classes("s-small")

    def _draw_going(self, live: LiveTrace, earlier: Earlier | None, parts: list[Part]) -> None:
        with section("So far"), tag("div", "s-try-pair"):
            if earlier is not None:
                with stack("s-tight"):
                    for part in parts[:1]:
                        value_block(part.sides[0][part.title])
            if live.summary.status == "paused":
                Text(live.summary.detail or "It waits for your answer.", "s-failure", data_tone="warning")
            else:
                self._stream = LiveText("s-code s-try-stream", "pre")


def _name_of(subject: Subject) -> str:
    return as_text(place(subject.address[:-1], subject.address[-1]), 200)


def _column(title: str, result: Result | None) -> ui.element:
    with row(role="group", aria_label=title) as column:
        Text(title, "s-strong")
        Text(figures_of(result) if result else "", "s-muted s-small")
    return column
