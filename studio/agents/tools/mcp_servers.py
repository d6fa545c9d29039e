"""Tools from an MCP server: a command that is started, or an address that speaks streamable HTTP.

A conversation has a session of its own, which waits in this process while the node is paused. A session's
first call is preceded by a record of its id. So any process can tell that earlier calls went to another.
"""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from studio.agents.exchange import ToolSpec, as_text
from studio.agents.network.environment import Environment, header_fault, render_headers
from studio.agents.scope import scoped
from studio.agents.tools.names import tool_name
from studio.agents.tools.ready import ReadyTool, ToolWork
from studio.engine.background import on_network_loop
from studio.engine.node_api import NodeAttempt, Suspended
from studio.errors import AgentError, ExpressionError, install_advice
from studio.graph.agent import Tool
from studio.graph.fields import Json
from studio.secrets import redact

try:
    import mcp  # noqa: F401

    from studio.agents.tools.mcp_results import for_model, in_words
    from studio.agents.tools.mcp_sessions import Server, Session, ToolFailed
    from studio.agents.tools.mcp_waiting import waiting
except ImportError:
    raise AgentError(f"MCP tools need an extra. {install_advice('mcp')}") from None

CALL_SECONDS = 300  # unless the tool has a `timeout`
_RECORD = "MCP session"


async def connect(
    settings: Tool, folder: Path, stack: AsyncExitStack, attempt: NodeAttempt
) -> list[ReadyTool]:
    """The server's tools. It stays connected until `stack` closes, or beyond that if the node is paused."""
    link = _Link(_server(settings, folder), attempt, None if settings.timeout else CALL_SECONDS)
    stack.push_async_exit(link.leave)  # first, since a cancellation may cross with the session's opening
    session = await on_network_loop(link.open())
    return [
        ReadyTool(
            ToolSpec(tool_name(tool.name), tool.description, tool.input_schema),
            settings,
            partial(link.bind, session, tool.name),
            own_name=tool.name,
        )
        for tool in session.tools
    ]


def _server(settings: Tool, folder: Path) -> Server:
    name = settings.mcp or ""
    try:
        server = Server(name, folder, render_headers(settings.headers, {"env": Environment(folder)}))
    except ExpressionError as error:
        fault: str | None = str(error)
    else:
        fault = header_fault(server.headers)
        if server.headers and not server.is_remote:
            fault = "Only an address takes them. A command gets your environment and .env."
        if not fault:
            return server
    raise AgentError(redact(f'The `headers` of the MCP server "{name}" cannot be sent. {fault}'))


class _Link:
    """One attempt's hold on a session."""

    _session: Session | None = None

    def __init__(self, server: Server, attempt: NodeAttempt, seconds: float | None) -> None:
        self._server, self._attempt, self._seconds = server, attempt, seconds
        self._record = attempt.call("once", _RECORD)
        self._key = attempt.thread_id, attempt.number, self._record.key
        self._called: str | None = None  # the id of the session that got the last call
        self._recording = asyncio.Lock()
        later = scoped(attempt, self._record.key)
        while self._record.done:
            self._called, self._record = self._record.result["value"], later.call("once", _RECORD)

    async def open(self) -> Session:
        session = await waiting().take(self._key)
        if session and (session.server != self._server or self._called not in (None, session.id)):
            await session.close()  # the settings were edited, or another process has gone on meanwhile
            session = None
        if session is None:
            session = Session(self._server)
            await session.start()
        self._session = session
        return session

    async def leave(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await asyncio.shield(on_network_loop(self._leave(isinstance(error, Suspended))))

    async def _leave(self, is_paused: bool) -> None:
        if self._session is not None:
            await (waiting().keep(self._key, self._session) if is_paused else self._session.close())

    def bind(self, session: Session, name: str, arguments: dict[str, Json]) -> ToolWork:
        return lambda context: self._call(session, name, arguments)

    async def _call(self, session: Session, name: str, arguments: dict[str, Json]) -> Json:
        await self._note(session)
        try:
            async with asyncio.timeout(self._seconds):
                result = await on_network_loop(session.call(name, arguments))
        except TimeoutError:
            raise ToolFailed(
                f'The MCP server "{self._server.name}" did not answer within {self._seconds} seconds, '
                "and may still be at work. The tool's `timeout` sets this limit."
            ) from None
        if result.is_error:
            raise ToolFailed(as_text(in_words(result) or "The server gave no reason."))
        return for_model(result)

    async def _note(self, session: Session) -> None:
        async with self._recording:
            if self._called == session.id or not session.has_state:
                return
            if self._called is not None:
                message = (
                    f'The MCP server "{self._server.name}" was started or connected anew, so it has lost '
                    "whatever it remembered of this node's earlier calls."
                )
                self._attempt.emit("warning", {"message": redact(message)})
            await self._record.afinish({"value": session.id})
            self._called = session.id
