"""An input bound to one value of a graph: what is typed is saved, and what changes elsewhere is shown."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from nicegui import ui

from studio.errors import Conflict, GraphError, Problem, StudioError
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.service.workspace.drafts import Drafts
from studio.web.forms.inputs import Input, MakeInput
from studio.web.kit import Button, Field, row
from studio.web.kit.browser_tab import current_page
from studio.web.kit.kept_text import Keeper, Key
from studio.web.kit.parts import Tone
from studio.web.kit.typed_text import TypedText

NOWHERE = "field"  # begins the key of a control that has no place

_CHANGED_ELSEWHERE = "This was changed elsewhere while you typed."


@dataclass(frozen=True)
class Binding:
    """How a control gets and puts its value, and finds that value's problems."""

    drafts: Drafts
    get: Callable[[], Json]
    put: Callable[[Json], Awaitable[object]]
    problems: Callable[[], Sequence[Problem]] = tuple
    finish: Callable[[], object] = lambda: None  # ends an edit, so that the next is a new undo step


class Place(ui.element):
    """Holds the controls of one thing, such as a node. Each keeps its text under this key and its label."""

    def key(self) -> Key:
        raise NotImplementedError

    def when_stored(self, then: Callable[[], object]) -> None:
        """Call `then` once all that has been put is on disk."""
        then()


def tone_of(problems: Sequence[Problem]) -> Tone:
    if any(problem.severity == "error" for problem in problems):
        return "danger"
    return "warning" if problems else "plain"


class Control(Input):
    """A labelled input. With `until_done`, as for a name, half-typed text is not applied.

    Text that is not saved is kept, under `key` or else under that of the `Place` around the control.
    """

    def __init__(
        self,
        binding: Binding,
        label: str,
        make: MakeInput,
        hint: str = "",
        *,
        until_done: bool = False,
        key: Key | None = None,
    ) -> None:
        super().__init__()
        self._binding, self._until_done = binding, until_done
        self._tab = self.client  # which a deleted element may no longer know
        self._known = binding.get()  # the value that the input was last in step with
        self._replaced: list[Json] = []  # the value before a change from elsewhere, until the next save
        self._refusal: str | None = None
        self._in_conflict = self._is_done = False
        self._offered: tuple[str, ...] = ()
        self._edits = 0
        self._place = place = next((each for each in self.ancestors() if isinstance(each, Place)), None)
        nowhere = (NOWHERE, self.client.id, str(self.id))  # Its text can be offered, but not put back.
        with self.classes("s-control"), Field(label, hint) as self.field:
            self.input = make(label)
            self._choices = row("s-offers")
        self.field.head.visible = not self.input.shows_label
        self.input.show(self._known)
        self._keeper = Keeper(
            self.input,
            key or (lambda: (*(place.key() if place else nowhere), label)),
            self._known,
            on_restore=self._restored,
            on_discard=self._take_theirs,
        )
        self._show_messages()

    def changed(self, *, done: bool = True) -> None:
        if self._keeper.is_restoring:
            return
        self._take_late_text()
        self._is_done = done
        self._edits += 1
        self._keeper.set_activity("Editing…" if self._until_done and not done else "Saving…")
        self._binding.drafts.hold(self._save, is_unfinished=self._is_unfinished if self._until_done else None)
        if done:
            self._binding.drafts.finish(self._save)

    def _take_late_text(self) -> None:
        """Text that crossed a change from elsewhere was typed over the older value, so the two conflict."""
        for box in self.input.descendants() if self._replaced else ():
            if isinstance(box, TypedText) and box.is_late:
                self._know(self._replaced[0])
                box.show_value()

    def _is_unfinished(self) -> bool:
        """Half a name is not applied because another tab runs or closes."""
        return self._tab.has_socket_connection and current_page() is not self._tab

    def _handle_delete(self) -> None:
        self._keeper.let_go()
        self._binding.drafts.finish(self._save)
        if not self._binding.drafts.is_held(self._save):  # or saving it decides what is left to pass on
            self._keeper.pass_on()
        super()._handle_delete()

    def refresh(self) -> None:
        self._keeper.follow_key()
        if self._binding.drafts.is_held(self._save) or self._keeper.is_restoring:
            self._show_messages()
        elif self._in_conflict or self._refusal:
            if self._shows(self._binding.get()):
                self._take_theirs()
            else:
                self._in_conflict = self._has_changed_elsewhere() or not self._refusal
                self._settle()
        elif self._has_changed_elsewhere() and self._tab.has_socket_connection:  # or it may be typed in
            if not self._keeper.twins:  # or what is kept may be another field's
                self._keeper.discard_seen()
            self._replaced = [self._known]
            self._show_theirs()
        else:
            self._show_messages()

    def _has_changed_elsewhere(self) -> bool:
        return not same(self._binding.get(), self._known)

    def _shows(self, value: Json) -> bool:
        with suppress(StudioError):
            return same(self.input.read(), value)
        return False

    def _restored(self, base: Json) -> None:
        """Go on where the user left off. What was refused is not tried again unasked."""
        reason = self._keeper.held.reason if self._keeper.held else ""
        self._know(base)
        if not reason:
            self.changed()
            return
        self._in_conflict = reason == _CHANGED_ELSEWHERE
        self._refusal = None if self._in_conflict else reason
        self.refresh()

    async def _save(self) -> None:
        # The tab may be gone by now. Its text is saved all the same.
        edits = self._edits
        self._in_conflict, self._refusal = False, None
        try:
            with nullcontext() if self._tab.is_deleted else self._tab:  # The edit is this tab's to undo.
                await self._put()
        except GraphError as error:
            self._refusal = " ".join(problem.message for problem in error.problems)
        except StudioError as error:
            self._in_conflict = isinstance(error, Conflict) and self._has_changed_elsewhere()
            self._refusal = None if self._in_conflict else str(error)
        finally:
            if edits == self._edits:
                self._keeper.set_activity("")
        self._settle()

    async def _put(self) -> None:
        entries, mine, theirs = self._keeper.entries(), self.input.read(), self._binding.get()
        if not (same(theirs, self._known) or same(theirs, mine)):
            raise Conflict(_CHANGED_ELSEWHERE)
        await self._binding.put(mine)
        self._replaced = []
        self._know(self._binding.get())
        stored = self._keeper.applied(entries)
        self._place.when_stored(stored) if self._place else stored()
        if self._is_done:
            self._binding.finish()

    def _know(self, value: Json) -> None:
        self._known = value
        self._keeper.set_base(value)

    def _keep_mine(self) -> None:
        self._know(self._binding.get())
        self.changed()

    def _take_theirs(self) -> None:
        twins = self._keeper.twins if self._keeper.held else []
        self._keeper.discard()
        self._replaced = []
        self._show_theirs()
        for twin in twins:
            twin.on_discard()

    def _show_theirs(self) -> None:
        self._in_conflict, self._refusal = False, None
        self._know(self._binding.get())
        self.input.show(self._known)
        self._show_messages()

    def _settle(self) -> None:
        if reason := _CHANGED_ELSEWHERE if self._in_conflict else self._refusal:
            self._keeper.hold(reason)
        if not self.is_deleted:
            self._show_messages()

    def _show_messages(self) -> None:
        offers: dict[str, Callable[[], None]] = {}
        if self._in_conflict:
            self.field.say(_CHANGED_ELSEWHERE, "warning")
            offers = {"Keep mine": self._keep_mine, "Take theirs": self._take_theirs}
        elif self._refusal:
            self.field.say(f"Not saved. {self._refusal}")
            offers = {"Discard": self._take_theirs}
        else:
            problems = self._binding.problems()
            self.field.say("\n".join(problem.message for problem in problems), tone_of(problems))
        if tuple(offers) != self._offered:
            self._offered = tuple(offers)
            with self._choices.clear():
                for label, action in offers.items():
                    Button(label, action).classes("s-small")
