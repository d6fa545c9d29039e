"""Inputs. Each keeps `.value` current, and calls its handler only for what the user did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from nicegui import ui

from studio.web.kit.buttons import perform
from studio.web.kit.entries import Enterable, Entered
from studio.web.kit.parts import Text, Tone, row, tag
from studio.web.kit.typed_text import MOST_TYPED, TypedText

CompletionMode = Literal["whole", "word", "template"]

_MOST_IN_A_LINE = 10_000  # characters: plenty for a name or a search


class TextBox(TypedText, component="text_box.js"):
    """A one-line text box, or with `lines` a text area that starts so tall and grows.

    `on_edit` hears every change, `on_done` the end of one (Enter, or leaving), `on_enter` only Enter.
    `most` is how many characters it holds.
    """

    def __init__(
        self,
        label: str,
        value: str = "",
        *,
        on_edit: Callable[[str], Any] | None = None,
        on_done: Callable[[str], Any] | None = None,
        on_enter: Callable[[], Any] | None = None,
        placeholder: str = "",
        lines: int = 0,
        mono: bool = False,
        autofocus: bool = False,
        most: int | None = None,
    ) -> None:
        super().__init__(value, most or (MOST_TYPED if lines else _MOST_IN_A_LINE))
        self._on_edit = on_edit
        self.props.update(label=label, placeholder=placeholder, lines=lines, mono=mono, grab=autofocus)
        if on_done:
            self.on("done", lambda: perform(on_done, self._value))
        if on_enter:
            self.on("enter", lambda: perform(on_enter))

    def complete(self, words: Iterable[str], mode: CompletionMode = "whole") -> None:
        """Offer `words` for the whole text, for the word at the caret, or for one inside `{{ }}`."""
        offer = {"words": list(words), "mode": mode}
        if offer != self.props.get("offer"):
            self.props["offer"] = offer

    def focus(self) -> None:
        self.run_method("focus")

    def edited(self) -> Any:
        return perform(self._on_edit, self._value) if self._on_edit else None


class Choice(Enterable, component="choice.js"):
    """One of several options: a list of values, or a mapping from value to what is shown."""

    def __init__(
        self,
        label: str,
        options: Iterable[str] | Mapping[str, str],
        value: str = "",
        on_change: Callable[[str], Any] | None = None,
    ) -> None:
        super().__init__()
        self._on_change = on_change
        self.props.update(label=label, chosen=value, heard=0)
        self.props["data-entry"] = "choice"
        self.set_options(options)
        self.on("pick", lambda event: self._heard(*event.args))

    @property
    def value(self) -> str:
        return str(self.props["chosen"])

    @value.setter
    def value(self, value: str) -> None:
        if value != self.value:
            self.props["chosen"] = value

    def set_options(self, options: Iterable[str] | Mapping[str, str]) -> None:
        shown = options if isinstance(options, Mapping) else {option: option for option in options}
        pairs = [list(pair) for pair in shown.items()]
        if pairs != self.props.get("options"):
            self.props["options"] = pairs

    def entered(self) -> Entered:
        return self.value

    async def enter(self, value: Entered) -> None:
        if picking := self._picked(str(value)):
            await picking

    def _heard(self, value: str, number: int) -> Any:
        self.props["heard"] = number
        return self._picked(value)

    def _picked(self, value: str) -> Any:
        self.value = value
        return perform(self._on_change, value) if self._on_change else None


class Switch(Enterable):
    """On or off, with its label beside it."""

    def __init__(
        self, label: str, value: bool = False, on_change: Callable[[bool], Any] | None = None
    ) -> None:
        super().__init__("label")
        self._on_change = on_change
        with self.classes("s-switch").props("data-entry=switch"):
            self._box = tag("input", type="checkbox", role="switch", checked=value)
            self._box.on(
                "change",
                lambda event: self._flipped(event.args),
                js_handler="(event) => emit(event.target.checked)",
            )
            Text(label, tag="span")

    @property
    def value(self) -> bool:
        return bool(self._box.props["checked"])

    @value.setter
    def value(self, value: bool) -> None:
        if value != self.value:
            self._box.props["checked"] = value

    def entered(self) -> Entered:
        return self.value

    async def enter(self, value: Entered) -> None:
        if flipping := self._flipped(bool(value)):
            await flipping

    def _flipped(self, is_on: bool) -> Any:
        self.value = is_on
        return perform(self._on_change, is_on) if self._on_change else None


class Checkbox(Switch):
    """One of several things that can each be on."""

    def __init__(self, label: str, on_change: Callable[[bool], Any]) -> None:
        super().__init__(label, on_change=on_change)
        self.classes(remove="s-switch")
        del self._box.props["role"]


class Field(ui.element):
    """A label, the inputs made inside it, and under them a hint that gives way to a message."""

    def __init__(self, label: str, hint: str = "") -> None:
        super().__init__()
        self._hint = hint
        with self.classes("s-field"):
            with row("s-field-head") as self.head:
                Text(label, "s-label s-grow")
            self._note = Text(hint, "s-note", aria_live="polite")

    def say(self, message: str | None, tone: Tone = "danger") -> None:
        """Show a message under the inputs, or with `None` the hint again."""
        self._note.text = message or self._hint
        shown = tone if message else "plain"
        if self.props.get("data-tone", "plain") != shown:
            self.props["data-tone"] = shown
