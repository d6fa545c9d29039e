"""The trash's dialog: restoring deleted graphs, and deleting them for good."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial

from nicegui import background_tasks, ui

from studio.service.studio import Studio
from studio.service.workspace.trash import Deleted
from studio.web.figures import ago, counted
from studio.web.kit import Button, Dialog, IconButton, Text, empty_state, stack, tag, toast
from studio.web.lists import KeyedList, Pager

_PAGE = 50


async def restore(studio: Studio, token: str) -> None:
    _, was = await asyncio.to_thread(studio.documents.trash.find, token)
    if (path := await studio.documents.restore(token)) != was:
        toast(
            f"Restored as {path}. {was} is another graph now, and graphs that include it use that one.",
            "warning",
        )


class TrashDialog(Dialog):
    def __init__(self, studio: Studio) -> None:
        super().__init__("Trash", width=560)
        self._studio, self._lock = studio, asyncio.Lock()
        self._graphs: list[Deleted] = []
        self._restoring: set[str] = set()
        with self.body:
            self._list = tag("ul", "s-card s-graph-list", aria_label="Deleted graphs")
            self._lines = KeyedList(self._list, self._line)
            self._pager = Pager(_PAGE, self._show)
            with tag("div") as self._nothing:
                empty_state(
                    "delete_outline", "The trash is empty", "Deleted graphs wait here until you empty it."
                )
        with self.actions:
            self._empty = Button("Empty the trash", lambda: self._delete(self._graphs), look="quiet")
            Button("Close", self.close)
        name = f"trash {self.client.id}"
        self._leave = studio.documents.moved.add(
            lambda _: background_tasks.create_lazy(self.reload(), name=name)
        )

    def _handle_delete(self) -> None:
        self._leave()
        super()._handle_delete()

    async def reload(self) -> None:
        async with self._lock:
            self._graphs = await asyncio.to_thread(self._studio.documents.trash.contents)
            if not self.is_deleted:
                self._show()

    def _show(self) -> None:
        first = self._pager.fit(len(self._graphs))
        self._lines.show({each.token: each for each in self._graphs[first : first + _PAGE]})
        self._list.visible = self._empty.visible = bool(self._graphs)
        self._nothing.visible = not self._graphs

    def _line(self, graph: Deleted) -> ui.element:
        with tag("li", "s-row") as line:
            with stack("s-grow"):
                Text(graph.name, "s-strong s-clip", title=graph.name)
                Text(f"{graph.path} · deleted {ago(graph.time)}", "s-muted s-small s-wrap")
                if graph.returns_to != graph.path:
                    said = f"Another graph has its file name. It comes back as {graph.returns_to}."
                    Text(said, "s-small s-wrap s-name-taken")
            button = Button("Restore", partial(self._restore, graph.token), "undo").classes("s-small")
            button.props["aria-label"] = f"Restore {graph.name}"
            IconButton(f"Delete {graph.name} for good", "delete_forever", partial(self._delete, [graph]))
        return line

    async def _restore(self, token: str) -> None:
        if token not in self._restoring:
            self._restoring.add(token)
            try:
                await restore(self._studio, token)
            finally:
                await self.reload()
                self._restoring.remove(token)

    async def _delete(self, graphs: Sequence[Deleted]) -> None:
        """Only those that were shown when the user was asked."""
        question = Dialog(
            f"Delete {graphs[0].name if len(graphs) == 1 else counted(len(graphs), 'graph')} for good?"
        )
        with question.body:
            Text("This cannot be undone. Runs, costs and Python files are kept.", "s-wrap")
        with question.actions:
            Button("Cancel", question.close)
            Button("Delete for good", lambda: question.submit(True), look="danger")
        if await question:
            for graph in graphs:
                await self._studio.documents.delete_for_good(graph.token)
            await self.reload()
