"""Fields for state values that may be changed elsewhere while they are on screen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import ui

from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.web.kit import Text
from studio.web.lists import KeyedList
from studio.web.values import MOST_EDITED, ValueField, as_text


class ValueFields(ui.element):
    """A field for each value, with `note` beside its name."""

    def __init__(
        self, channels: Mapping[str, Channel], *, note: str = "", on_enter: Callable[[], Any] | None = None
    ) -> None:
        super().__init__()
        self.classes("s-stack s-value-fields")
        self._channels, self._note, self._on_enter = channels, note, on_enter
        self._lines = KeyedList(self, self._draw, lambda item: (type(item[1]), as_text(item[1], MOST_EDITED)))
        self.fields: list[ValueField] = []

    def show(self, values: Mapping[str, Json]) -> None:
        """Show the values. A field whose value has changed offers back what was typed. Others stay."""
        before = {field.name: field for field in self.fields}
        self._lines.show({name: (name, value) for name, value in values.items()})
        self.fields = [self._lines[name] for name in values]
        for field in self.fields:
            if (old := before.get(field.name, field)) is not field:
                field.offer(old.draft if old.changed else old.offered)

    def _draw(self, item: tuple[str, Json]) -> ValueField:
        field = ValueField(*item, self._channels.get(item[0]), on_enter=self._on_enter)
        if self._note:
            with field.head:
                Text(self._note, "s-muted s-small")
        return field
