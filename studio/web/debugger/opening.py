"""The /run page, which opens a run on its graph's page or, with no file, on the version that ran."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi.responses import RedirectResponse
from nicegui import ui

from studio.errors import Forbidden, StudioError
from studio.graph.files.graph_file import SUFFIXES
from studio.service.studio import Studio
from studio.web.access import for_page
from studio.web.addresses import run_address
from studio.web.debugger.page import Debugger
from studio.web.editor.page import Editor
from studio.web.frame import PAGE_SECONDS, dead_end, graph_address
from studio.web.runs.own import OwnRun
from studio.web.values import as_text


def step_in(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 12 else None


def register(studio: Studio) -> None:
    @ui.page("/run", response_timeout=PAGE_SECONDS)
    async def run_page(thread: str = "", step: str = "") -> RedirectResponse | None:
        mine = for_page(studio, "read")
        try:
            summary = await asyncio.to_thread(mine.threads.summary, thread)
            if not mine.caller.may("view", summary.graph):
                await OwnRun(mine, summary).reload()
                return None
            if await asyncio.to_thread(_has_page, mine, summary.graph):
                query = urlsplit(run_address(thread, step_in(step))).query
                return RedirectResponse(f"{graph_address(summary.graph)}?{query}")
            graph = await asyncio.to_thread(mine.threads.graph, thread)
        except Forbidden:
            raise
        except StudioError as error:
            dead_end("This run cannot be opened", as_text(str(error), 600))
            return None
        editor = Editor(mine, summary.graph, graph.model_copy(update={"fence": mine.project.fence}))
        editor.frame.body.classes("s-pinned")
        await Debugger(editor, summary.version).open(thread, step_in(step))
        return None


def _has_page(studio: Studio, path: str) -> bool:
    with suppress(StudioError):
        if path.lower().endswith(SUFFIXES):
            studio.project.read_graph(path)
            return True
    return path in studio.python_graphs.built
