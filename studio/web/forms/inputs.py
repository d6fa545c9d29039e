"""Inputs for JSON values. They nest, and know nothing of where their value is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from nicegui import ui

from studio.errors import InputError
from studio.graph.fields import Json
from studio.web.forms.text_formats import NAME, TEXT, VARIABLE, TextFormat
from studio.web.kit import Button, Choice, Field, IconButton, Switch, TextBox, row, stack
from studio.web.kit.entries import Enterable, Entered
from studio.web.kit.inputs import CompletionMode
from studio.web.kit.typed_text import MOST_TYPED

Words = Callable[[], Iterable[str]]


class Refreshable(ui.element):
    """An element that is refreshed whenever the graph changes."""

    def refresh(self) -> None:
        """Catch up with a change to the graph, its problems or the project's files."""


def refresh_all(panel: ui.element) -> None:
    for element in list(panel.descendants()):
        if isinstance(element, Refreshable) and not element.is_deleted:
            element.refresh()


class Input(Refreshable):
    shows_label = False

    def show(self, value: Json) -> None:
        raise NotImplementedError

    def read(self) -> Json:
        """The value that is shown, or `None` for none. Raises `InputError` if it cannot be read."""
        raise NotImplementedError

    def changed(self, *, done: bool = True) -> None:
        """Tell whatever holds this input that the user has changed it, and whether they may type on."""
        next(each for each in self.ancestors() if isinstance(each, Input)).changed(done=done)

    def focus(self) -> None:
        if box := next((each for each in self.descendants() if isinstance(each, TextBox)), None):
            box.focus()


MakeInput = Callable[[str], Input]  # builds an input from its label


class TextInput(Input):
    """A text box. `words` are offered as completions.

    While it is empty it shows `default`, which is what that means, or `placeholder`, which is what to type.
    """

    def __init__(
        self,
        label: str,
        text_format: TextFormat = TEXT,
        *,
        words: Words | None = None,
        mode: CompletionMode = "whole",
        placeholder: str = "",
        default: str = "",
        lines: int = 0,
        mono: bool = False,
    ) -> None:
        super().__init__()
        self._format, self._words, self._mode = text_format, words, mode
        with self.classes("s-has-default" if default else ""):
            self._box = TextBox(
                label,
                on_edit=lambda _: self.changed(done=False),
                on_done=lambda _: self.changed(),
                on_enter=self.changed,  # tries a refused value again
                placeholder=default or placeholder,
                lines=lines,
                mono=mono,
                most=MOST_TYPED,
            )
        if text_format is VARIABLE:  # People paste the key itself here.
            self._box.never_keep()
        self.refresh()

    def refresh(self) -> None:
        if self._words:
            self._box.complete(self._words(), self._mode)

    def show(self, value: Json) -> None:
        self._box.value = self._format.write(value)

    def read(self) -> Json:
        return self._format.read(self._box.value)


def name_input(placeholder: str = "", words: Words | None = None, *, default: str = "") -> MakeInput:
    """A one-line box for a name in code, such as a channel's or a function's."""
    return partial(
        TextInput, text_format=NAME, words=words, placeholder=placeholder, default=default, mono=True
    )


class SelectInput(Input):
    """A drop-down of `options`. A value that is not among them is still shown, so that it is not lost."""

    def __init__(
        self,
        label: str,
        options: Callable[[], Mapping[str, str]],
        default: str = "",
        text_format: TextFormat = TEXT,
    ) -> None:
        super().__init__()
        self._options, self._default, self._format = options, default, text_format
        with self:
            self._choice = Choice(label, options(), default, lambda _: self.changed())

    def refresh(self) -> None:
        options, value = dict(self._options()), self._choice.value
        self._choice.set_options(options if value in options else {value: value} | options)

    def show(self, value: Json) -> None:
        self._choice.value = self._default if value is None else self._format.write(value)
        self.refresh()

    def read(self) -> Json:
        return self._format.read(self._choice.value)


class SwitchInput(Input):
    shows_label = True

    def __init__(self, label: str) -> None:
        super().__init__()
        with self:
            self._switch = Switch(label, on_change=lambda _: self.changed())

    def show(self, value: Json) -> None:
        self._switch.value = bool(value)

    def read(self) -> Json:
        return self._switch.value or None


class ListInput(Input, Enterable):
    """A list, with an input for each item. Items left empty are skipped."""

    def __init__(self, label: str, make: MakeInput, default: Json = None) -> None:
        super().__init__()
        self._label, self._make, self._default = label, make, default or []
        self._items: list[Input] = []
        with self.classes("s-rows").props("data-entry=rows"):
            self._list = stack()
            add = Button("Add", lambda: self._add(None).focus(), "add", look="quiet").classes("s-small")
            add.props["aria-label"] = f"Add to {label}"

    def show(self, value: Json) -> None:
        self._list.clear()
        self._items = []
        for item in self._default if value is None else value:
            self._add(item)

    def read(self) -> Json:
        return [value for item in self._items if (value := item.read()) is not None] or None

    def entered(self) -> Entered:
        return len(self._items)

    async def enter(self, value: Entered) -> None:
        self._list.clear()
        self._items = []
        for _ in range(int(value)):
            self._add(None)

    def _add(self, value: Json) -> Input:
        label = f"{self._label} {len(self._items) + 1}"
        with self._list, row("s-item") as line:
            item = self._make(label).classes("s-grow")
            IconButton(f"Remove {label}", "close", lambda: self._remove(item, line)).classes("s-small")
        item.show(value)
        self._items.append(item)
        return item

    def _remove(self, item: Input, line: ui.element) -> None:
        if item not in self._items:  # a second click that was under way
            return
        self._items.remove(item)
        line.delete()
        self.changed()


class _Pair(Input):
    def __init__(self, label: str, key: MakeInput, value: MakeInput) -> None:
        super().__init__()
        with self.classes("s-pair"):
            self._key, self._value = key(f"{label} name"), value(f"{label} value")

    def show(self, value: Json) -> None:
        for part, shown in zip((self._key, self._value), value or (None, None), strict=True):
            part.show(shown)

    def read(self) -> Json:
        key, value = self._key.read(), self._value.read()
        if key is None and value is not None:
            raise InputError("Give each value a name.")
        return None if key is None else (key, value)


class MappingInput(ListInput):
    """A mapping, with a row for each key and value. `blank` stands for a value that is left empty."""

    def __init__(self, label: str, key: MakeInput, value: MakeInput, blank: Json = None) -> None:
        super().__init__(label, lambda item: _Pair(item, key, value))
        self._blank = blank

    def show(self, value: Json) -> None:
        super().show(list((value or {}).items()))

    def read(self) -> Json:
        mapping = {}
        for key, value in super().read() or ():
            if key in mapping:
                raise InputError(f'"{key}" is there twice.')
            mapping[key] = self._blank if value is None else value
        return mapping or None


class GroupInput(Input):
    """A few settings that are switched on together. `parts` gives each key its label and its input."""

    shows_label = True

    def __init__(self, label: str, parts: Mapping[str, tuple[str, Callable[[], Input]]], first: Json) -> None:
        super().__init__()
        self._first = first
        self._parts: dict[str, Input] = {}
        with self.classes("s-stack s-tight"):
            self._switch = Switch(label, on_change=self._switched)
            with row("s-columns") as self._body:
                for key, (title, make) in parts.items():
                    with Field(title):
                        self._parts[key] = make()

    def show(self, value: Json) -> None:
        self._switch.value = self._body.visible = value is not None
        for key, part in self._parts.items():
            part.show((self._first if value is None else value).get(key))

    def read(self) -> Json:
        if not self._switch.value:
            return None
        return {key: value for key, part in self._parts.items() if (value := part.read()) is not None}

    def _switched(self, is_on: bool) -> None:
        self._body.visible = is_on
        self.changed()
