"""The dialog for one pause: what it asks, the fields of the answer, and a button for each choice."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import time
from typing import Any

from nicegui import ui

from studio.errors import InputError
from studio.graph.fields import Json
from studio.service.approvals import Case
from studio.service.runs import script_advice
from studio.web.approvals import wording
from studio.web.figures import clock, place, price, span
from studio.web.kit import Banner, Button, Dialog, Field, IconButton, Text, TextBox, icon, row, tile
from studio.web.kit.buttons import perform
from studio.web.values import ValueField, as_text, show_value

# The next pause takes this one's place at once, and a double click must not answer it unseen.
_FIRST_CLICK = "(event) => event.detail < 2 && emit()"
_MOST_FIELDS = 100


@dataclass(frozen=True)
class Reply:
    choice: str | None
    value: str | None
    updates: dict[str, Json]
    comment: str | None


@dataclass(frozen=True)
class Draft:
    """What was typed into a form, kept while its pause is put off."""

    fields: dict[str, Any]
    answer: str
    comment: str


class Form(Dialog):
    """`send` gets a reply whose edits fit their channels. `turn` gets -1 or 1, to go to another pause."""

    def __init__(
        self,
        case: Case,
        draft: Draft | None,
        send: Callable[[Form, Reply], Awaitable[None]],
        turn: Callable[[int], Awaitable[None]],
    ) -> None:
        self.case, self.pause, self._send = case, case.asking.pause, send
        self.title = wording.title_of(self.pause)
        super().__init__(self.title, width=520)
        self.props["data-pause"] = self.pause.id
        self._fields: list[ValueField] = []
        self._answer: TextBox | None = None
        self._heading(turn)
        with self.body:
            self._contents()
            with Field("Comment"):
                hint = "The model reads this if you reject." if self.pause.kind == "tool" else "Optional"
                self._comment = TextBox("Comment", placeholder=hint, lines=1)
        with self.actions.classes("s-ask-actions"):
            self._problem = Banner()
            Button("Decide later", self.close, look="quiet").classes("s-later")
            self._buttons = self._choices()
        if draft:
            self._restore(draft)

    @property
    def draft(self) -> Draft:
        typed = {field.name: field.draft for field in self._fields if field.changed}
        return Draft(typed, self._answer.value if self._answer else "", self._comment.value)

    def set_turn(self, number: int, count: int) -> None:
        self._turns.visible = count > 1
        self._turn.text = f"{number:,} of {count:,}"

    def set_busy(self, busy: bool) -> None:
        for button in self._buttons:
            button.set_enabled(not busy)

    def say(self, message: str) -> None:
        self._problem.show(as_text(message), "danger")

    def _heading(self, turn: Callable[[int], Awaitable[None]]) -> None:
        with self.head.classes("s-ask-head"):
            tile(*wording.LOOKS[self.pause.kind]).move(target_index=0)
            with row("s-ask-turns") as self._turns:
                IconButton("Previous pause", "chevron_left", partial(turn, -1)).classes("s-small")
                self._turn = Text("", "s-muted s-small")
                IconButton("Next pause", "chevron_right", partial(turn, 1)).classes("s-small")
        with self.body:
            self._about = Text("", "s-muted s-small s-wrap s-ask-about")
            if self.pause.deadline is not None:
                with row("s-ask-note", data_tone="warning"):
                    icon("timer")
                    self._deadline = Text("", "s-grow")
            if advice := script_advice(self.case.thread):
                with row("s-ask-note", data_tone="plain"):
                    icon("terminal")
                    Text(advice, "s-grow s-wrap")
        with self:
            ui.timer(1, self._tick, immediate=False)
        self._tick()

    def _tick(self) -> None:
        thread, spent, waited = self.case.thread, self.case.spent, time() - self.case.asking.asked
        example = " at example prices" if any(line["stand_in"] for line in spent.rows) else ""
        parts = (
            place([thread.name or thread.graph or thread.thread_id, *self.pause.path], self.pause.node),
            f"waiting {span(waited)}" if waited >= 60 else "asked just now",
            f"cost so far {price(spent.known_total, spent.unpriced_calls)}{example}" if spent.rows else "",
        )
        self._about.text = as_text(" · ".join(filter(None, parts)))
        if (deadline := self.pause.deadline) is not None:
            self._deadline.text = f"{wording.time_left(deadline)} ({clock(deadline)})"

    def _contents(self) -> None:
        case, pause = self.case, self.pause
        if pause.message.strip() not in (self.title, ""):
            show_value(pause.message.strip().removeprefix(self.title).strip())
        for name, value in list(case.editable.items())[:_MOST_FIELDS]:
            self._fields.append(field := ValueField(name, value, case.channels.get(name)))
            with field.head:
                Text("editable", "s-muted s-small")
        shown = pause.data["arguments"] if pause.kind == "tool" else case.shown
        if pause.kind == "tool":
            Text(f"Arguments of {pause.data['tool']}" if shown else "The call has no arguments.", "s-section")
        for name, value in shown.items():
            with Field(as_text(name)).props("role=group") as line:
                line.props["aria-label"] = as_text(name)
                show_value(value)
        if len(case.editable) > _MOST_FIELDS:
            Text(f"and {len(case.editable) - _MOST_FIELDS:,} more channels", "s-muted")
        if not pause.choices:
            with Field("Answer") as self._answer_field:
                self._answer = TextBox(
                    "Answer", lines=1, autofocus=True, on_enter=partial(self._choose, None)
                )

    def _choices(self) -> list[Button]:
        """The first choice is the main one, and stands last."""
        choices = self.pause.choices
        buttons = []
        for choice in (*choices[1:], *choices[:1]) or (None,):
            label = "Send" if choice is None else wording.label_of(choice, choices)
            button = Button(label, look="plain" if choice in choices[1:] else "primary")
            button.on("click", lambda _, it=choice: perform(self._choose, it), js_handler=_FIRST_CLICK)
            buttons.append(button)
        return buttons

    def _restore(self, draft: Draft) -> None:
        for field in self._fields:
            field.draft = draft.fields.get(field.name, field.draft)
        self._comment.value = draft.comment
        if self._answer:
            self._answer.value = draft.answer

    async def _choose(self, choice: str | None) -> None:
        self._problem.hide()
        if self._answer and not self._answer.value.strip():
            self._answer_field.say("Write an answer first.")
            self._answer.focus()
            return
        # A rejected interrupt holds its branch as it is, so its edits go nowhere.
        dropped = self.pause.kind == "interrupt" and choice == "reject"
        edited = [field for field in self._fields if field.changed and not dropped]
        updates = {}
        for field in edited:
            with suppress(InputError):
                updates[field.name] = field.read()
        if unfit := [field for field in edited if field.name not in updates]:
            unfit[0].focus()
            return
        value = self._answer.value if self._answer else None
        await self._send(self, Reply(choice, value, updates, self._comment.value.strip() or None))
