"""The cards' pictures. Each is drawn when a browser first asks for it, and kept by both sides."""

from __future__ import annotations

import asyncio
import uuid
from functools import lru_cache
from typing import Literal
from urllib.parse import urlencode

from fastapi import Request, Response
from nicegui import app as pages

from studio.diagram.miniature import HEIGHT, WIDTH, blank, miniature
from studio.diagram.theme import theme_named
from studio.errors import NotFound, StudioError
from studio.graph.model import Graph
from studio.service.studio import Studio
from studio.service.workspace.gallery import list_samples
from studio.web.callers import caller_of
from studio.web.kit import tag

Kind = Literal["graph", "sample"]

_ADDRESS = "/_studio/picture.svg"
_SERVER = uuid.uuid4().hex[
    :8
]  # The next server on this port may show another project, or be another release.


def picture(kind: Kind, name: str, version: str = "") -> None:
    """An image for each theme. A browser loads only the one that shows, once it is nearly in view."""
    for theme in ("light", "dark"):
        query = urlencode(
            {"kind": kind, "name": name, "theme": theme, "version": _SERVER + version}, errors="replace"
        )
        size = {"width": WIDTH, "height": HEIGHT}
        tag("img", f"s-when-{theme}", loading="lazy", alt="", **size, src=f"{_ADDRESS}?{query}")


def serve_pictures(studio: Studio) -> None:
    turn = asyncio.Lock()  # Drawing many at once would only keep the pages waiting.

    @lru_cache(maxsize=1024)
    def drawn(kind: Kind, name: str, theme: str, version: str) -> str:
        return miniature(_graph(studio, kind, name), theme_named(theme))

    @pages.get(_ADDRESS, include_in_schema=False)
    async def serve(
        request: Request, kind: Kind, name: str, theme: Literal["light", "dark"], version: str = ""
    ) -> Response:
        if not caller_of(request).may("view", name):
            return Response(status_code=403)
        try:
            async with turn:
                svg = await asyncio.to_thread(drawn, kind, name, theme, version)
            kept = "private, max-age=604800, immutable"
        except StudioError:  # It has just been deleted or broken, as its card is about to say.
            svg, kept = blank(), "no-store"
        return Response(svg, media_type="image/svg+xml", headers={"Cache-Control": kept})


def _graph(studio: Studio, kind: Kind, name: str) -> Graph:
    if kind == "graph":
        built = studio.python_graphs.built.get(name)
        return built.graph if built else studio.project.read_graph(name)
    for sample in list_samples():
        if sample.name == name:
            return sample.graph
    raise NotFound(f'There is no sample "{name}".')
