"""What the tools are and do, for one caller. This needs no MCP library."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import replace

from studio.errors import InputError, NotFound, StoreError, StudioError, did_you_mean
from studio.graph.fields import Json
from studio.runtime.inputs import thread_name
from studio.secrets import redact
from studio.service.mcp.parameters import GET_THREAD, input_from, input_schema, tool_name
from studio.service.replies.offers import Offer, offered_paths, offers
from studio.service.replies.speakers import reply_channel
from studio.service.replies.turn import Turn
from studio.service.rights import Caller
from studio.service.studio import Studio
from studio.store.codec import dumps
from studio.store.files import StoredFiles
from studio.text.wording import quoted

WAIT_SECONDS = 45  # Many clients give a call up after a minute, and would never learn of its thread.

_RESULT = {
    "type": "object",
    "properties": {
        "thread_id": {"type": "string"},
        "status": {"type": "string", "description": "completed, running, paused, stopped, failed or crashed"},
        "output": {"description": "The graph's result. It is null until the run has completed."},
        "message": {"type": "string", "description": "Why there is no result, and what to do."},
    },
    "required": ["thread_id", "status", "output", "message"],
}
_GET_THREAD = {
    "name": GET_THREAD,
    "title": "Ask about a run",
    "description": (
        "Gives the status of a run that another of these tools began, and its result once it has completed. "
        "Use it when that tool said that the run is paused or still running. It cannot answer an approval."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {
            "thread_id": {"type": "string"},
            "wait": {"type": "boolean", "default": True, "description": "Wait a while if it is running."},
        },
        "required": ["thread_id"],
    },
    "outputSchema": _RESULT,
    "annotations": {"readOnlyHint": True},
}


class UnknownTool(NotFound):
    pass


class Tools:
    """Each method gives the JSON of MCP's result."""

    def __init__(self, studio: Studio, caller: Caller) -> None:
        self._studio, self._caller = studio, caller

    async def listed(self) -> dict[str, Json]:
        found = await asyncio.to_thread(offers, self._studio.project, self._studio.python_graphs)
        tools = [await self._described(each) for each in found if self._caller.may("start", each.path)]
        return {"tools": [*tools, _GET_THREAD]}

    async def call(self, name: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        """Raises `UnknownTool`. Any other refusal is a result, which the model reads and can act on."""
        try:
            if name == GET_THREAD:
                return await self._get_thread(arguments)
            return await self._result(await self._waited_for(await self._start(name, arguments)))
        except UnknownTool:
            raise
        except StudioError as error:
            return {"content": [{"type": "text", "text": redact(str(error))}], "isError": True}

    async def _described(self, offer: Offer) -> dict[str, Json]:
        schema: dict[str, Json] = {"type": "object", "properties": {}}
        about = f'Runs the graph "{offer.name}".'
        if offer.graph is None:
            about += " Its arguments are the graph's channels, which are known once it has been called."
        else:
            schema = await asyncio.to_thread(input_schema, await self._studio.runs.with_schemas(offer.graph))
            about = offer.graph.description or about
        tool = {"name": tool_name(offer.path), "title": offer.name, "description": about}
        return tool | {"inputSchema": schema, "outputSchema": _RESULT}

    async def _start(self, name: str, arguments: Mapping[str, Json]) -> Turn:
        studio = self._studio
        paths = await asyncio.to_thread(offered_paths, studio.project, studio.python_graphs)
        named = {tool_name(path): path for path in paths if self._caller.may("start", path)}
        if name not in named:
            raise UnknownTool(f"There is no tool {quoted(name)}.{did_you_mean(name[:80], named)}")
        if studio.is_draining:
            raise StoreError("The server is shutting down, so nothing was started. Try again.")
        path = await studio.runs.startable(self._caller, named[name])
        await studio.admission.require_room(self._caller, path, "mcp")
        graph = await studio.runs.graph(path)
        files = StoredFiles(studio.database, by=self._caller.uploader)
        values = await asyncio.to_thread(input_from, graph, arguments, files)
        return await studio.replies.start_with(self._caller, path, values, via="mcp")

    async def _get_thread(self, arguments: Mapping[str, Json]) -> dict[str, Json]:
        if not isinstance(thread_id := arguments.get("thread_id"), str):
            raise InputError('Give the "thread_id" that a tool has returned.')
        turn = await self._studio.replies.last_turn(self._caller, thread_name(thread_id))
        if turn.status == "running" and arguments.get("wait") is not False:
            turn = await self._waited_for(turn)
        return await self._result(turn)

    async def _waited_for(self, turn: Turn) -> Turn:
        with suppress(TimeoutError, StoreError):  # the run goes on, so its thread is the answer
            changes = self._studio.replies.until_rest(turn)
            async with asyncio.timeout(WAIT_SECONDS), aclosing(changes):
                async for now in changes:
                    turn = now
        return turn

    async def _result(self, turn: Turn) -> dict[str, Json]:
        if turn.status == "completed":
            turn = await asyncio.to_thread(self._with_output, turn)
            message, text = turn.notice, turn.text or turn.notice
        else:
            message = turn.told_to(self._caller) or "The run is still going."
            if turn.status in ("running", "paused"):
                message += f" Do not start it again. Ask {GET_THREAD} about it later."
            text = message = f'{message} Its thread_id is "{turn.thread_id}".'
        result = {"thread_id": turn.thread_id, "status": turn.status, "output": turn.output}
        return {
            "content": [{"type": "text", "text": text}],
            "structuredContent": result | {"message": message},
            "isError": turn.status not in ("completed", "running", "paused"),
        }

    def _with_output(self, turn: Turn) -> Turn:
        """A graph that has neither an output nor a conversation gives its whole state."""
        threads = self._studio.threads
        if turn.output is not None or reply_channel(threads.bundle(turn.thread_id).graphs[0]) is not None:
            return turn
        state = threads.state(turn.thread_id)
        return replace(turn, output=state, text=dumps(state), notice="")
