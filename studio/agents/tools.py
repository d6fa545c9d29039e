"""An agent's tools, ready to be called: Python functions, and whatever its MCP servers offer."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, ValidationError

from studio.agents.exchange import ToolSpec, as_text
from studio.agents.loading import aload
from studio.agents.places import room_for_mcp_servers
from studio.agents.schemas import describe
from studio.agents.tool_calls import BadCall, ReadyTool, ToolWork, tool_name
from studio.engine.background import call_off_loop
from studio.errors import AgentError
from studio.graph.agent import Agent, Tool
from studio.graph.fields import Json
from studio.graph.python.annotations import signature_of, type_of
from studio.graph.python.references import import_function

CONTEXT = "ctx"


class Toolbox:
    def __init__(self, agent: Agent, folder: Path) -> None:
        self._tools = [tool if isinstance(tool, Tool) else Tool(call=tool) for tool in agent.tools]
        if any((tool.call is None) == (tool.mcp is None) for tool in self._tools):
            raise AgentError("A tool needs either `call` or `mcp`.")
        self._folder = folder
        self._functions: list[ReadyTool] | None = None

    async def open(self, stack: AsyncExitStack) -> dict[str, ReadyTool]:
        """The tools by name. MCP servers stay connected until `stack` closes."""
        if not self._tools:
            return {}
        if self._functions is None:
            await aload(import_module, "pydantic_ai")
            self._functions = await call_off_loop(self._load_functions)
        ready = list(self._functions or ())
        if any(tool.mcp for tool in self._tools):
            await aload(import_module, "studio.agents.mcp_servers")
            await stack.enter_async_context(room_for_mcp_servers())
        for tool in self._tools:
            if tool.mcp is not None:
                from studio.agents.mcp_servers import connect

                ready += await connect(tool, self._folder, stack)
        for name, count in Counter(tool.spec.name for tool in ready).items():
            if count > 1:
                raise AgentError(f'{count} tools are named "{name}". A model tells tools apart by name.')
        return {tool.spec.name: tool for tool in ready}

    def _load_functions(self) -> list[ReadyTool]:
        return [
            _function_tool(
                import_function(tool.call, self._folder) if isinstance(tool.call, str) else tool.call,
                tool,
            )
            for tool in self._tools
            if tool.call is not None
        ]


def _function_tool(function: Callable[..., Any], settings: Tool) -> ReadyTool:
    from pydantic_ai import exceptions, tools

    original = function.func if isinstance(function, partial) else function
    name = tool_name(getattr(original, "__name__", type(original).__name__))
    takes_context = CONTEXT in signature_of(function).parameters
    try:
        schema = tools.Tool(
            _stub_for_model(function, original, name), name=name, takes_ctx=False
        ).function_schema
    except (PydanticUserError, exceptions.UserError, NameError) as error:
        reason = str(error).splitlines()[0]
        raise AgentError(
            f'The parameters of the tool "{name}" cannot be described as JSON: {reason}'
        ) from None

    def bind(arguments: dict[str, Json]) -> ToolWork:
        try:
            values = schema.validator.validate_json(as_text(arguments))
        except ValidationError as error:
            raise BadCall(f"The arguments do not fit ({describe(error)}).") from None
        return lambda context: call_off_loop(
            function, **values, **({CONTEXT: context()} if takes_context else {})
        )

    return ReadyTool(ToolSpec(name, schema.description, schema.json_schema), settings, bind)


def _stub_for_model(
    function: Callable[..., Any], original: Callable[..., Any], name: str
) -> Callable[..., Any]:
    """The function as the model sees it: without `ctx`, and without what a `partial` has fixed."""
    hidden = {CONTEXT, *(function.keywords if isinstance(function, partial) else ())}
    parameters = signature_of(function).parameters.values()
    shown = [_typed(part, function, name) for part in parameters if part.name not in hidden]

    def stub() -> None: ...

    stub.__doc__ = original.__doc__
    stub.__module__ = original.__module__
    stub.__annotations__ = {part.name: part.annotation for part in shown if part.annotation is not part.empty}
    vars(stub).update(__signature__=inspect.Signature(shown))
    return stub


def _typed(parameter: inspect.Parameter, function: Callable[..., Any], name: str) -> inspect.Parameter:
    try:
        return parameter.replace(annotation=type_of(parameter.annotation, function))
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise AgentError(
            f'The type of the parameter "{parameter.name}" of the tool "{name}" cannot be read: {error}. '
            "The model has to be told it, so import it at the top of the module, outside `if TYPE_CHECKING:`."
        ) from None
