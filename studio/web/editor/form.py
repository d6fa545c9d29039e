"""What the inspector's forms share: a control for any setting, and buttons for quick fixes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from nicegui import ui

from studio.errors import Problem
from studio.graph.fields import Settings
from studio.web.editor.context import EditorContext, PartRef
from studio.web.forms.control import Control, tone_of
from studio.web.forms.fields import hint_of, input_for, key_of, label_of
from studio.web.forms.inputs import Refreshable, TextInput
from studio.web.forms.text_formats import NAME
from studio.web.kit import Button, Text, row, tag
from studio.web.kit.buttons import Action


def form(context: EditorContext) -> ui.element:
    return tag("fieldset", "s-form s-stack", disabled=not context.is_editable)


def setting(
    context: EditorContext, part_ref: PartRef | None, settings: type[Settings], name: str, *, hint: str = ""
) -> Control:
    """The control for a setting of `part_ref`, or with `None` of the graph itself."""
    key = key_of(settings, name)
    words = context.completions(part_ref if part_ref and part_ref.section == "nodes" else None)
    return Control(
        context.bind(part_ref, key) if part_ref else context.bind_graph(key),
        label_of(key),
        partial(input_for, settings, name, words),
        hint or hint_of(settings.model_fields[name]),
        until_done=key in ("as", "choices"),  # These rename a variable and routes, so half a name is wrong.
    )


def name_setting(context: EditorContext, part_ref: PartRef, label: str = "Name") -> Control:
    return Control(context.bind_name(part_ref), label, partial(TextInput, text_format=NAME), until_done=True)


def form_button(label: str, action: Action, icon: str | None = None) -> None:
    """A small button on a line of its own."""
    with row("s-offers"):
        Button(label, action, icon).classes("s-small")


class GeneralProblems(Refreshable):
    """The problems that belong to no one field."""

    def __init__(self, context: EditorContext, is_here: Callable[[Problem], bool]) -> None:
        super().__init__()
        self._context, self._is_here = context, is_here
        with self:
            self._message = Text("", "s-remarks s-small s-wrap")
        self.refresh()

    def refresh(self) -> None:
        problems = [problem for problem in self._context.problems if self._is_here(problem)]
        if (text := "\n".join(problem.message for problem in problems)) != self._message.text:
            self._message.text = text
            self._message.props["data-tone"] = tone_of(problems)
        self.visible = bool(problems)


class QuickActions(Refreshable):
    """Small buttons, by label, that come and go as the graph changes."""

    def __init__(self, actions: Callable[[], Mapping[str, Action]]) -> None:
        super().__init__()
        self.classes("s-row s-offers")
        self._actions = actions
        self._shown: list[str] = []
        self.refresh()

    def refresh(self) -> None:
        if (labels := list(self._actions())) != self._shown:
            self._shown = labels
            with self.clear():
                for label in labels:
                    self._button(label)

    def _button(self, label: str) -> None:
        # Looked up on the click, since what a button does may have changed while its label has not.
        Button(label, lambda: self._actions().get(label, self.refresh)()).classes("s-small")
