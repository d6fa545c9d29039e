"""The field for a value that has a schema: a form, which is one element however many cells it has."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.record_schemas import faults
from studio.service.readable import in_words
from studio.store.codec import plain
from studio.web.kit.buttons import perform
from studio.web.kit.entries import Entered
from studio.web.kit.typed_text import TypedText
from studio.web.records.drafts import Draft, Place, Reading, draft_of, fitted
from studio.web.records.shapes import Shape, option_key
from studio.web.values import ValueField, as_text

_MOST_ERRORS, _LONGEST_WORDS = 200, 600


def _written(draft: Json) -> str:
    return json.dumps(draft, ensure_ascii=False, separators=(",", ":"))


def _drawing(shape: Shape) -> Json:
    """What the browser needs of a shape."""
    default, longest = shape.schema.get("default"), shape.schema.get("maxLength")
    return {
        "kind": shape.kind,
        "name": plain(shape.name),
        "label": as_text(shape.label, _LONGEST_WORDS),
        "hint": as_text(shape.hint, _LONGEST_WORDS),
        "needed": shape.required and not shape.nullable,
        "usual": "" if default in (None, "") else as_text(in_words(default), 60),
        "longest": longest if type(longest) is int and longest < 10**6 else None,
        "options": [
            [option_key(option), as_text(title, _LONGEST_WORDS)]
            for option, title in zip(shape.options, shape.titles, strict=True)
        ],
        "parts": [_drawing(part) for part in shape.parts],
        "blank": draft_of(shape.parts[0]) if shape.kind == "list" else None,
    }


class _Inputs(TypedText, component="record.js", dependencies=["record_parts.js"]):
    """Its text is the draft as JSON, so it is sent and kept as any typed text is."""

    def __init__(self, shape: Shape, first: Json, on_edit: Callable[[], object]) -> None:
        super().__init__(text := _written(draft_of(shape, first)))
        self._shape, self._first, self._on_edit = shape, first, on_edit
        self.props.update(shape=_written(_drawing(shape)), first=text, errors={}, marks=first is not None)

    def fit(self, text: str) -> Draft:
        try:
            return fitted(self._shape, json.loads(text), self._first)
        except ValueError:  # typed before the channel had a schema
            return draft_of(self._shape, self._first)

    async def enter(self, value: Entered) -> None:
        self.value = _written(self.fit(str(value)))

    def edited(self) -> Any:
        return perform(self._on_edit)


class RecordField(ValueField):
    def __init__(
        self, name: str, value: Json, channel: Channel, shape: Shape, schema: Json, **how: Any
    ) -> None:
        self._shape, self._schema = shape, schema
        self.is_needed = False
        """Whether an empty form is invalid."""
        self._left: set[Place] = set()  # the fields whose errors may show
        self._is_sent = False  # once it is, all errors show
        self._shows_errors = False
        super().__init__(name, value, channel, **how)

    def _draw(self, label: str, on_enter: Callable[[], Any] | None) -> None:
        self._inputs = _Inputs(self._shape, self._value, self._edited)
        self._inputs.on("leave", lambda event: self._leave(tuple(event.args["place"])))
        if on_enter:
            self._inputs.on("enter", lambda: perform(on_enter))
        if self._shape.parts:
            self.classes("s-record-field")

    @property
    def draft(self) -> Any:
        return _written(self._inputs.fit(self._inputs.value))

    @draft.setter
    def draft(self, draft: Any) -> None:
        self._inputs.value = _written(self._inputs.fit(draft))
        self._show_errors()

    @property
    def changed(self) -> bool:
        if not super().changed:
            return False
        reading = self._reading()
        return (
            self._is_refused or bool(reading.errors) or option_key(reading.value) != option_key(self._value)
        )

    @property
    def _is_refused(self) -> bool:
        return self._inputs.is_refused

    def describe(self, draft: str) -> str:
        return "You had edited an earlier value."

    def take_restored(self, *, is_outdated: bool) -> None:
        super().take_restored(is_outdated=is_outdated)
        self._show_errors()

    def read(self) -> Json:
        if self._is_refused:
            raise InputError(f'The text for "{self.name}" was not taken.')
        self._is_sent = True
        if self._show_errors():
            raise InputError(f'"{self.name}" is not valid yet. Its fields say why.')
        if not self.changed and not (self.is_needed and self._value is None):
            return self._value
        return self.checked(self._reading().value)

    def focus(self) -> None:
        self._inputs.run_method("focus", self._shows_errors)

    def _reading(self) -> Reading:
        return Reading(
            self._shape, self._inputs.fit(self._inputs.value), self._value, is_needed=self.is_needed
        )

    def _leave(self, place: Place) -> None:
        self._left.add(place)
        self._show_errors()

    def _show_errors(self) -> bool:
        """Says whether there are any, shown or not. An unchanged value has none, as it is not written."""
        errors: dict[Place, str] = {}
        if self.changed or (self.is_needed and self._value is None):
            reading = self._reading()
            errors = dict(reading.errors)
            for fault in faults(self._schema, reading.value, self.name) if reading.value is not None else ():
                place = reading.place_of(fault.path)
                if not any(each[: len(place)] == place for each in reading.errors):
                    errors.setdefault(place, fault.message)
        shown = [place for place in errors if self._is_sent or place in self._left][:_MOST_ERRORS]
        self._shows_errors = bool(shown)
        self._inputs.props["errors"] = {
            _written(place): as_text(errors[place], _LONGEST_WORDS) for place in shown
        }
        self._inputs.update()  # even if they are the same: the browser hides one while its field is edited
        return bool(errors)
