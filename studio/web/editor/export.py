"""The Export menu: the graph that is shown, as a picture, as diagram text or as Python."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from studio.diagram.export import FORMATS, render
from studio.diagram.overlay import Overlay
from studio.graph.model import Graph
from studio.web.kit import Button, Menu, tag, toast
from studio.web.kit.buttons import MenuOption

_ITEMS = {
    "svg": ("SVG", "polyline"),
    "png": ("PNG", "image"),
    "mmd": ("Mermaid", "notes"),
    "dot": ("DOT", "notes"),
    "html": ("HTML", "language"),
    "py": ("Python", "code"),
}


class ExportMenu:
    def __init__(self, graph: Callable[[], Awaitable[Graph]], overlay: Callable[[], Overlay | None]) -> None:
        self._graph, self._overlay = graph, overlay
        with Button("Export", icon="download").props("aria-haspopup=menu"), Menu("Export") as menu:
            for suffix, (label, icon) in _ITEMS.items():
                menu.item(label, partial(self._export, suffix), icon)
            tag("hr")
            self._dark = MenuOption("Dark colours")
            self._with_run = MenuOption("Show the run")
        self._with_run.visible = False
        menu.on("before-show", lambda: self._with_run.set_visibility(overlay() is not None), args=[])

    async def _export(self, suffix: str) -> None:
        graph, warnings = await self._graph(), list[str]()
        content = await asyncio.to_thread(
            render,
            graph,
            suffix,
            theme="dark" if self._dark.is_on else "light",
            overlay=self._overlay() if self._with_run.is_on else None,
            on_warning=warnings.append,
        )
        stem = graph.file.name.partition(".")[0] if graph.file else "graph"
        # Plain `steps.py` or `graph.py` could take the place of the code that the graph calls.
        name = f"{stem}_graph.py" if suffix == "py" else f"{stem}.{suffix}"
        ui.download.content(content, name, FORMATS[suffix])
        for warning in warnings:
            toast(warning, "warning")
