"""Checks of an agent's own settings: its models, its instructions and its tools."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from studio.errors import ExpressionError, Problem, StudioError, did_you_mean
from studio.graph.agent import SCRIPTED, Agent, Fallback, Tool, ToolApproval
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.templates import template_names
from studio.graph.mentions import channels_of_approval
from studio.graph.model import Graph
from studio.graph.python.annotations import signature_of
from studio.graph.python.source import find_definition

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_PLACEHOLDER = re.compile(r"\{\{\s*[^\W\d][^{}\n]{0,60}\}\}")


def agent_problems(name: str, agent: Agent, graph: Graph, items: Collection[str]) -> list[Problem]:
    """`items` are the names that maps give their bodies, which a tool's approval may read too."""
    who, field = f'the agent "{name}"', f"agents.{name}"
    errors = [*_model_errors(agent, who)]
    for other in agent.fallback:
        errors += _model_errors(
            Fallback(model=other) if isinstance(other, str) else other, f"a fallback of {who}"
        )
    for tool in agent.tools:
        if isinstance(tool, Tool):
            errors += _tool_errors(tool, who, graph, items)
    problems = [Problem(message, field=field) for message in errors]
    if found := _PLACEHOLDER.search(agent.instructions or ""):
        message = (
            f"The instructions of {who} are not a template, so {found[0]} is sent as it stands. "
            'Put it in the node\'s "context".'
        )
        problems.append(Problem(message, "warning", field=field))
    return problems


def _model_errors(settings: Agent | Fallback, who: str) -> Iterator[str]:
    model = settings.model
    if not model:
        yield f'{who[0].upper()}{who[1:]} has no model. Give one as PROVIDER:NAME, or "scripted".'
    elif isinstance(model, str) and model != SCRIPTED and ":" not in model:
        example = model.replace("/", ":", 1) if "/" in model else f"openai:{model}"
        yield f'The model of {who} needs a provider, as in "{example}".'
    if settings.api_key_env and not settings.api_key_env.isidentifier():  # It may be a key: never repeat it.
        advice = "Put the key itself in the project's .env."
        yield f'"api_key_env" of {who} takes the name of a variable. {advice}'


def _tool_errors(tool: Tool, who: str, graph: Graph, items: Collection[str]) -> Iterator[str]:
    if (tool.call is None) == (tool.mcp is None):
        yield f'Each tool of {who} needs either "call" or "mcp".'
        return
    label = tool.mcp or (
        tool.call if isinstance(tool.call, str) else getattr(tool.call, "__name__", "function")
    )
    errors = [*_header_errors(tool)]
    if isinstance(tool.approval, ToolApproval):
        errors += _argument_errors(tool.approval, _parameters(tool, graph))
        errors += [
            f'"{name}" is not a channel.{did_you_mean(name, graph.state)}'
            for name in channels_of_approval(tool.approval)
            if graph.state and name not in graph.state and name not in items
        ]
    yield from (f'The tool "{label}" of {who}: {error}' for error in errors)


def _header_errors(tool: Tool) -> Iterator[str]:
    if tool.headers and not (tool.mcp or "").startswith(("http://", "https://")):
        yield '"headers" are only for an MCP server that is given as an address.'
    for text in tool.headers.values():
        try:
            if others := template_names(text) - {"env"}:
                yield f'Its headers can read only "env", as in {{{{ env.TOKEN }}}}, and not "{min(others)}".'
        except ExpressionError as error:
            yield str(error)


def _argument_errors(approval: ToolApproval, parameters: list[str] | None) -> Iterator[str]:
    names = list(approval.edit)
    if approval.when is not None:
        try:
            names += sorted(compile_expression(approval.when).names - {"state"})
        except ExpressionError as error:
            yield str(error)
    for name in dict.fromkeys(names):
        if parameters is not None and name not in parameters:
            hint = did_you_mean(name, parameters) or f" It has: {', '.join(parameters) or 'none'}."
            yield f'"{name}" in its approval is not one of its arguments.{hint}'


def _parameters(tool: Tool, graph: Graph) -> list[str] | None:
    """The names of the tool's arguments, if they can be known without running any code."""
    with suppress(StudioError, TypeError, ValueError):
        if callable(tool.call):
            found = signature_of(tool.call).parameters.values()
            if all(each.kind is not each.VAR_KEYWORD for each in found):
                return [each.name for each in found if each.name != "ctx"]
        elif tool.call:
            node = find_definition(tool.call, graph.folder, graph.fence)
            if isinstance(node, _Def) and not node.decorator_list and not (args := node.args).kwarg:
                listed = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs)
                return [each.arg for each in listed if each and each.arg != "ctx"]
    return None
