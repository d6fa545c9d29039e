"""One session with an MCP server. It runs on the network loop, so that it can outlive a run."""

from __future__ import annotations

import asyncio
import os
import shlex
import sys
import tempfile
from contextlib import AsyncExitStack, ExitStack
from contextvars import Context
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TextIO, cast
from uuid import uuid4

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from studio.agents.failures import causes, lack_of_files
from studio.agents.network.connections import routes
from studio.agents.network.proxies import proxy_trouble
from studio.agents.tools import mcp_guard
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.secrets import dotenv, redact

START_SECONDS = 120  # `npx` and `uvx` may have to download the server first
CONNECT_SECONDS = 30
_LOG_BYTES = 64_000


class ToolFailed(Exception):
    """A call gave no result, or the server reported that it failed."""


class _Refused(httpx2.RequestError):
    """An HTTP status that the MCP client would report only as "an error response"."""


@dataclass(frozen=True)
class Server:
    name: str  # the command or the address
    folder: Path
    headers: dict[str, str] = field(repr=False)

    @property
    def is_remote(self) -> bool:
        return self.name.startswith(("http://", "https://"))


class Session:
    _client: Client
    _holder: asyncio.Task[None]

    def __init__(self, server: Server) -> None:
        self.server, self.id = server, uuid4().hex
        self.has_state = not server.is_remote  # an address has if it gives out a session id
        self.was_called = False
        self.tools: list[types.Tool] = []
        self._log: IO[bytes] | None = None
        self._closing = asyncio.Event()

    async def start(self) -> None:
        started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # With the caller's context, it would keep a run alive.
        self._holder = asyncio.create_task(self._hold(started), context=Context())
        try:
            await started
        except asyncio.CancelledError:
            self._holder.cancel()
            raise

    async def close(self) -> None:
        self._closing.set()
        await asyncio.wait([self._holder])

    async def list_tools(self) -> None:
        page = await self._client.list_tools(cache_mode="bypass")
        self.tools = list(page.tools)
        while page.next_cursor:
            page = await self._client.list_tools(cursor=page.next_cursor, cache_mode="bypass")
            self.tools += page.tools

    async def call(self, name: str, arguments: dict[str, Json]) -> types.CallToolResult:
        self.was_called = True
        try:
            return await self._client.call_tool(name, arguments)
        except ConnectionClosedError as error:
            fate = "gave no result" if self.server.is_remote else "has ended"
            raise ToolFailed(self._told(fate, error)) from None

    async def _hold(self, started: asyncio.Future[None]) -> None:
        """The client has to be entered and left by one task."""
        with ExitStack() as files:
            try:
                if not self.server.is_remote:
                    self._log = files.enter_context(tempfile.TemporaryFile())
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(START_SECONDS):
                        self._client = await stack.enter_async_context(await self._new_client(stack))
                        await self.list_tools()
                    started.set_result(None)
                    await self._closing.wait()
            except Exception as error:
                if not started.done():
                    started.set_exception(AgentError(self._told("could not be reached or started", error)))

    async def _new_client(self, stack: AsyncExitStack) -> Client:
        server = self.server
        if not server.is_remote:
            return Client(stdio_client(_parameters(server), errlog=cast(TextIO, self._log)))
        http = httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            event_hooks={"response": [self._inspect]},
            **routes(httpx2.Limits()),
        )
        await stack.enter_async_context(http)
        return Client(streamable_http_client(server.name, http_client=http, keep_open_on_network_error=True))

    async def _inspect(self, response: httpx2.Response) -> None:
        self.has_state |= "mcp-session-id" in response.headers
        request, status = response.request, response.status_code
        # An older server may refuse the probe in any way, and then take the handshake.
        if request.method != "POST" or request.headers.get("mcp-method") == "server/discover":
            return
        answered = f"It answered {status} {response.reason_phrase}."
        if status in (401, 403):
            if self.server.headers:
                raise _Refused(f"{answered} Check the key in the tool's `headers`, and what it may do.")
            example = '{Authorization: "Bearer {{ env.NAME }}"}'
            raise _Refused(f"{answered} Give the tool its key in `headers`, as in {example}.")
        if status > 404 and "json" not in response.headers.get("content-type", ""):
            raise _Refused(answered)

    def _told(self, fate: str, error: BaseException) -> str:
        reason = lack_of_files(error) or proxy_trouble(error) or _reason(error, self._last_words())
        return redact(f'The MCP server "{self.server.name}" {fate}: {reason}')

    def _last_words(self) -> str:
        if self._log is None or self._log.closed:
            return ""
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        lines = redact(self._log.read().decode(errors="replace")).strip().splitlines()
        return "\n".join(lines[-4:])[-2000:]


def _parameters(server: Server) -> StdioServerParameters:
    # Backslashes part the folders of a Windows path.
    words = shlex.split(server.name.replace("\\", "\\\\") if os.name == "nt" else server.name)
    if not words:
        raise ValueError("`mcp` needs a command or an address.")
    if words[0] == "python":
        words[0] = sys.executable
    if os.name != "nt":
        words = [sys.executable, "-I", "-S", mcp_guard.SCRIPT, *words]
    environment = dotenv(server.folder) | dict(os.environ)
    return StdioServerParameters(command=words[0], args=words[1:], env=environment, cwd=server.folder)


def _reason(error: BaseException, last_words: str) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"It did not answer within {START_SECONDS} seconds. {last_words}".strip()
    error = next((cause for cause in causes(error) if isinstance(cause, httpx2.RequestError)), error)
    return last_words or str(error) or type(error).__name__
