"""An input bound to one value of a graph: what is typed is saved, and what changes elsewhere is shown."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from studio.errors import Conflict, GraphError, Problem, StudioError
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.service.workspace.drafts import Drafts
from studio.web.forms.inputs import Input, MakeInput
from studio.web.kit import Button, Field, row, toast
from studio.web.kit.parts import Tone

_CHANGED_ELSEWHERE = "This was changed elsewhere while you typed."


@dataclass(frozen=True)
class Binding:
    """How a control gets and puts its value, and finds that value's problems."""

    drafts: Drafts
    get: Callable[[], Json]
    put: Callable[[Json], Awaitable[object]]
    problems: Callable[[], Sequence[Problem]] = tuple
    finish: Callable[[], object] = lambda: None  # ends an edit, so that the next is a new undo step


def tone_of(problems: Sequence[Problem]) -> Tone:
    if any(problem.severity == "error" for problem in problems):
        return "danger"
    return "warning" if problems else "plain"


class Control(Input):
    """A labelled input. With `until_done`, as for a name, half-typed text is not applied."""

    def __init__(
        self, binding: Binding, label: str, make: MakeInput, hint: str = "", *, until_done: bool = False
    ) -> None:
        super().__init__()
        self._binding, self._label, self._until_done = binding, label, until_done
        self._tab = self.client  # which a deleted element may no longer know
        self._known: Json = None  # the value that the input was last in step with
        self._refusal: str | None = None
        self._in_conflict = self._is_done = False
        with self, Field(label, hint) as self.field:
            self.input = make(label)
            self._choices = row("s-offers")
        self.field.head.visible = not self.input.shows_label
        self._take_theirs()

    def changed(self, *, done: bool = True) -> None:
        self._is_done = done
        self._binding.drafts.hold(self._save, until_done=self._until_done)
        if done:
            self._binding.drafts.finish(self._save)

    def _handle_delete(self) -> None:
        self._binding.drafts.finish(self._save)
        if not self._binding.drafts.is_held(self._save):
            self._warn_of_loss()
        super()._handle_delete()

    def _warn_of_loss(self) -> None:
        """Show a toast for an unsaved value, since the form and its message under the field are gone."""
        reason = _CHANGED_ELSEWHERE if self._in_conflict else self._refusal
        if reason and self._tab.has_socket_connection and not self._tab.is_deleted:
            with self._tab:
                toast(f"{self._label} was not saved. {reason}", "warning")

    def refresh(self) -> None:
        if self._in_conflict:
            return
        if not self._binding.drafts.is_held(self._save) and self._has_changed_elsewhere():
            self._take_theirs()
        else:
            self._show_messages()

    def _has_changed_elsewhere(self) -> bool:
        return not same(self._binding.get(), self._known)

    async def _save(self) -> None:
        # The tab may be gone by now. Its text is saved all the same.
        try:
            mine, theirs = self.input.read(), self._binding.get()
            if not (same(theirs, self._known) or same(theirs, mine)):
                self._show_conflict()
                return
            await self._binding.put(mine)
            self._known, self._refusal = self._binding.get(), None
            if self._is_done:
                self._binding.finish()
        except Conflict as error:
            if self._has_changed_elsewhere():
                self._show_conflict()
                return
            self._refusal = str(error)
        except GraphError as error:
            self._refusal = " ".join(problem.message for problem in error.problems)
        except StudioError as error:
            self._refusal = str(error)
        self._settle()

    def _show_conflict(self) -> None:
        if self._in_conflict:
            return
        self._in_conflict = True
        if self.is_deleted:
            self._warn_of_loss()
            return
        self.field.say(_CHANGED_ELSEWHERE, "warning")
        with self._choices:
            Button("Keep mine", self._keep_mine).classes("s-small")
            Button("Take theirs", self._take_theirs).classes("s-small")

    def _keep_mine(self) -> None:
        self._known = self._binding.get()
        self.changed()

    def _take_theirs(self) -> None:
        self._known, self._refusal = self._binding.get(), None
        self.input.show(self._known)
        self._settle()

    def _settle(self) -> None:
        was_in_conflict, self._in_conflict = self._in_conflict, False
        if self.is_deleted:
            self._warn_of_loss()
            return
        if was_in_conflict:
            self._choices.clear()
        self._show_messages()

    def _show_messages(self) -> None:
        problems = self._binding.problems()
        if self._refusal:
            self.field.say(f"Not saved. {self._refusal}")
        else:
            self.field.say("\n".join(problem.message for problem in problems), tone_of(problems))
