"""The home page: the folder's graphs and, in the editor, the ways to make and change them."""

from __future__ import annotations

import asyncio
from functools import partial
from urllib.parse import urlencode

from fastapi.responses import RedirectResponse
from nicegui import background_tasks, ui

from studio.service.studio import Studio
from studio.service.workspace.gallery import Sample, copy_sample, list_samples
from studio.store.by_graph import last_runs
from studio.store.listing import Summary
from studio.web.access import for_page
from studio.web.frame import PAGE_SECONDS, Frame, graph_address
from studio.web.home.actions import Actions
from studio.web.home.cards import GraphCard, runs_link, sample_card
from studio.web.home.listing import Listed, list_graphs, matches
from studio.web.home.pictures import serve_pictures
from studio.web.home.trash import TrashDialog
from studio.web.kit import Button, LinkButton, Text, TextBox, ask_name, empty_state, icon, row, stack, tag
from studio.web.lists import KeyedList, Pager
from studio.web.live import on_change, outage_allowed, trouble_banner

_PAGE = 24
_FEW = 4  # graphs, under which the samples are in sight
_AGE_SECONDS = 60


def register(studio: Studio) -> None:
    serve_pictures(studio)

    @ui.page("/", response_timeout=PAGE_SECONDS)
    async def home_page(search: str = "", page: str = "") -> RedirectResponse | None:
        mine = for_page(studio, "list graphs", "answer")
        if not mine.caller.may("list graphs"):
            return RedirectResponse("/approvals")
        await mine.flush()
        if mine.unattended:
            home = Home(mine, search)
        else:
            home = EditorHome(mine, search, await asyncio.to_thread(list_samples))
        await home.open(int(page) if page.isdecimal() and len(page) < 9 else 1)
        return None


class Home:
    """The graphs, as a page that changes no file."""

    _EMPTY_HINT = "Graph files that are put in this folder are served at once."

    def __init__(self, studio: Studio, search: str) -> None:
        self._studio, self._client = studio, ui.context.client
        self._graphs: list[Listed] = []
        self._runs: dict[str, Summary] = {}
        self._reading = asyncio.Lock()  # so that an earlier look never replaces a later one
        self.frame = Frame("Graphs", "Graphs")
        with self.frame.sheet().classes("s-home").props("role=main") as self._sheet:
            with row("s-home-head") as self._head:
                with tag("div", "s-grow"):
                    Text("Graphs", "s-heading", tag="h1")
                    where = f"Served from {studio.folder}" if studio.unattended else str(studio.folder)
                    if studio.caller.may_everywhere("view"):
                        Text(where, "s-muted s-clip")
                with tag("div", "s-home-search", role="search"):
                    icon("search")
                    self._search = TextBox(
                        "Search graphs", search, on_edit=self._searched, placeholder="Search"
                    )
            trouble_banner(studio)
            self._grid = tag("ul", "s-gallery", aria_label="Graphs")
            self._cards = KeyedList(self._grid, self._card, lambda graph: graph.name)
            self._nothing = tag("div", "s-card", role="status")
            self._pager = Pager(_PAGE, self._turned)
        self._client.on_delete(studio.watcher.subscribers.add(self._reload_soon))
        self._client.on_delete(studio.documents.moved.add(self._reload_soon))
        on_change(studio, self._read_runs)
        ui.timer(_AGE_SECONDS, self._show, immediate=False)

    async def open(self, page: int) -> None:
        self._pager.offset = (page - 1) * _PAGE
        await self.reload()

    async def reload(self) -> None:
        async with self._reading:
            self._graphs = await asyncio.to_thread(list_graphs, self._studio)
        await self._read_runs()

    def _reload_soon(self, _: object) -> None:
        background_tasks.create_lazy(self.reload(), name=f"home {self._client.id}")

    async def _read_runs(self) -> None:
        async with self._reading:
            paths, reach = [graph.path for graph in self._graphs], self._studio.caller.reach("read")
            with outage_allowed():
                self._runs = await asyncio.to_thread(last_runs, self._studio.database, paths, reach)
            if not self._grid.is_deleted:
                self._show()

    def _searched(self, _: str) -> None:
        self._pager.offset = 0
        self._show()
        self._keep_address()

    def _turned(self) -> None:
        self._show()
        self._keep_address()
        self.frame.body.run_method("scrollTo", 0, 0)

    def _keep_address(self) -> None:
        """So that Back and a reload come to the same cards."""
        kept = {"search": self._search.value, "page": self._pager.offset and self._pager.offset // _PAGE + 1}
        query = urlencode({key: value for key, value in kept.items() if value}, errors="replace")
        ui.navigate.history.replace(f"/?{query}".removesuffix("?"))

    def _show(self) -> None:
        found = [graph for graph in self._graphs if graph.matches(self._search.value)]
        first = self._pager.fit(len(found))
        shown = {graph.path: graph for graph in found[first : first + _PAGE]}
        self._cards.show(shown)
        for path, graph in shown.items():
            self._cards[path].show(graph, self._runs.get(path))
        self._grid.visible, self._nothing.visible = bool(found), not found
        if not found:
            with self._nothing.clear():
                if self._graphs:
                    empty_state(
                        "search_off", "No graph matches", "Search by name, file, description or node."
                    )
                else:
                    empty_state("hub", "No graphs here yet", self._EMPTY_HINT)

    def _card(self, graph: Listed) -> GraphCard:
        return GraphCard(graph, runs_link)


class EditorHome(Home):
    """The graphs with the editor's additions: new ones, the samples, the trash and each graph's menu."""

    _EMPTY_HINT = "Make a new graph, or open a sample below."

    def __init__(self, studio: Studio, search: str, samples: list[Sample]) -> None:
        super().__init__(studio, search)
        with self._head:
            self._to_samples = LinkButton("Samples", "#samples", look="quiet")
            with Button("", self._open_trash, "delete_outline", look="quiet"):
                self._trash = Text("Trash", tag="span")
            Button("New graph", lambda: ask_name("New graph", "Create", self._create), "add", look="primary")
        with self._sheet:
            with stack("s-samples") as self._gallery:
                with tag("div"):
                    tag("a").props["name"] = "samples"
                    Text("Samples", "s-heading", tag="h2")
                    Text(
                        "Each runs with no key and no network. Opening one copies it into this folder.",
                        "s-muted",
                    )
                with tag("div", "s-gallery"):
                    self._samples = [(each, sample_card(each, partial(self._copy, each))) for each in samples]
            self._actions = Actions(studio, tag("div", "s-home-notice"), self.reload)

    async def reload(self) -> None:
        await super().reload()
        async with self._reading:
            tokens = await asyncio.to_thread(self._studio.documents.trash.tokens)
            if not self._trash.is_deleted:
                self._trash.text = f"Trash ({len(tokens):,})" if tokens else "Trash"
                self._actions.follow_trash(tokens)

    def _show(self) -> None:
        super()._show()
        for sample, card in self._samples:
            card.visible = matches(self._search.value, sample.title, sample.description, *sample.graph.nodes)
        self._gallery.visible = any(card.visible for _, card in self._samples)
        self._to_samples.visible = len(self._graphs) > _FEW

    def _card(self, graph: Listed) -> GraphCard:
        return GraphCard(graph, self._actions.menu)

    async def _open_trash(self) -> None:
        dialog = TrashDialog(self._studio)
        await dialog.reload()
        dialog.open()

    async def _copy(self, sample: Sample) -> None:
        ui.navigate.to(graph_address(await asyncio.to_thread(copy_sample, self._studio.project, sample.name)))

    async def _create(self, name: str) -> None:
        ui.navigate.to(graph_address(await asyncio.to_thread(self._studio.project.create, name)))
