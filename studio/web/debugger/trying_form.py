"""The dialog in which the state for a try is typed, and the memory of what was typed there."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from nicegui import ui

from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.studio import Studio
from studio.service.trying import Given, fields_of
from studio.service.workspace.bookmarks import Bookmarks
from studio.web.debugger.state_form import OPEN_STATE, StateForm, changed_values
from studio.web.files.project_files import offer_project_files
from studio.web.kit import Text, fold
from studio.web.records.fields import field_for
from studio.web.records.files_field import FilesField
from studio.web.values import ValueField, as_text

_MOST_FIELDS, _MOST_NAMED = 100, 5


@dataclass(frozen=True)
class Typed:
    """The values that were typed over a node's state, and the text of their fields."""

    values: Mapping[str, Json] = field(default_factory=dict)
    drafts: Mapping[str, Json] = field(default_factory=dict)
    over: str | None = None
    """The visit on which they hold, or "" for none. Elsewhere, or with `None`, they are only offered."""

    def on(self, given: Given) -> Given:
        if not self.values:
            return given
        names = ", ".join([*self.values][:_MOST_NAMED]) + (" and more" * (len(self.values) > _MOST_NAMED))
        return replace(
            given, values={**given.values, **self.values}, words=f"{names} as typed in, and {given.words}"
        )


def typed_for(bookmarks: Bookmarks, address: Sequence[str]) -> Typed:
    return Typed(**bookmarks.read().get(_mark(address), {}))


def remember(bookmarks: Bookmarks, address: Sequence[str], typed: Typed) -> None:
    bookmarks.keep(**{_mark(address): asdict(typed)})


def _mark(address: Sequence[str]) -> str:
    return f"typed {json.dumps(address)}"


class TypedForm(StateForm[Typed]):
    """The channels that the node reads, filled in from `given`. The others are folded away."""

    def __init__(
        self,
        studio: Studio,
        graph: Graph,
        address: Sequence[str],
        given: Given,
        before: Typed,
        over: str,
        start: Callable[[Typed], Awaitable[object]],
    ) -> None:
        super().__init__(f"State for {address[-1]}", "Run on this state", start, ("try", *address))
        self._studio, self._graph, self._given, self._over = studio, graph, given, over
        self._fields: list[ValueField] = []
        self._extra: ValueField | None = None
        channels, read = fields_of(graph, address[-1])
        if not graph.state:
            channels = dict.fromkeys(given.values, Channel()) | channels
        first = (read or list(channels))[:_MOST_FIELDS]
        self._folded = [name for name in channels if name not in first][:_MOST_FIELDS]
        with self.body:
            Text(as_text(f"Filled in from {given.words}."), "s-muted s-small s-wrap")
            for name in first:
                self._ask(name, channels[name])
            if self._folded:
                is_open = any(name in before.drafts for name in self._folded)
                with fold("Other channels", is_open=is_open) as self._fold:
                    for name in self._folded:
                        self._ask(name, channels[name])
            if not graph.state:
                self._extra = ValueField("Other values", None, OPEN_STATE, on_enter=self.send)
        for each in self.fields():
            if each.draft is not None and type(draft := before.drafts.get(each.name)) is type(each.draft):
                if before.over == over:
                    each.draft = draft
                else:
                    each.offer(draft)
            self.kept.keep(each)
        if fields := self.fields():
            self.on("show", fields[0].focus, args=[])

    def _ask(self, name: str, channel: Channel) -> None:
        self._fields.append(
            made := field_for(name, self._given.values.get(name), channel, on_enter=self.send)
        )
        with made.head:
            if channel.type != "any":
                Text(channel.type, "s-muted s-small")
            if isinstance(made, FilesField):
                offer_project_files(self._studio, made.chooser, lambda: self._graph.folder)

    def fields(self) -> list[ValueField]:
        return [*self._fields, self._extra] if self._extra else self._fields

    def values(self) -> Typed:
        if any(each.changed and each.name in self._folded for each in self._fields):  # or its error is unseen
            ui.run_javascript(f"getHtmlElement({self._fold.id}).parentElement.open = true")
        values = changed_values(self._fields, self._extra)
        return Typed(values, {each.name: each.draft for each in self.fields() if each.changed}, self._over)
