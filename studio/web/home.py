"""The home page: the folder's graphs and, in the editor, the ways to make and change them."""

from __future__ import annotations

import asyncio
import os
from functools import partial
from urllib.parse import urlencode

from nicegui import background_tasks, ui

from studio.service.studio import Studio
from studio.service.workspace.gallery import Sample, copy_sample, list_samples
from studio.service.workspace.project import GraphEntry
from studio.web.figures import ago, counted
from studio.web.frame import PAGE_SECONDS, Frame, graph_address
from studio.web.kit import (
    Banner,
    Button,
    IconButton,
    LinkButton,
    Menu,
    Text,
    TextBox,
    ask_name,
    chip,
    empty_state,
    row,
    stack,
    tag,
    tile,
)
from studio.web.kit.buttons import perform
from studio.web.live import trouble_banner

_MOST_SHOWN = 100
_FEW = 6


def register(studio: Studio) -> None:
    @ui.page("/", response_timeout=PAGE_SECONDS)
    async def home_page() -> None:
        await studio.flush()
        home = (
            Home(studio) if studio.unattended else EditorHome(studio, await asyncio.to_thread(list_samples))
        )
        await home.reload()


class Home:
    """The list of graphs, which changes no file."""

    _EMPTY_HINT = "Graph files that are put in this folder are served at once."

    def __init__(self, studio: Studio) -> None:
        self._studio, self._project = studio, studio.project
        self._found: tuple[list[GraphEntry], list[str]] | None = None
        self.frame = Frame("Graphs", "Graphs")
        with self.frame.sheet().props("role=main") as self._sheet:
            with row() as self._head:
                with tag("div", "s-grow"):
                    Text("Graphs", "s-heading", tag="h1")
                    where = f"Served from {studio.folder}" if studio.unattended else str(studio.folder)
                    Text(where, "s-muted s-clip")
                self._filter = TextBox("Filter graphs", on_edit=lambda _: self._show(), placeholder="Filter")
            trouble_banner(studio)
            self._list = tag("div", "s-card s-graphs")
        client = ui.context.client
        client.on_delete(
            studio.watcher.subscribers.add(
                lambda _: background_tasks.create_lazy(self.reload(), name=f"home {client.id}")
            )
        )

    async def reload(self) -> None:
        found = await asyncio.to_thread(lambda: (self._project.graphs(), self._studio.python_graphs.find()))
        if found != self._found and not self._list.is_deleted:
            self._found = found
            self._show()

    def _show(self) -> None:
        entries, built = self._found or ([], [])
        wanted = self._filter.value.strip().casefold()
        self._filter.visible = bool(wanted) or len(entries) + len(built) > _FEW
        entries = [each for each in entries if wanted in f"{each.name} {each.path}".casefold()]
        by_name = self._studio.unattended
        entries.sort(key=lambda entry: entry.name.casefold() if by_name else -entry.modified)
        built = [path for path in built if wanted in path.casefold()]
        with self._list.clear():
            for entry in entries[:_MOST_SHOWN]:
                self._graph(entry)
            for path in built[:_MOST_SHOWN]:
                with _line(path, path, "", "terminal", "#2563eb"):
                    chip("Built in Python")
                    if self._studio.unattended:
                        _runs_link(path, path)
            if len(entries) > _MOST_SHOWN:
                rest = f"{len(entries) - _MOST_SHOWN:,} {'more' if by_name else 'older ones'}"
                Text(f"and {rest}. Filter to find them.", "s-graph s-muted")
            if wanted and not (entries or built):
                empty_state("search_off", "No graph matches")
            elif not (entries or built):
                empty_state("hub", "No graphs here yet", self._EMPTY_HINT)

    def _graph(self, entry: GraphEntry) -> None:
        look = ("error", "#dc2626") if entry.error else ("hub", "#4f46e5")
        # An error starts with the file's whole path, which would leave no room for what is wrong.
        error = (entry.error or "").removeprefix(f"{self._studio.folder}{os.sep}")
        with _line(entry.path, entry.name, error or entry.description or "", *look):
            Text(entry.path, "s-mono s-muted s-clip s-graph-path", title=entry.path)
            Text("Cannot be read" if entry.error else counted(entry.nodes, "node"), "s-muted s-graph-fact")
            Text(ago(entry.modified), "s-muted s-graph-fact")
            self._actions(entry)

    def _actions(self, entry: GraphEntry) -> None:
        _runs_link(entry.path, entry.name)


class EditorHome(Home):
    """The list with the editor's additions: new graphs, the samples, and renaming, copying and deleting."""

    _EMPTY_HINT = "Make a new graph, or open a sample below."

    def __init__(self, studio: Studio, samples: list[Sample]) -> None:
        super().__init__(studio)
        with self._head:
            self._to_samples = LinkButton("Samples", "#samples", look="quiet")
            Button("New graph", lambda: ask_name("New graph", "Create", self._create), "add", look="primary")
        self._to_samples.move(target_index=1)
        with self._sheet:
            self._banner = Banner()
            self._list.move()
            with tag("div", "s-gallery-head"):
                tag("a").props["name"] = "samples"
                Text("Samples", "s-heading", tag="h2")
                Text(
                    "Each runs with no key and no network. Opening one copies it into this folder.", "s-muted"
                )
            with tag("div", "s-gallery"):
                for sample in samples:
                    self._sample(sample)

    def _show(self) -> None:
        super()._show()
        self._to_samples.visible = self._filter.visible

    def _actions(self, entry: GraphEntry) -> None:
        with IconButton(f"Actions for {entry.name}", "more_horiz"), Menu(entry.name) as menu:
            rename = partial(self._rename, entry)
            menu.item("Rename", lambda: ask_name("Rename graph", "Rename", rename, entry.name), "edit")
            menu.item("Duplicate", partial(self._duplicate, entry), "content_copy")
            menu.item("Delete", partial(self._delete, entry), "delete")

    def _sample(self, sample: Sample) -> None:
        async def open_copy() -> None:
            ui.navigate.to(graph_address(await asyncio.to_thread(copy_sample, self._project, sample.name)))

        with tag("button", "s-card s-sample", type="button").on("click", lambda: perform(open_copy), args=[]):
            Text(sample.title, "s-strong", tag="span")
            Text(sample.description, "s-muted s-sample-text", tag="span")
            with tag("span", "s-row"):
                for kind in dict.fromkeys(type(node) for node in sample.graph.nodes.values()):
                    tile(kind.icon, kind.hue).props["title"] = kind.title

    async def _create(self, name: str) -> None:
        ui.navigate.to(graph_address(await asyncio.to_thread(self._project.create, name)))

    async def _rename(self, entry: GraphEntry, name: str) -> None:
        await self._studio.documents.rename(entry.path, name)
        await self.reload()

    async def _duplicate(self, entry: GraphEntry) -> None:
        await self._studio.flush()
        await asyncio.to_thread(self._project.duplicate, entry.path)
        await self.reload()

    async def _delete(self, entry: GraphEntry) -> None:
        async def undo() -> None:
            await asyncio.to_thread(self._project.restore, token)
            self._banner.hide()
            await self.reload()

        token = await self._studio.documents.delete(entry.path)
        with self._banner.show(f"{entry.name} has been moved to .studio/trash.", "accent"):
            Button("Undo", undo).classes("s-small")
        await self.reload()


def _runs_link(path: str, name: str) -> None:
    link = LinkButton("Runs", "/runs?" + urlencode({"graph": path}), "history", look="quiet")
    link.classes("s-small").props["aria-label"] = f"Runs of {name}"


def _line(path: str, name: str, about: str, icon: str, hue: str) -> ui.element:
    with row("s-graph", data_graph=path) as line:
        tile(icon, hue)
        with stack("s-grow"):
            Text(name, "s-strong s-clip", tag="a", href=graph_address(path))
            if about:
                Text(about, "s-muted s-small s-clip")
    return line
