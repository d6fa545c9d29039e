"""The ticked runs, and the bar that acts on them. A run that leaves the page is no longer ticked."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from nicegui import ui
from nicegui.events import GenericEventArguments

from studio.store.listing import Summary
from studio.store.thread_list import Listed
from studio.web.callers import page_caller
from studio.web.kit import Button, IconButton, Text, tag
from studio.web.runs.compare import comparison_address

_Action = Callable[[Sequence[Summary]], Awaitable[None]]


class Tick(ui.element):
    """A checkbox with room around it for a finger. The `label` is for screen readers only."""

    def __init__(self, label: str, on_change: Callable[[bool], None]) -> None:
        super().__init__("label")
        self._on_change = on_change
        with self.classes("s-tick"):
            self._box = tag("input", type="checkbox", aria_label=label, checked=False, indeterminate=False)
        self._box.on("change", self._changed, js_handler="(event) => emit(event.target.checked)")

    def show(self, is_on: bool, *, is_partly: bool = False) -> None:
        if (is_on, is_partly) != (self._box.props["checked"], self._box.props["indeterminate"]):
            self._box.props.update(checked=is_on, indeterminate=is_partly)

    def _changed(self, event: GenericEventArguments) -> None:
        self.show(event.args)
        self._on_change(event.args)


class Selection(ui.element):
    """The bar for the ticked runs. It calls `on_change` whenever the ticks may need drawing again."""

    def __init__(self, resume: _Action, delete: _Action, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._on_change, self._caller = on_change, page_caller()
        self._shown: dict[str, Summary] = {}
        self._resumable: set[str] = set()
        self.ticked: list[str] = []
        with self.classes("s-row s-run-picked").props("role=group aria-label=Selection"):
            IconButton("Clear selection", "close", lambda: self.tick_all(False))
            self._count = Text("", "s-muted s-run-count", aria_live="polite")
            self._resume = Button("Resume", lambda: resume(self._to_resume()), "play_arrow")
            self._compare = Button("Compare", self._open_comparison, "compare_arrows")
            self._compare.props["title"] = "Select two runs to see them side by side"
            self._compare.visible = self._caller.may("view")
            if self._caller.may("change"):
                Button("Delete", lambda: delete([self._shown[each] for each in self.ticked]), "delete")
        self.visible = False

    def follow(self, lines: Sequence[Listed]) -> None:
        """Take the runs that the page now shows. A new run with a deleted one's id does not get its tick."""
        before, self._shown = self._shown, {each.thread.thread_id: each.thread for each in lines}
        self._resumable = {
            each.thread.thread_id
            for each in lines
            if each.can_resume and self._caller.may("continue", each.thread.graph, each.thread.owner)
        }
        kept = [each for each in self.ticked if each in self._shown]
        self._set([each for each in kept if self._shown[each].created == before[each].created])

    def tick(self, thread_id: str, is_on: bool) -> None:
        others = [each for each in self.ticked if each != thread_id]
        self._set([*others, thread_id] if is_on else others)

    def tick_all(self, is_on: bool) -> None:
        self._set(list(self._shown) if is_on else [])

    def _set(self, ticked: list[str]) -> None:
        self.ticked = ticked
        self.visible = bool(ticked)
        self._count.text = f"{len(ticked)} selected"
        count = len(self._to_resume())
        self._resume.visible = bool(count)
        self._resume.text = "Resume" if count == len(ticked) else f"Resume {count}"
        self._compare.set_enabled(len(ticked) == 2)
        self._on_change()

    def _to_resume(self) -> list[Summary]:
        return [self._shown[each] for each in self.ticked if each in self._resumable]

    def _open_comparison(self) -> None:
        if len(self.ticked) == 2:
            ui.navigate.to(comparison_address(*self.ticked))
