"""A graph's menu: renaming, copying and deleting it, and telling what that did to other files."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from nicegui import ui

from studio.service.studio import Studio
from studio.service.workspace.project import GraphEntry
from studio.web.figures import counted
from studio.web.home.cards import runs_address
from studio.web.home.listing import Listed
from studio.web.home.trash import restore
from studio.web.kit import Banner, Button, Dialog, IconButton, Menu, Text, ask_name, tag

_MOST_NAMED = 5


class Actions:
    def __init__(self, studio: Studio, notices: ui.element, reload: Callable[[], Awaitable[None]]) -> None:
        self._studio, self._project, self._reload = studio, studio.project, reload
        self._deleting: set[str] = set()
        self._offered: str | None = None  # the token of the deletion that the banner offers to undo
        with notices:
            self._banner = Banner()

    def menu(self, graph: Listed) -> None:
        button = IconButton(f"Actions for {graph.name}", "more_horiz").classes("s-small")
        with button.props("aria-haspopup=menu"), Menu(graph.name) as menu:
            menu.item("All runs", lambda: ui.navigate.to(runs_address(graph)), "history")
            if not graph.is_python:
                rename = partial(self._rename, graph)
                menu.item("Rename", lambda: ask_name("Rename graph", "Rename", rename, graph.name), "edit")
                menu.item("Duplicate", partial(self._duplicate, graph), "content_copy")
                menu.item("Delete", partial(self._delete, graph), "delete")

    def follow_trash(self, tokens: Sequence[str]) -> None:
        if self._offered is not None and self._offered not in tokens:
            self._close()

    async def _rename(self, graph: Listed, name: str) -> None:
        await self._studio.flush()
        path = await self._studio.documents.rename(graph.path, name)
        if path != graph.path:
            parents, others = await self._users_of(graph.path)
            if left := [*(parent.path for parent in parents), *others]:
                advice = f"These could not be updated, and still name the old file: {_some(left)}."
                self._say(f"{graph.path} is now {path}. {advice}")
        await self._reload()

    async def _duplicate(self, graph: Listed) -> None:
        await self._studio.flush()
        await asyncio.to_thread(self._project.duplicate, graph.path)
        await self._reload()

    async def _delete(self, graph: Listed) -> None:
        if graph.path in self._deleting:
            return
        self._deleting.add(graph.path)
        try:
            await self._studio.flush()
            parents, others = await self._users_of(graph.path)
            if (parents or others) and not await _confirm_deleting(graph, parents, others):
                return
            token = await self._studio.documents.delete(graph.path)
        finally:
            self._deleting.remove(graph.path)
        await self._reload()
        self._say(f"{graph.name} has been moved to the trash.", token)

    async def _users_of(self, path: str) -> tuple[list[GraphEntry], list[str]]:
        return await asyncio.to_thread(lambda: (self._project.including(path), self._project.naming(path)))

    def _say(self, message: str, token: str | None = None) -> None:
        self._offered = token
        with self._banner.show(message, "accent" if token else "warning"):
            if token:
                Button("Undo", partial(self._undo, token)).classes("s-small")
            IconButton("Dismiss", "close", self._close).classes("s-small")

    def _close(self) -> None:
        self._offered = None
        self._banner.hide()

    async def _undo(self, token: str) -> None:
        self._close()
        await restore(self._studio, token)
        await self._reload()


def _some(paths: Sequence[str]) -> str:
    rest = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


async def _confirm_deleting(graph: Listed, parents: Sequence[GraphEntry], others: Sequence[str]) -> bool:
    dialog = Dialog(f"Delete {graph.name}?", width=480)
    with dialog.body:
        if parents:
            Text(
                f"It is a subgraph of {counted(len(parents), 'graph')}, which cannot run without it.",
                "s-wrap",
            )
            _files("Graphs that include it", [(parent.name, parent.path) for parent in parents])
        if others:
            Text(f"Its file is named in {counted(len(others), 'other file')}, which may need it.", "s-wrap")
            _files("Files that name it", [(path, "") for path in others])
        Text("You can restore it from the trash.", "s-muted")
    with dialog.actions:
        Button("Cancel", dialog.close)
        Button("Delete anyway", lambda: dialog.submit(True), look="danger")
    return bool(await dialog)


def _files(label: str, files: Sequence[tuple[str, str]]) -> None:
    with tag("ul", "s-card s-graph-list", aria_label=label, tabindex="0"):
        for name, path in files:
            with tag("li"):
                Text(name, "s-strong s-wrap")
                Text(path, "s-mono s-muted s-wrap")
