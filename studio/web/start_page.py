"""A graph's page for a caller who may run it, but not see how it is made."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote, urlencode

from nicegui import ui

from studio.errors import InputError, StudioError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.replies.inputs import inputs_of
from studio.service.replies.intake import Intake
from studio.service.studio import Studio
from studio.web.addresses import run_address
from studio.web.debugger.input_form import InputForm, wanted_input
from studio.web.frame import Frame
from studio.web.kit import Button, LinkButton, empty_state
from studio.web.values import as_text


class StartPage:
    def __init__(self, studio: Studio, path: str, graph: Graph) -> None:
        self._studio, self._path, self._graph = studio, path, graph
        self._is_starting = False
        name = graph.name or path.rpartition("/")[2].partition(".graph.")[0]
        about = as_text(graph.description or "", 2000)
        with Frame(name, "Graphs").sheet().props("role=main"), empty_state("hub", name, about):
            LinkButton("Your runs", "/runs?" + urlencode({"graph": path}), "history")
            run = Button("Run", self._ask, "play_arrow", look="primary")
            with suppress(InputError):
                Intake.of(graph)
                LinkButton("Chat", f"/chat/{quote(path, safe='/:')}", "chat", look="primary")
                run.props["data-look"] = "plain"

    async def _ask(self) -> None:
        if first := wanted_input(self._graph, {}) or list(inputs_of(self._graph)):
            bookmarks = self._studio.bookmarks(self._path)
            InputForm(self._studio, self._graph, {}, {}, bookmarks, self._start, "Run", first=first).open()
        else:
            await self._start({})

    async def _start(self, values: Mapping[str, Json]) -> None:
        if self._is_starting:
            return
        self._is_starting = True  # for good, unless it fails: the page is about to be left
        try:
            ui.navigate.to(run_address(await self._studio.runs.start(self._path, values)))
        except StudioError:
            self._is_starting = False
            raise
