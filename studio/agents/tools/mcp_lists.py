"""An MCP server's list of tools, which is recorded so that an offline run needs no server.

Any other run asks the server, since the list costs nothing and may have changed.
"""

from __future__ import annotations

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from studio.agents.exchange import ToolSpec
from studio.agents.loading import aload
from studio.agents.recordings.lookup import is_offline, looked_up
from studio.agents.recordings.recording import ListedTool
from studio.agents.tools.identities import of_server, server_call
from studio.agents.tools.names import tool_name
from studio.agents.tools.ready import ReadyTool
from studio.engine.node_api import NodeAttempt
from studio.graph.agent import Tool
from studio.secrets import redact_json

RECORD = "MCP tools"


async def tools_of(
    settings: Tool, folder: Path, stack: AsyncExitStack, attempt: NodeAttempt
) -> list[ReadyTool]:
    recorded, server = attempt.call("once", RECORD), of_server(settings, folder)
    if is_offline(attempt):
        if not recorded.done:
            async with looked_up(attempt, lambda: server) as lookup:
                await lookup.reuse(recorded, None)
        tools = [_absent(each, settings) for each in recorded.result]
    else:
        await aload(import_module, "studio.agents.tools.mcp_servers")
        from studio.agents.tools.mcp_servers import connect

        tools = await connect(settings, folder, stack, attempt)
        if attempt.is_stored and not recorded.done:
            listed = [
                ListedTool(name=it.name, description=it.spec.description, parameters=it.spec.parameters)
                for it in tools
            ]
            async with looked_up(attempt, lambda: server) as lookup:
                await lookup.finish(recorded, redact_json(listed), None)
    return [replace(tool, describe=partial(server_call, server)) for tool in tools]


def _absent(listed: ListedTool, settings: Tool) -> ReadyTool:
    spec = ToolSpec(tool_name(listed["name"]), listed["description"], listed["parameters"])
    return ReadyTool(spec, settings, lambda arguments: _never_called, own_name=listed["name"])


def _never_called(context: object) -> NoReturn:
    raise AssertionError("An offline run makes no call.")
