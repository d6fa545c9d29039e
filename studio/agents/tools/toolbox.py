"""An agent's tools, ready to be called: Python functions, and whatever its MCP servers offer."""

from __future__ import annotations

from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from studio.agents.loading import aload
from studio.agents.network.places import room_for_mcp_servers
from studio.agents.tools.functions import function_tool
from studio.agents.tools.identities import of_function
from studio.agents.tools.mcp_lists import tools_of
from studio.agents.tools.names import by_name
from studio.agents.tools.ready import ReadyTool
from studio.engine.background import call_off_loop
from studio.engine.node_api import NodeAttempt
from studio.errors import AgentError
from studio.graph.agent import Agent, Tool
from studio.graph.python.references import import_function


class Toolbox:
    def __init__(self, agent: Agent, folder: Path) -> None:
        self._tools = [tool if isinstance(tool, Tool) else Tool(call=tool) for tool in agent.tools]
        if any((tool.call is None) == (tool.mcp is None) for tool in self._tools):
            raise AgentError("A tool needs either `call` or `mcp`.")
        self._folder = folder
        self._functions: list[ReadyTool] | None = None

    async def open(self, stack: AsyncExitStack, attempt: NodeAttempt) -> dict[str, ReadyTool]:
        """The tools by name. MCP servers stay connected until `stack` closes."""
        if not self._tools:
            return {}
        if self._functions is None:
            await aload(import_module, "pydantic_ai")
            self._functions = await call_off_loop(self._load_functions)
        ready = list(self._functions or ())
        if any(tool.mcp for tool in self._tools):
            await stack.enter_async_context(room_for_mcp_servers())
        for tool in self._tools:
            if tool.mcp is not None:
                ready += await tools_of(tool, self._folder, stack, attempt)
        return by_name(ready)

    def _load_functions(self) -> list[ReadyTool]:
        ready = []
        for tool in self._tools:
            if (call := tool.call) is not None:
                function = import_function(call, self._folder) if isinstance(call, str) else call
                ready.append(
                    replace(function_tool(function, tool), describe=of_function(function, tool, self._folder))
                )
        return ready
