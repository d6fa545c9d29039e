"""Tools from an MCP server: a command that is started, or an address that speaks streamable HTTP."""

from __future__ import annotations

import asyncio
import os
import shlex
import sys
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TextIO, cast

from studio.agents.exchange import ToolSpec
from studio.agents.failures import lack_of_files
from studio.agents.tool_calls import ReadyTool, ToolWork, tool_name
from studio.errors import AgentError, install_advice
from studio.graph.agent import Tool
from studio.graph.fields import Json
from studio.secrets import dotenv, redact

try:
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.types import TextContent
except ImportError:
    raise AgentError(f"MCP tools need an extra. {install_advice('mcp')}") from None

START_SECONDS = 120  # `npx` and `uvx` may have to download the server first


class ToolFailed(Exception):
    """The server reported that the call failed."""


async def connect(settings: Tool, folder: Path, stack: AsyncExitStack) -> list[ReadyTool]:
    server = settings.mcp or ""
    log = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace"))  # noqa: SIM115
    try:
        async with asyncio.timeout(START_SECONDS):
            client = await stack.enter_async_context(_client(server, folder, cast(TextIO, log)))
            page = await client.list_tools()
            offered = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                offered += page.tools
    except Exception as error:
        log.seek(0)
        crash_output = "".join(log.readlines()[-3:]).strip()
        reason = lack_of_files(error) or crash_output or _reason(error)
        raise AgentError(
            redact(f'The MCP server "{server}" could not be reached or started: {reason}')
        ) from None
    return [
        ReadyTool(
            ToolSpec(tool_name(tool.name), tool.description, tool.input_schema),
            settings,
            partial(_bind, client, tool.name),
        )
        for tool in offered
    ]


def _client(server: str, folder: Path, log: TextIO) -> Client:
    if server.startswith(("http://", "https://")):
        return Client(server)
    # Backslashes part the folders of a Windows path.
    command, *arguments = shlex.split(server.replace("\\", "\\\\") if os.name == "nt" else server)
    parameters = StdioServerParameters(
        command=sys.executable if command == "python" else command,
        args=arguments,
        env=dotenv(folder) | dict(os.environ),
        cwd=folder,
    )
    return Client(stdio_client(parameters, errlog=log))


def _bind(client: Client, name: str, arguments: dict[str, Json]) -> ToolWork:
    async def work(context: object) -> Json:
        result = await client.call_tool(name, arguments)
        text = "\n".join(
            part.text if isinstance(part, TextContent) else f"[{part.type} content was left out]"
            for part in result.content
        )
        if result.is_error:
            raise ToolFailed(text)
        return text or result.structured_content

    return work


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"it did not answer within {START_SECONDS} seconds"
    return str(error) or type(error).__name__
