"""The dialog for one pause: what it asks, the fields of the answer, and a button for each choice."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from studio.errors import InputError
from studio.graph.fields import Json
from studio.runtime.run import Pause
from studio.runtime.tool_edits import checked_arguments
from studio.service.approvals import PauseView
from studio.web.approvals import wording
from studio.web.approvals.change_notice import ChangeNotice
from studio.web.approvals.contents import PauseContents, changes_since, glimpse_of
from studio.web.approvals.document import DocumentPane
from studio.web.approvals.heading import Heading
from studio.web.approvals.keys import Keys
from studio.web.approvals.late_edits import LateAnswer
from studio.web.approvals.reviewer import Reviewer
from studio.web.diff import Changes
from studio.web.kept_values import KeptValues
from studio.web.kit import (
    Banner,
    Button,
    DelayedButtons,
    Dialog,
    Field,
    TextBox,
    row,
)
from studio.web.records.fields import uploads_arrived
from studio.web.values import ValueField, as_text

NOT_USED = "Your answer was not used."


@dataclass(frozen=True)
class Reply:
    choice: str | None
    value: str | None
    updates: dict[str, Json]
    comment: str | None
    revision: int
    by: str | None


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
        self._heading, self._late = Heading(self, view, turn), late
        self._notice = ChangeNotice(self)
        with self.body:
            self._contents = PauseContents(view, self.kept, self._follow_edits)
            if not self.pause.choices:
                grabs = not unasked and not (draft and draft.answer)  # or a second Enter would send the draft
                with Field("Answer") as self._answer_field:
                    self._answer = TextBox(
                        "Answer", lines=1, autofocus=grabs, on_enter=partial(self._choose, None)
                    )
            with row("s-ask-signing"):
                with Field("Comment").classes("s-grow"):
                    hint = "The model reads this if you reject." if self.pause.kind == "tool" else "Optional"
                    self._comment = TextBox("Comment", placeholder=hint, lines=1)
                self._reviewer = Reviewer()
        for name, box in (("answer", self._answer), ("comment", self._comment)):
            if box is not None:
                self.kept.keep_text(name, box)
        with self.actions.classes("s-ask-actions"):
            late.draw(self.kept.discard)
            self._problem = Banner()
            self._later = Button("Decide later", self.close, look="quiet").classes("s-later")
            with DelayedButtons():
                self._buttons = self._choices()
        with self.actions.parent_slot or self:
            self._keys = Keys([self._buttons[-1], *self._buttons[:-1][:1]], unasked=unasked)
            self._document = DocumentPane()
        if draft:
            self._restore(draft)
        self._follow_edits()

    @property
    def pause(self) -> Pause:
        return self.view.entry.pause

    @property
    def draft(self) -> Draft:
        typed = {field.name: field.draft for field in self._contents.fields if field.changed}
        answer = self._answer.value if self._answer else ""
        return Draft(self.view, self.seen, typed, answer, self._comment.value, self._missed)

    def set_turn(self, number: int, count: int) -> None:
        self._heading.set_turn(number, count)
        self._keys.offer(turn=count > 1)

    def fill_the_page(self) -> None:
        """Be all that the page has, and so offer no way to close."""
        self.classes("s-whole-page").props("persistent")
        self._later.visible = False
        self._keys.offer(later=False)

    def set_busy(self, busy: bool) -> None:
        self._is_busy = busy
        self._enable()

    def say(self, message: str) -> None:
        self._problem.show(as_text(message), "danger")

    def follow(self, view: PauseView, changes: Changes) -> None:
        """Show the pause as it now stands. No answer is taken until the `changes` since `seen` are read."""
        self.view = self._heading.view = view
        self.set_title(wording.title_of(self.pause))
        self._contents.show(view)
        self._follow_edits()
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
        self._heading.settle()
        self._keys.offer(turn=False)
        with self._notice.tell(fate):
            self._next = Button("Show the next one", go_on).classes("s-small")
        self._enable()

    def set_has_next(self, has_next: bool) -> None:
        self._next.visible = has_next

    def _follow_edits(self) -> None:
        self._late.follow(self._contents.fields)
        self._document.show(self.view, self._contents.fields)
        self._keys.offer(pages=self._document.visible)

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
            if field.name in draft.fields:
                field.draft = draft.fields[field.name]
        self._comment.value = draft.comment
        if self._answer:
            self._answer.value = draft.answer

    async def _choose(self, choice: str | None, *, without_edits: bool = False) -> None:
        if self._is_busy:
            return
        # A rejected interrupt holds its branch as it is, and a rejected call is not made: edits go nowhere.
        without_edits |= self.pause.kind in ("interrupt", "tool") and choice == "reject"
        fields, seen = [] if without_edits else self._contents.fields, self.seen
        is_on_time = not self._notice.is_unread  # The press may have been on its way, or come from a key.
        self._is_busy = True
        has_arrived = await uploads_arrived(fields, self._problem)
        self._is_busy = False
        if self.is_deleted or not self.value:
            return
        self._enable()
        if self.is_settled or not is_on_time or self._notice.is_unread or self.seen is not seen:
            self.say(NOT_USED)
        elif has_arrived and (reply := self._reply(choice, fields)):
            await self._send(self, reply)

    def _reply(self, choice: str | None, fields: list[ValueField]) -> Reply | None:
        """The reply to send, or `None` if a field is invalid. That field says why, and takes the focus."""
        for box in (self._answer, self._comment, self._reviewer.box):
            if box and box.is_refused:
                box.focus()
                return None
        if self._answer and not self._answer.value.strip():
            self._answer_field.say("Write an answer first.")
            self._answer.focus()
            return None
        edited = [field for field in fields if field.changed]
        updates = {}
        for field in edited:
            with suppress(InputError):
                updates[field.name] = self._read(field)
        if unfit := [field for field in edited if field.name not in updates]:
            if choice is None or choice == self.pause.choices[0]:
                unfit[0].focus()
            else:
                self._offer_without_edits(choice)
            return None
        value, comment = self._answer.value if self._answer else None, self._comment.value.strip() or None
        return Reply(choice, value, updates, comment, self.seen.entry.pause.revision, self._reviewer.name)

    def _offer_without_edits(self, choice: str) -> None:
        label = f"{wording.label_of(choice, self.pause.choices)} without my edits"
        with self._problem.show("An edit is not valid, so it cannot be stored."), DelayedButtons():
            Button(label, partial(self._choose, choice, without_edits=True)).classes("s-small").run_method(
                "focus"
            )

    def _read(self, field: ValueField) -> Json:
        value = field.read()
        if self.pause.kind == "tool":
            try:
                checked_arguments(self.pause, {field.name: value})
            except InputError as error:
                field.say(as_text(str(error)))
                raise
        return value
