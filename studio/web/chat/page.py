"""Opening /chat/PATH, and /chat, which lists the graphs that the caller can chat with."""

from __future__ import annotations

import asyncio
import logging
from contextlib import nullcontext, suppress
from pathlib import Path

from fastapi import Request
from fastapi.responses import RedirectResponse
from nicegui import ui

from studio.errors import Forbidden, GraphError, InputError, NotFound, StoreError, StudioError
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.service.replies.intake import Intake
from studio.service.rights import Caller
from studio.service.studio import Studio
from studio.service.workspace.project import split_name
from studio.web.addresses import chat_address
from studio.web.callers import caller_of
from studio.web.chat.conversation import Conversation, is_own
from studio.web.chat.layout import no_chat, sheet
from studio.web.frame import PAGE_SECONDS
from studio.web.kit import Text, empty_state, icon, tag

_MISSING = "There is no such chat", "Check the address, or ask whoever gave it to you."
_BROKEN = "This chat is not working just now", "Try again later."
_NO_CHAT = "This is not a chat", "It cannot be started with a message."


def register(studio: Studio) -> None:
    @ui.page("/chat", response_timeout=PAGE_SECONDS)
    async def chats_page(request: Request) -> None:
        _list(await asyncio.to_thread(_chats, studio, caller_of(request)))

    @ui.page("/chat/{path:path}", response_timeout=PAGE_SECONDS)
    async def chat_page(request: Request, path: str, conversation: str = "") -> RedirectResponse | None:
        caller = caller_of(request)
        if not path:
            return RedirectResponse("/chat")
        if (renamed := studio.documents.renamed_to(path)) and caller.may("start", renamed):
            return RedirectResponse(chat_address(renamed, conversation))
        try:
            path = await studio.runs.startable(caller, path)
        except Forbidden:
            no_chat(403, "This chat is not open to you", "Ask whoever gave you your link.")
        except StudioError:
            no_chat(404, *_MISSING)
        else:
            await _open(studio, caller, path, conversation or None)
        return None


async def _open(studio: Studio, caller: Caller, path: str, thread_id: str | None) -> None:
    def refuse(status: int, words: tuple[str, str], why: object) -> None:
        no_chat(status, words[0], f"{words[1]}\n\n{why}" if caller.may("view", path) else words[1])

    if is_python_graph(path) and not studio.unattended and path not in studio.python_graphs.built:
        return refuse(404, _MISSING, "Building this graph runs its file. Open it in the editor first.")
    try:
        # A conversation has its own version of the graph, so it can be read while the file has errors.
        with suppress(GraphError) if thread_id else nullcontext():
            await studio.runs.bundle(path)
        if thread_id and not await asyncio.to_thread(_may_open, studio, caller, path, thread_id):
            link = "New conversation", chat_address(path)
            return no_chat(404, "This conversation is not here", "It may have been deleted.", link)
    except InputError as error:
        return refuse(404, _MISSING, error)
    except StudioError as error:
        logging.getLogger("studio").warning("The chat of %s: %s", path, error)
        return refuse(503, _BROKEN, error)
    try:
        intake = await studio.replies.intake(path, thread_id)
    except StoreError as error:
        return refuse(503, _BROKEN, error)
    except StudioError as error:
        return refuse(404, _NO_CHAT, error)
    with suppress(StoreError):  # the page catches up once the store is back
        await Conversation(studio, caller, path, _name_of(intake.graph, path), intake).open(thread_id)
    return None


def _may_open(studio: Studio, caller: Caller, path: str, thread_id: str) -> bool:
    with suppress(NotFound):
        thread = studio.threads.summary(thread_id)
        return thread.graph == path and is_own(caller, thread) and caller.may("read", path, thread.owner)
    return False


def _name_of(graph: Graph, path: str) -> str:
    return graph.name or (path.rpartition(":")[2] if is_python_graph(path) else split_name(Path(path))[0])


def _chats(studio: Studio, caller: Caller) -> dict[str, Graph]:
    """By path. Listing runs no Python, so a graph that is built in it is among them once it was opened."""
    graphs = {path: built.graph for path, built in studio.python_graphs.built.copy().items()}
    for entry in studio.project.graphs():
        if caller.may("start", entry.path):
            with suppress(StudioError):
                graphs[entry.path] = studio.project.read_graph(entry.path)
    return {path: graph for path, graph in graphs.items() if caller.may("start", path) and _can_chat(graph)}


def _can_chat(graph: Graph) -> bool:
    with suppress(InputError):
        return bool(Intake.of(graph))
    return False


def _list(graphs: dict[str, Graph]) -> None:
    names = {path: _name_of(graph, path) for path, graph in graphs.items()}
    with sheet("Chats"):
        Text("Chats", tag="h1")
        for path in sorted(names, key=lambda path: names[path].casefold()):
            with tag("a", "s-row s-card s-talk-choice", href=chat_address(path)):
                icon("chat_bubble_outline", "s-talk-mark")
                with tag("div", "s-grow"):
                    Text(names[path], "s-strong s-clip")
                    Text(graphs[path].description or "", "s-muted s-wrap")
        if not graphs:
            empty_state("chat_bubble_outline", "There is nothing to chat with yet")
