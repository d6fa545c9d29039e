"""Keeps what is typed over state values through a reload or a restart. It never covers a newer value."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from nicegui import ui

from studio.graph.fields import Json
from studio.web.kit import TextBox
from studio.web.kit.kept_text import Keeper, Key, kept_texts
from studio.web.values import ValueField


class KeptValues:
    """The fields of one form. `on_restore` is given the `context` in which the text was typed."""

    def __init__(
        self, key: Key, context: Json = None, on_restore: Callable[[Json], Any] = lambda _: None
    ) -> None:
        self._key, self._context, self._on_restore = key, context, on_restore
        self._texts = kept_texts()
        self._keepers: dict[Key, tuple[Keeper, str]] = {}

    def keep(self, field: ValueField, *within: str) -> None:
        value = sha256(ascii(field.first_draft).encode()).hexdigest()[:16]
        self._add((*self._key, *within, "value", field.name), field, value)

    def keep_text(self, name: str, box: TextBox) -> None:
        self._add((*self._key, "text", name), box, "")

    def set_context(self, context: Json) -> None:
        """What is typed so far was typed with this in view."""
        if context == self._context:
            return
        self._context = context
        for key, (keeper, value) in self._keepers.items():
            keeper.set_base([value, context])
            part = keeper.part
            if part.changed if isinstance(part, ValueField) else isinstance(part, TextBox) and part.value:
                keeper.hold()
                self._texts.held.pop(key, None)

    def discard(self) -> None:
        held = [key for key in self._texts.held if key[: len(self._key)] == self._key]
        for key in {*held, *self._keepers}:
            self._texts.discard(key)

    def _add(self, key: Key, part: ui.element, value: str) -> None:
        restored = partial(self._restored, key, part, value)
        self._keepers[key] = Keeper(part, key, [value, self._context], on_restore=restored), value

    def _restored(self, key: Key, part: ui.element, value: str, base: Json) -> Any:
        self._texts.held.pop(key, None)  # or a form that opens again would get it over later typing
        then, context = base
        if isinstance(part, ValueField):
            part.take_restored(is_outdated=then != value)
        return self._on_restore(context)
