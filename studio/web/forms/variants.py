"""The input for a condition that ends a run, which takes one of several shapes."""

from __future__ import annotations

from contextlib import suppress

from studio.errors import InputError
from studio.graph.fields import Json
from studio.web.forms.inputs import Input, ListInput, TextInput, Words, name_input
from studio.web.forms.text_formats import NUMBER
from studio.web.kit import Choice, stack

_CONDITIONS = {
    "": "Never",
    "max_steps": "After so many steps",
    "text_match": "When a text appears",
    "call": "When a function says so",
    "any": "When any of these holds",
    "all": "When all of these hold",
}


class ConditionInput(Input):
    def __init__(self, label: str, channels: Words, functions: Words) -> None:
        super().__init__()
        self._label, self._channels, self._functions = label, channels, functions
        self._parts: dict[str, Input] = {}
        with self.classes("s-stack s-tight"):
            self._kind = Choice(label, _CONDITIONS, "", self._kind_changed)
            self._body = stack("s-tight")

    def show(self, value: Json) -> None:
        self._kind.value = next((kind for kind in _CONDITIONS if kind in (value or {})), "")
        self._build(value or {})

    def read(self) -> Json:
        given = {key: value for key, part in self._parts.items() if (value := part.read()) is not None}
        return given if given.keys() - {"channel"} else None

    def _kind_changed(self, kind: str) -> None:
        kept: list[Json] = []  # Combining a condition with others keeps it.
        with suppress(InputError):
            if before := self.read():
                kept = before.get("any") or before.get("all") or [before]
        self._build({kind: kept} if kind in ("any", "all") else {})
        self.changed()

    def _build(self, value: dict[str, Json]) -> None:
        label, kind = self._label, self._kind.value
        self._parts = {}
        with self._body.clear():
            if kind == "max_steps":
                self._parts[kind] = TextInput(f"{label} steps", NUMBER, placeholder="Number of steps")
            elif kind == "text_match":
                self._parts[kind] = TextInput(f"{label} text", placeholder="DONE")
                channel = name_input(words=self._channels, default="In any channel")
                self._parts["channel"] = channel(f"{label} channel")
            elif kind == "call":
                self._parts[kind] = name_input("steps.py:is_done", self._functions)(f"{label} function")
            elif kind:
                self._parts[kind] = ListInput(label, self._nested)
        for key, part in self._parts.items():
            part.show(value.get(key))

    def _nested(self, label: str) -> Input:
        return ConditionInput(label, self._channels, self._functions).classes("s-nested")
