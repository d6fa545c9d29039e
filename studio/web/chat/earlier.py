"""The caller's own conversations with this graph: a column beside the chat, or a drawer on a phone."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from nicegui import ui

from studio.engine.writes import updates_of
from studio.service.replies.intake import Intake
from studio.service.studio import Studio
from studio.store import conversations
from studio.web.addresses import chat_address
from studio.web.files.labels import name_of
from studio.web.kit import Button, IconButton, LinkButton, Text, icon, row, stack, tag
from studio.web.lists import KeyedList
from studio.web.live import on_change
from studio.web.values import as_text

_PAGE = 50
_LONGEST_TITLE = 80


class _Link(NamedTuple):
    address: str
    title: str
    is_open: bool
    waits: bool


class Earlier:
    def __init__(self, studio: Studio, path: str, owner: str | None, intake: Intake) -> None:
        self._database, self._path, self._owner, self._intake = studio.database, path, owner, intake
        self._open: str | None = None
        self._most = _PAGE
        self._titles: dict[str, str] = {}
        with tag("nav", "s-talk-side", aria_label="Conversations", popover="auto") as self._side:
            with row("s-talk-side-head"):
                LinkButton("New conversation", chat_address(path), "add")
                self.toggle("Close the conversations", "close")
            Text("Your conversations", "s-section", tag="h2")
            with stack("s-talk-earlier"):
                self._none = Text("None yet.", "s-muted", tag="p")
                self._links = KeyedList(stack(), _draw_link)
                self._more = Button("Show more", self._show_more, look="quiet")
        self._reload = on_change(studio, self.load)
        ui.context.client.on_connect(self._reload)

    def toggle(self, label: str, icon_name: str) -> None:
        """A button that opens or closes the drawer."""
        IconButton(label, icon_name).classes("s-talk-narrow").props["popovertarget"] = self._side.html_id

    def mark(self, thread_id: str) -> None:
        self._open = thread_id
        self._reload()

    async def load(self) -> None:
        found = await asyncio.to_thread(self._read)
        self._none.visible, self._more.visible = not found, len(found) > self._most
        self._links.show({link.address: link for link in found[: self._most]})

    def _show_more(self) -> None:
        self._most += _PAGE
        self._reload()

    def _read(self) -> list[_Link]:
        found = conversations.latest(self._database, self._path, self._owner, self._most + 1)
        if new := [name for name, _ in found if name not in self._titles]:
            for name, record in conversations.first_inputs(self._database, new).items():
                text, files = self._intake.said(updates_of(record["writes"]))
                words = " ".join((text or ", ".join(map(name_of, files))).split())
                self._titles[name] = as_text(words, _LONGEST_TITLE)
        return [
            _Link(
                chat_address(self._path, name),
                self._titles.get(name) or "Conversation",
                name == self._open,
                phase == "paused",
            )
            for name, phase in found
        ]


def _draw_link(link: _Link) -> ui.element:
    current = "page" if link.is_open else None
    with tag("a", "s-talk-link", href=link.address, title=link.title, aria_current=current) as element:
        Text(link.title, "s-grow s-clip", tag="span", dir="auto")
        if link.waits:
            icon("schedule")
            Text(" (waiting)", "s-unseen", tag="span")
    return element
