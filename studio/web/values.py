"""State values on a page: shown as text, or in an input that fits their type."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import ui

from studio.engine.channels import Channels
from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import type_of
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.record_schemas import faults
from studio.runtime.inputs import checked
from studio.store.codec import plain
from studio.web.files.chip import file_chips
from studio.web.files.wording import only_files, worded
from studio.web.forms.text_formats import NUMBER, VALUE
from studio.web.kit import Button, Field, Switch, Text, TextBox, code_block, row, stack, tag

MOST_SHOWN = 20_000  # characters
MOST_EDITED = 100_000  # A form may have a hundred fields, and all are sent to the browser.
_ONE_LINE, _MOST_FAULTS = 60, 3
_STRUCTURES = ("list", "object", "messages")


def as_text(value: Json, most: int = MOST_SHOWN) -> str:
    """A value for display, as `as_typed` gives it but with each file as its name and size."""
    shown, files = worded(value, most)
    return as_typed(
        ", ".join(shown) if isinstance(shown, list) and files and only_files(value[:most]) else shown, most
    )


def files_shown(value: Json) -> list[FileValue]:
    """The files that `as_text` may name."""
    return worded(value, MOST_SHOWN)[1]


def as_typed(value: Json, most: int = MOST_SHOWN) -> str:
    """A value to edit: text as it is and anything else as JSON, cut off after `most` characters."""
    text = value if isinstance(value, str) else _json(value, most)
    return plain(text if len(text) <= most else f"{text[:most]}…")


def _json(value: Json, most: int) -> str:
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        pieces.append(piece)
        if (length := length + len(piece)) > most:
            return "".join(pieces)
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= _ONE_LINE else "".join(pieces)


def show_value(value: Json) -> ui.element:
    if files := only_files(value):
        return file_chips(files)
    if files := files_shown(value):
        with stack("s-with-files") as both:
            _show_text(value)
            file_chips(files)
        return both
    return _show_text(value)


def _show_text(value: Json) -> ui.element:
    text = as_text(value)
    if len(text) > MOST_SHOWN:
        with tag("div") as both:
            code_block(text)
            Text(f"Only the first {MOST_SHOWN:,} characters are shown.", "s-muted s-small")
        return both
    if isinstance(value, list | dict):
        return code_block(text)
    if value is None or value == "":
        return Text("empty" if value == "" else "null", "s-muted")
    return Text(text, "s-wrap")


class ValueField(Field):
    """An input for one value. Where no channel declares its type, text stays text and the rest is JSON."""

    def __init__(
        self,
        name: str,
        value: Json,
        channel: Channel | None = None,
        *,
        on_enter: Callable[[], Any] | None = None,
        on_change: Callable[[], object] | None = None,
    ) -> None:
        label = plain(name)
        super().__init__(label, (channel and channel.description) or "")
        self._on_change = on_change
        self.name, self._value, self._channel = name, value, channel or Channel()
        self._type: str = self._channel.type
        if self._type == "any" and isinstance(value, str | bool):
            self._type = type_of(value)
        self._first = "" if value is None else as_typed(value, MOST_EDITED)
        self._input: TextBox | Switch | None = None
        with self:
            self._draw(label, on_enter)
        self.first_draft = self.draft
        self.offered: Any = None

    def _draw(self, label: str, on_enter: Callable[[], Any] | None) -> None:
        if len(self._first) > MOST_EDITED:
            show_value(self._value)
            self.say("This is too long to edit here.", "plain")
        elif self._type == "boolean":
            self._input = Switch("", bool(self._value), lambda _: self._edited())
            next(iter(self._input)).props["aria-label"] = label
        else:
            self._input = self._box(label, on_enter)

    def _box(self, label: str, on_enter: Callable[[], Any] | None) -> TextBox:
        is_long = "\n" in self._first or len(self._first) > _ONE_LINE
        return TextBox(
            label,
            self._first,
            on_edit=lambda _: self._edited(),
            on_done=lambda _: self._check(),
            on_enter=on_enter,
            lines=0 if self._type in ("number", "integer") else 4 if is_long else 1,
            mono=self._type in _STRUCTURES or isinstance(self._value, list | dict),
            placeholder="JSON" if self._type in _STRUCTURES else "",
        )

    @property
    def draft(self) -> Any:
        """What the input holds, valid or not."""
        return self._input and self._input.value

    @draft.setter
    def draft(self, draft: Any) -> None:
        if self._input is not None:
            self._input.value = draft

    @property
    def changed(self) -> bool:
        return self._is_refused or bool(self.draft != self.first_draft)

    @property
    def _is_refused(self) -> bool:
        return isinstance(self._input, TextBox) and self._input.is_refused

    @property
    def is_uploading(self) -> bool:
        return False

    async def arrived(self) -> None:
        """Wait for its uploads. If one fails, raise `InputError`, whose message is also shown in place."""

    def describe(self, draft: str) -> str:
        return f"You had typed: {as_text(draft, _ONE_LINE)}"

    def offer(self, draft: Any) -> None:
        """Offer to put back what was typed over an earlier value."""

        def take() -> None:
            self.draft, self.offered = draft, None
            line.delete()
            self._edited()

        if isinstance(draft, str) and isinstance(self.draft, str) and draft != self.draft:
            self.offered = draft
            with self, row("s-offers") as line:
                Text(self.describe(draft), "s-grow s-clip s-muted s-small")
                Button("Put mine back", take).classes("s-small")

    def take_restored(self, *, is_outdated: bool) -> None:
        """The input now holds an earlier page's text. If that was typed over another value, only offer it."""
        if is_outdated:
            typed, self.draft = self.draft, self.first_draft
            self.offer(typed)
        self._edited()

    def read(self) -> Json:
        """The entered value. An invalid one raises `InputError`, whose message is also shown in place."""
        if self._is_refused:
            raise InputError(f'The text for "{self.name}" was not taken.')  # as its box says
        if not self.changed:
            return self._value
        try:
            return self.checked(self._parsed(self.draft))
        except InputError as error:
            self.say(plain(str(error)))
            raise

    def read_required(self) -> Json:
        """As `read`, but an empty field is invalid."""
        if self._is_empty():
            self.say(message := "This is required.")
            raise InputError(message)
        return self.read()

    def checked(self, value: Json) -> Json:
        """Raise `InputError` unless the channel takes the value, and show its message in place."""
        try:
            schema = self._channel.json_schema
            if schema and value is not None and (found := faults(schema, value, self.name)):
                raise InputError(" ".join(map(str, found[:_MOST_FAULTS])))
            checked(Channels({self.name: self._channel}), "This edit", {self.name: value}, {}, "replace")
        except InputError as error:
            self.say(plain(str(error)))
            raise
        return value

    def focus(self) -> None:
        if isinstance(self._input, TextBox):
            self._input.focus()

    def _is_empty(self) -> bool:
        return bool(self.draft == "")

    def _edited(self) -> None:
        self.say(None)
        if self._on_change:
            self._on_change()

    def _check(self) -> None:
        with suppress(InputError):
            self.read()

    def _parsed(self, draft: Any) -> Json:
        if self._type in ("string", "boolean"):
            return draft
        if self._type in ("number", "integer"):
            with suppress(ValueError):
                return int(draft)  # exactly, however long
            number = NUMBER.read(draft)
            if self._type == "integer" and isinstance(number, float):
                raise InputError("Give a whole number.")
            return number
        value = VALUE.read(draft)
        if self._type in _STRUCTURES and not isinstance(value, list | dict | None):
            example = '{"key": "value"}' if self._type == "object" else '["one", "two"]'
            raise InputError(f"Give JSON, such as {example}.")
        return value
