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
from studio.runtime.run import Pause
from studio.runtime.tool_edits import checked_arguments
from studio.service.approvals import PauseView
from studio.service.runs import script_advice
from studio.web.approvals import wording
from studio.web.approvals.change_notice import ChangeNotice
from studio.web.approvals.contents import PauseContents, changes_since, glimpse_of
from studio.web.approvals.late_edits import LateAnswer
from studio.web.diff import Changes
from studio.web.figures import clock, place, price, span
from studio.web.kept_values import KeptValues
from studio.web.kit import (
    Banner,
    Button,
    DelayedButtons,
    Dialog,
    Field,
    IconButton,
    Text,
    TextBox,
    icon,
    row,
    tile,
)
from studio.web.values import ValueField, as_text

NOT_USED = "Your answer was not used."


@dataclass(frozen=True)
class Reply:
    choice: str | None
    value: str | None
    updates: dict[str, Json]
    comment: str | None
    revision: int


@dataclass(frozen=True)
class Draft:
    """What a form showed and what was typed into it, kept while the answer is postponed."""

    view: PauseView
    seen: PauseView
    fields: dict[str, Any]
    answer: str
    comment: str
    missed: Changes | None


class Form(Dialog):
    """The dialog that answers one pause.

    `send` gets a reply whose edits fit their channels. `turn` gets -1 or 1, to go to another pause.
    With `unasked` it opens by itself, and so takes no keys that were meant for something else.
    """

    def __init__(
        self,
        view: PauseView,
        send: Callable[[Form, Reply], Awaitable[None]],
        turn: Callable[[int], Awaitable[None]],
        late: LateAnswer,
        *,
        draft: Draft | None = None,
        unasked: bool = False,
    ) -> None:
        self.view, self._send = view, send
        self.seen = draft.seen if draft else view
        """The latest view of the pause that the person is known to have seen."""
        self.is_settled = self._is_busy = False
        super().__init__(wording.title_of(self.pause), width=520)
        self.props.update({"data-pause": self.pause.id, "no-backdrop-dismiss": True, "no-shake": True})
        self._answer: TextBox | None = None
        self._missed = draft.missed if draft else None  # the unread changes since an earlier page's typing
        self.kept = KeptValues(
            ("approval", view.entry.thread_id, self.pause.id), glimpse_of(self.seen), self._restored
        )
        self._heading(turn)
        self._notice = ChangeNotice(self)
        with self.body:
            self._contents = PauseContents(view, self.kept, lambda: late.follow(self._contents.fields))
            if not self.pause.choices:
                grabs = not unasked and not (draft and draft.answer)  # or a second Enter would send the draft
                with Field("Answer") as self._answer_field:
                    self._answer = TextBox(
                        "Answer", lines=1, autofocus=grabs, on_enter=partial(self._choose, None)
                    )
            with Field("Comment"):
                hint = "The model reads this if you reject." if self.pause.kind == "tool" else "Optional"
                self._comment = TextBox("Comment", placeholder=hint, lines=1)
        for name, box in (("answer", self._answer), ("comment", self._comment)):
            if box is not None:
                self.kept.keep_text(name, box)
        with self.actions.classes("s-ask-actions"):
            late.draw(self.kept.discard)
            self._problem = Banner()
            self._later = Button("Decide later", self.close, look="quiet").classes("s-later")
            with DelayedButtons():
                self._buttons = self._choices()
        if draft:
            self._restore(draft)
            late.follow(self._contents.fields)

    @property
    def pause(self) -> Pause:
        return self.view.entry.pause

    @property
    def draft(self) -> Draft:
        typed = {field.name: field.draft for field in self._contents.fields if field.changed}
        answer = self._answer.value if self._answer else ""
        return Draft(self.view, self.seen, typed, answer, self._comment.value, self._missed)

    def set_turn(self, number: int, count: int) -> None:
        self._turns.visible = count > 1
        self._turn.text = f"{number:,} of {count:,}"

    def set_busy(self, busy: bool) -> None:
        self._is_busy = busy
        self._enable()

    def say(self, message: str) -> None:
        self._problem.show(as_text(message), "danger")

    def follow(self, view: PauseView, changes: Changes) -> None:
        """Show the pause as it now stands. No answer is taken until the `changes` since `seen` are read."""
        self.view = view
        self.set_title(wording.title_of(self.pause))
        self._contents.show(view)
        if changes or self._missed is not None:
            changes = (self._missed or {}) | changes
            self._notice.show_changes("The state was edited elsewhere.", changes, self._take_as_seen)
            self._enable()
        else:
            self._notice.hide()
            self._take_as_seen()

    def settle(self, fate: str, go_on: Callable[[], Awaitable[None]]) -> None:
        """Say why the pause is over. The dialog stays, so that no other pause is answered by mistake."""
        self.is_settled, self._later.text = True, "Close"
        self.kept.discard()
        self._turns.visible = self._deadline_note.visible = False
        with self._notice.tell(fate):
            self._next = Button("Show the next one", go_on).classes("s-small")
        self._enable()

    def set_has_next(self, has_next: bool) -> None:
        self._next.visible = has_next

    def _restored(self, glimpse: Json) -> None:
        """Text from an earlier page is back. It goes with no answer until the changes since are read."""
        if self._missed is None and not self.is_settled:
            self._missed = changes_since(glimpse, self.view)
            if self._missed is not None:
                text = "This request has changed since you began your answer."
                self._notice.show_changes(text, self._missed, self._take_as_seen)
                self._enable()

    def _take_as_seen(self) -> None:
        self.seen, self._missed = self.view, None
        self.kept.set_context(glimpse_of(self.view))
        self._problem.hide()
        self._enable()

    def _enable(self) -> None:
        for button in self._buttons:
            button.set_enabled(not (self._is_busy or self.is_settled or self._notice.is_unread))

    def _heading(self, turn: Callable[[int], Awaitable[None]]) -> None:
        with self.head.classes("s-ask-head"):
            tile(*wording.LOOKS[self.pause.kind]).move(target_index=0)
            with row("s-ask-turns") as self._turns:
                IconButton("Previous pause", "chevron_left", partial(turn, -1)).classes("s-small")
                self._turn = Text("", "s-muted s-small")
                IconButton("Next pause", "chevron_right", partial(turn, 1)).classes("s-small")
        with self.body:
            self._about = Text("", "s-muted s-small s-wrap s-ask-about")
            with row("s-ask-note", data_tone="warning") as self._deadline_note:
                icon("timer")
                self._deadline = Text("", "s-grow")
            self._deadline_note.visible = self.pause.deadline is not None
            if advice := script_advice(self.view.thread):
                with row("s-ask-note", data_tone="plain"):
                    icon("terminal")
                    Text(advice, "s-grow s-wrap")
        with self:
            ui.timer(1, self._tick, immediate=False)
        self._tick()

    def _tick(self) -> None:
        if self.is_settled:
            return
        thread, spent, waited = self.view.thread, self.view.spent, time() - self.view.entry.asked
        cost = price(spent.paid, spent.unpriced) if spent.calls > spent.scripted else ""
        example = f"{price(spent.example)} at example prices" if spent.scripted else ""
        parts = (
            place([thread.name or thread.graph or thread.thread_id, *self.pause.path], self.pause.node),
            f"waiting {span(waited)}" if waited >= 60 else "asked just now",
            f"cost so far {' + '.join(filter(None, (cost, example)))}" if spent.calls else "",
        )
        self._about.text = as_text(" · ".join(filter(None, parts)))
        if (deadline := self.pause.deadline) is not None:
            self._deadline.text = f"{wording.time_left(deadline)} ({clock(deadline)})"

    def _choices(self) -> list[Button]:
        """A button for each choice. The first choice is the primary one, and is placed last."""
        choices = self.pause.choices
        return [
            Button(
                "Send" if choice is None else wording.label_of(choice, choices),
                partial(self._choose, choice),
                look="plain" if choice in choices[1:] else "primary",
            )
            for choice in (*choices[1:], *choices[:1]) or (None,)
        ]

    def _restore(self, draft: Draft) -> None:
        for field in self._contents.fields:
            field.draft = draft.fields.get(field.name, field.draft)
        self._comment.value = draft.comment
        if self._answer:
            self._answer.value = draft.answer

    async def _choose(self, choice: str | None) -> None:
        if self._is_busy:
            return
        if self.is_settled or self._notice.is_unread:  # the press was on its way, or came from a key
            self.say(NOT_USED)
            return
        self._problem.hide()
        if reply := self._reply(choice):
            await self._send(self, reply)

    def _reply(self, choice: str | None) -> Reply | None:
        """The reply to send, or `None` if a field is invalid. That field says why, and takes the focus."""
        for box in (self._answer, self._comment):
            if box and box.is_refused:
                box.focus()
                return None
        if self._answer and not self._answer.value.strip():
            self._answer_field.say("Write an answer first.")
            self._answer.focus()
            return None
        # A rejected interrupt holds its branch as it is, and a rejected call is not made: edits go nowhere.
        dropped = self.pause.kind in ("interrupt", "tool") and choice == "reject"
        edited = [field for field in self._contents.fields if field.changed and not dropped]
        updates = {}
        for field in edited:
            with suppress(InputError):
                updates[field.name] = self._read(field)
        if unfit := [field for field in edited if field.name not in updates]:
            unfit[0].focus()
            return None
        value, comment = self._answer.value if self._answer else None, self._comment.value.strip() or None
        return Reply(choice, value, updates, comment, self.seen.entry.pause.revision)

    def _read(self, field: ValueField) -> Json:
        value = field.read()
        if self.pause.kind == "tool":
            try:
                checked_arguments(self.pause, {field.name: value})
            except InputError as error:
                field.say(as_text(str(error)))
                raise
        return value
