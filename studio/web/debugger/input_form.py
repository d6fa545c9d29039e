"""The dialog that asks for a run's input: a field for each channel, filled in as it was the last time."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from nicegui import ui

from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.mentions import channels_used, channels_written
from studio.graph.model import Graph
from studio.service.replies.conversation import opening, user_message
from studio.service.studio import Studio
from studio.service.workspace.bookmarks import Bookmarks
from studio.web.debugger.file_fields import FileOffers
from studio.web.debugger.state_form import OPEN_STATE, StateForm, changed_values
from studio.web.files.project_files import offer_project_files
from studio.web.kit import Text, fold
from studio.web.kit.kept_text import Key
from studio.web.records.fields import field_for
from studio.web.records.files_field import FilesField
from studio.web.records.record_field import RecordField
from studio.web.values import MOST_EDITED, ValueField

Use = Callable[[Mapping[str, Json]], Awaitable[object]]


def wanted_input(graph: Graph, given: Mapping[str, Json]) -> list[str]:
    """The channels to ask for: the required ones and, outside a chat, the files that only input can bring."""
    nodes = () if given else graph.nodes.values()
    only_read = {name for node in nodes for name in channels_used(node)}
    only_read -= {name for node in nodes for name in (*channels_written(node), *getattr(node, "edit", ()))}

    def lacks_files(name: str, channel: Channel) -> bool:
        return (channel.type == "file" or channel.holds_files) and not channel.default and name in only_read

    return [
        name
        for name, channel in graph.state.items()
        if name not in given and (channel.required or lacks_files(name, channel))
    ]


def _required(field: ValueField) -> Json:
    try:
        return field.read_required()
    except InputError:
        field.focus()
        raise


class InputForm(StateForm[dict[str, Json]]):
    """Asks for each channel that is not in `given`, and then calls `start`. Those not `first` are folded."""

    def __init__(
        self,
        studio: Studio,
        graph: Graph,
        given: Mapping[str, Json],
        remembered: Mapping[str, Json],
        bookmarks: Bookmarks,
        start: Use,
        yes: str,
        *,
        first: Sequence[str] = (),
        key: Key = ("input",),
    ) -> None:
        super().__init__("Input for this run", yes, partial(self._begin, start), key)
        self._studio, self._graph, self._given, self._bookmarks = studio, graph, given, bookmarks
        self._files: dict[str, FileOffers] = {}
        self._fields: list[ValueField] = []
        self._extra: ValueField | None = None
        channels = {name: channel for name, channel in graph.state.items() if name not in given}
        first = first or wanted_input(graph, given) or list(channels)
        self._folded = [name for name in channels if name not in first]
        with self.body:
            for name in first:
                self._ask(name, channels[name])
            if self._folded:
                is_open = any(name in remembered for name in self._folded)
                with fold("Optional input", is_open=is_open) as self._fold:
                    for name in self._folded:
                        self._ask(name, channels[name])
            if not graph.state:
                self._extra = ValueField("Input", None, OPEN_STATE, on_enter=self.send)
        for field in self.fields():
            if field.draft is not None and type(draft := remembered.get(field.name)) is type(field.draft):
                field.draft = draft
            self.kept.keep(field)
        if fields := self.fields():
            self.on("show", fields[0].focus, args=[])

    def fields(self) -> list[ValueField]:
        return [*self._fields, self._extra] if self._extra else self._fields

    def _add(self, name: str, value: Json, channel: Channel) -> ValueField:
        self._fields.append(field := field_for(name, value, channel, on_enter=self.send))
        return field

    def _ask(self, name: str, channel: Channel) -> None:
        if channel.type == "messages":
            field = self._add(
                name, None, Channel(type="string", description=channel.description or "Your first message.")
            )
        else:
            field = self._add(name, channel.default, channel)
        with field.head:
            Text(channel.type + (", required" if channel.required else ""), "s-muted s-small")
        if isinstance(field, RecordField):
            field.is_needed = channel.required
        elif isinstance(field, FilesField):
            with field.head:
                offer_project_files(self._studio, field.chooser, lambda: self._graph.folder)
        elif channel.type == "string":
            self._files[name] = FileOffers(field, self._studio.project, self._graph.folder)

    def values(self) -> dict[str, Json]:
        if any(field.changed and field.name in self._folded for field in self._fields):
            # Or its error would not be seen. Only the browser knows whether the section is open.
            ui.run_javascript(f"getHtmlElement({self._fold.id}).parentElement.open = true")
        for file in self._files.values():
            file.check_arrived()
        values = changed_values(self._fields, self._extra) | {
            name: file.text for name, file in self._files.items() if file.text is not None
        }
        for field in self._fields:
            name, channel = field.name, self._graph.state[field.name]
            if channel.type == "messages" and name in values:
                values[name] = [*opening(channel), user_message(values[name])]
            elif channel.required and values.get(name) is None:
                values[name] = field.draft if isinstance(field.draft, bool) else _required(field)
        return {**self._given, **values}

    async def _begin(self, start: Use, values: Mapping[str, Json]) -> None:
        drafts = {f.name: f.draft for f in self.fields() if f.changed and len(str(f.draft)) <= MOST_EDITED}
        await asyncio.to_thread(self._bookmarks.keep, input=drafts)
        await start(values)
