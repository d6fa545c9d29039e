"""Opening /graph/PATH: a graph file at once, a graph built in Python once the user agrees to run its file.

An unattended server opens no document, so its pages hold nothing through which a file could be saved.
"""

from __future__ import annotations

import asyncio

from fastapi import Request
from fastapi.responses import RedirectResponse
from nicegui import ui

from studio.errors import GraphError, InputError, StudioError
from studio.graph.checks.validation import validate
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.service.studio import Studio
from studio.service.workspace.webhook_problems import webhook_problems
from studio.text.files import stamp
from studio.web.access import for_page
from studio.web.debugger.opening import step_in
from studio.web.debugger.page import Debugger
from studio.web.editor.page import Editor
from studio.web.frame import PAGE_SECONDS, Frame, dead_end, graph_address
from studio.web.kit import Button, LinkButton, code_block, empty_state
from studio.web.start_page import StartPage


def register(studio: Studio) -> None:
    @ui.page("/graph/{path:path}", response_timeout=PAGE_SECONDS)
    async def graph_page(
        request: Request, path: str, thread: str | None = None, step: str = ""
    ) -> RedirectResponse | None:
        mine = for_page(studio, "view", "start")
        mine.caller.require("list graphs", path)
        if renamed := mine.documents.renamed_to(path):  # as after Back, from the page that renamed it
            return RedirectResponse(f"{graph_address(renamed)}?{request.url.query}".removesuffix("?"))
        await mine.drafts.flush()  # This may be the reload of a tab that was being typed in.
        try:
            if not mine.caller.may("view", path):
                StartPage(mine, path, await _graph_to_start(mine, path))
                return None
            if is_python_graph(path):
                editor = await _open_python(mine, path)
            elif mine.unattended:
                editor = await _open_read_only(mine, path)
            else:
                document = await mine.documents.open(path)
                editor = Editor(mine, document.path, document)
            if editor is not None:
                await Debugger(editor).open(thread, step_in(step))
        except StudioError as error:
            dead_end("This graph cannot be opened", str(error))
        return None


async def _graph_to_start(studio: Studio, path: str) -> Graph:
    try:
        return await studio.runs.graph(path)
    except GraphError:  # whose message quotes the file
        raise GraphError("It has an error. Tell whoever looks after it.") from None


async def _open_read_only(studio: Studio, path: str) -> Editor:
    file = studio.project.graph_file(path)
    seen, path = stamp(file), studio.project.relative(file)
    graph = await asyncio.to_thread(studio.project.read_graph, file)
    problems = await asyncio.to_thread(validate, graph)
    if graph.triggers and studio.caller.graphs is None:  # These may name other graphs.
        problems += await asyncio.to_thread(webhook_problems, studio.project, graph)
    editor = Editor(studio, path, graph, problems)

    def notice(_: object) -> None:
        if stamp(file) != seen:
            with editor.notice.show(f"{path} has changed since this page was opened."):
                Button("Reload", ui.navigate.reload).classes("s-small")

    ui.context.client.on_delete(studio.watcher.subscribers.add(notice))
    return editor


async def _open_python(studio: Studio, path: str) -> Editor | None:
    file = studio.project.relative(await asyncio.to_thread(studio.python_graphs.file_of, path))
    if (built := studio.python_graphs.built.get(path)) is None:
        _ask_to_run(studio, path, file)
        return None

    async def run_again() -> None:
        await studio.flush()
        await studio.python_graphs.build(path)
        ui.navigate.reload()

    editor = Editor(studio, path, built.graph, built.problems)

    def notice(_: object = None) -> None:
        if built.is_stale():
            with editor.notice.show(f"{file} has changed since this graph was built."):
                if studio.caller.may("start", path):
                    Button("Run the file again", run_again).classes("s-small")

    notice()
    ui.context.client.on_delete(studio.watcher.subscribers.add(notice))
    return editor


def _ask_to_run(studio: Studio, path: str, file: str) -> None:
    async def agree() -> None:
        button.set_enabled(False)
        try:
            await studio.python_graphs.build(path)
        except StudioError as error:
            failure.text, failure.visible = str(error), True
            button.set_enabled(True)
        else:
            ui.navigate.reload()

    if not studio.caller.may("start", path):
        raise InputError(f"It is built in Python, and nobody has run {file} since the server started.")
    power = "the server can do" if studio.unattended else "you can do on this computer"
    why = (
        f"This graph is built in Python, so showing it means running {file}, which can do whatever {power}. "
        "Go on only if you trust it."
    )
    with Frame(path, "Graphs").sheet():
        with empty_state("terminal", f"Run {file} to open its graph?", why):
            LinkButton("Cancel", "/")
            button = Button("Run the file", agree, look="primary")
        failure = code_block("").props("role=alert").classes("s-danger")
        failure.visible = False
