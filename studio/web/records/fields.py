"""Chooses the field for a value: files, a record's form, or one box."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from nicegui import ui

from studio.errors import GraphError, InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.record_schemas import faults
from studio.web.kit import Banner, Text
from studio.web.lists import KeyedList
from studio.web.records.files_field import FilesField, takes_files
from studio.web.records.record_field import RecordField
from studio.web.records.shapes import shape_of
from studio.web.values import ValueField

MOST_IN_A_FORM = 200_000  # characters of JSON
_IN_ONE_BOX = ("text", "number", "integer", "switch", "json", "file")


def field_for(name: str, value: Json, channel: Channel | None, schema: Json = None, **how: Any) -> ValueField:
    """A `schema` takes the place of the channel's own. `how` goes to `ValueField`."""
    channel = channel or Channel()
    if takes_files(channel, value):
        return FilesField(name, value, channel, **how)
    schema = schema or channel.json_schema
    if schema and channel.type != "messages" and len(json.dumps(value, ensure_ascii=False)) <= MOST_IN_A_FORM:
        shape = shape_of(schema, name, value)
        if shape.kind not in _IN_ONE_BOX and _can_check(schema, value):
            return RecordField(name, value, channel, shape, schema, **how)
    return ValueField(name, value, channel, **how)


def _can_check(schema: Json, value: Json) -> bool:
    try:
        faults(schema, value)
    except GraphError:  # a tool's server may send any schema
        return False
    return True


async def uploads_arrived(fields: Iterable[ValueField], banner: Banner) -> bool:
    """Wait for the fields' uploads, and say so meanwhile. False if one has failed: its field says why."""
    waiting = list(fields)
    while True:
        if any(field.is_uploading for field in waiting):
            banner.show("Waiting for the upload to finish…", "plain")
        try:
            for field in waiting:
                await field.arrived()
        except InputError:
            field.focus()
            return False
        finally:
            if not banner.is_deleted:
                banner.hide()
        if not any(field.is_uploading for field in waiting):  # as one that began meanwhile
            return True


class ValueFields(ui.element):
    """A field for each of some values that may change elsewhere. `note` is shown beside each name."""

    def __init__(
        self,
        channels: Mapping[str, Channel],
        *,
        schemas: Mapping[str, Json] | None = None,
        note: str = "",
        on_enter: Callable[[], Any] | None = None,
        on_change: Callable[[], object] | None = None,
        on_draw: Callable[[ValueField], object] = lambda _: None,
    ) -> None:
        super().__init__()
        self._on_draw, self._schemas = on_draw, schemas or {}
        self.classes("s-stack s-value-fields")
        self._channels, self._note, self._on_enter, self._on_change = channels, note, on_enter, on_change
        self._lines = KeyedList(self, self._draw, lambda item: hash(json.dumps(item[1])))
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
        name, value = item
        how = {"on_enter": self._on_enter, "on_change": self._on_change}
        field = field_for(name, value, self._channels.get(name), self._schemas.get(name), **how)
        if self._note:
            with field.head:
                Text(self._note, "s-muted s-small")
        self._on_draw(field)
        return field
