"""The parts of a run that have a state to edit, and the fields of one: the whole run, a call or an item."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from nicegui import ui

from studio.engine.progress import Progress
from studio.engine.records import Path
from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.editing import Edit, own_values, parts_of
from studio.web.debugger.state_form import OPEN_STATE, changed_values
from studio.web.figures import place
from studio.web.forms.text_formats import VALUE
from studio.web.kept_values import KeptValues
from studio.web.kit import Text
from studio.web.records.fields import ValueFields
from studio.web.values import ValueField, as_text

_MOST_FIELDS, _MOST_PARTS = 100, 50


class Part(NamedTuple):
    path: Path
    values: Mapping[str, Json]
    channels: Mapping[str, Channel]


def name_of(path: Path) -> str:
    return as_text(place(path, "").removesuffix(" › "), 200)


def key_of(path: Path) -> str:
    return json.dumps(path)


def holds(outer: Path, inner: Path) -> bool:
    return inner[: len(outer)] == outer


def parts_near(progress: Progress, bundle: Bundle, *near: Path) -> list[Part]:
    """The editable parts of a run, outermost first. A large map gives its first items and those `near`."""
    return [
        Part(path, own_values(progress, scope), bundle.graph_at(path).state)
        for index, (path, scope) in enumerate(sorted(parts_of(progress).items()))
        if index < _MOST_PARTS or any(holds(path, each) for each in near)
    ]


class PartFields(ui.element):
    def __init__(
        self, part: Part, kept: KeptValues, on_enter: Callable[[], Any], on_change: Callable[[], object]
    ) -> None:
        super().__init__()

        def keep(field: ValueField) -> None:
            kept.keep(field, key_of(part.path))

        self._extra: ValueField | None = None
        with self.classes("s-stack"):
            self._fields = ValueFields(part.channels, on_enter=on_enter, on_change=on_change, on_draw=keep)
            self.show(part)
            if part.path and isinstance(part.path[-1], int):
                Text("An item shares all other channels with the graph around its map.", "s-muted s-small")
            elif not part.channels or len(part.values) > _MOST_FIELDS:
                self._extra = ValueField(
                    "Other values", None, OPEN_STATE, on_enter=on_enter, on_change=on_change
                )
                keep(self._extra)

    def show(self, part: Part) -> None:
        self.part = part
        self._fields.show(dict(islice(part.values.items(), _MOST_FIELDS)))

    @property
    def fields(self) -> list[ValueField]:
        return self._fields.fields

    @property
    def edited(self) -> list[str]:
        """The names of the changed values, valid or not."""
        names = [field.name for field in self._fields.fields if field.changed]
        if self._extra and self._extra.changed:
            with suppress(InputError):
                if isinstance(others := VALUE.read(self._extra.draft), dict):
                    names += others
        return names

    def read(self) -> Edit:
        return Edit(changed_values(self._fields.fields, self._extra), self.part.path, self.part.values)
