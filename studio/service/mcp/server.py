"""The tools behind the official library's server, over HTTP or the standard streams."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from studio.errors import StudioError, install_advice
from studio.service.mcp.tools import Tools, UnknownTool
from studio.service.rights import ADMIN, Caller
from studio.service.studio import Studio

try:
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
except ImportError:
    raise StudioError(f"Serving graphs as MCP tools needs an extra. {install_advice('mcp')}") from None

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_VERSION = version("graph-studio")


def server_for(studio: Studio, caller: Caller) -> Server[Any]:
    tools = Tools(studio, caller)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(await tools.listed())

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return types.CallToolResult.model_validate(await tools.call(call.name, call.arguments or {}))
        except UnknownTool as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    return Server("graph-studio", version=_VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


def over_http(studio: Studio, caller: Caller, most_bytes: int) -> ASGIApp:
    """For one request. Nothing is kept for the next, which may go to another server."""
    sessions = StreamableHTTPSessionManager(
        server_for(studio, caller), stateless=True, json_response=True, max_request_body_size=most_bytes
    )

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with sessions.run():
                await sessions.handle_request(scope, receive, send)
        except ExceptionGroup as group:  # which would hide a body that is too large from whoever limits it
            if len(group.exceptions) > 1:
                raise
            raise group.exceptions[0] from None

    return serve


async def over_stdio(open_studio: Callable[[], Studio]) -> None:
    """Until the client closes stdin. Then the running nodes finish, and their threads are left queued."""
    # The library points stdout at stderr. Workers start after that, so nothing that they print is sent.
    async with stdio_server() as (reading, writing):
        studio = open_studio()
        async with studio.at_work():
            server = server_for(studio, ADMIN)
            await server.run(reading, writing, server.create_initialization_options())
            await studio.drain()
