"""Checks of an agent's own settings: its models, its instructions and its tools."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from inspect import Parameter

from studio.errors import ExpressionError, Problem, StudioError, did_you_mean
from studio.graph.agent import SCRIPTED, Agent, Fallback, Tool, ToolApproval
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.templates import template_names
from studio.graph.kinds import caption
from studio.graph.mentions import channels_of_approval
from studio.graph.model import Graph
from studio.graph.python.annotations import signature_of
from studio.graph.python.source import find_definition

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_PLAIN_TYPES = frozenset({"", Parameter.empty.__name__, "str", "int", "float", "bool", "Decimal"})
_PLACEHOLDER = re.compile(r"\{\{\s*[^\W\d][^{}\n]{0,60}\}\}")


def agent_problems(name: str, agent: Agent, graph: Graph, items: Collection[str]) -> list[Problem]:
    """`items` are the names that maps give their bodies, which a tool's approval may read too."""
    who, field = f'the agent "{name}"', f"agents.{name}"
    errors = [*_model_errors(agent, who)]
    for other in agent.fallback:
        errors += _model_errors(
            Fallback(model=other) if isinstance(other, str) else other, f"a fallback of {who}"
        )
    if any(not text.strip() for text in agent.replies_to):
        errors.append(f'"replies_to" of {who} has a blank text. A reply to anything belongs in "replies".')
    problems = [Problem(message, field=field) for message in errors]
    for tool in agent.tools:
        if isinstance(tool, Tool):
            problems += [replace(found, field=field) for found in _tool_problems(tool, who, graph, items)]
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


def _tool_problems(tool: Tool, who: str, graph: Graph, items: Collection[str]) -> Iterator[Problem]:
    if (tool.call is None) == (tool.mcp is None):
        yield Problem(f'Each tool of {who} needs either "call" or "mcp".')
        return
    where = f'The tool "{caption(tool.mcp or tool.call)}" of {who}:'
    yield from (Problem(f"{where} {error}") for error in _header_errors(tool))
    if not isinstance(approval := tool.approval, ToolApproval):
        return
    for name in channels_of_approval(approval):
        if graph.state and name not in graph.state and name not in items:
            yield Problem(f'{where} "{name}" is not a channel.{did_you_mean(name, graph.state)}')
    try:
        read = compile_expression(approval.when).names - {"state"} if approval.when is not None else ()
    except ExpressionError as error:
        yield Problem(f"{where} {error}")
        return
    parameters = _parameters(tool, graph)
    for name in dict.fromkeys([*approval.edit, *sorted(read)]):
        if parameters is not None and name not in parameters:  # only a warning, since it may be an alias
            hint = did_you_mean(name, parameters) or f" It has: {', '.join(parameters) or 'none'}."
            yield Problem(f'{where} "{name}" in its approval is not one of its arguments.{hint}', "warning")


def _header_errors(tool: Tool) -> Iterator[str]:
    if tool.headers and not (tool.mcp or "").startswith(("http://", "https://")):
        yield '"headers" are only for an MCP server that is given as an address.'
    for text in tool.headers.values():
        try:
            if others := template_names(text) - {"env"}:
                yield f'Its headers can read only "env", as in {{{{ env.TOKEN }}}}, and not "{min(others)}".'
        except ExpressionError as error:
            yield str(error)


def _parameters(tool: Tool, graph: Graph) -> list[str] | None:
    """The names of the tool's arguments, if they can be known without running any code."""
    types = _types_by_parameter(tool, graph)
    if types is None:
        return None
    types.pop("ctx", None)
    # For a lone parameter that is a class, the model is offered that class's fields.
    return None if len(types) == 1 and not _PLAIN_TYPES.issuperset(types.values()) else list(types)


def _types_by_parameter(tool: Tool, graph: Graph) -> dict[str, str] | None:
    with suppress(StudioError, TypeError, ValueError):
        if callable(tool.call):
            found = signature_of(tool.call).parameters.values()
            if all(each.kind is not each.VAR_KEYWORD for each in found):
                return {
                    each.name: getattr(each.annotation, "__name__", str(each.annotation)) for each in found
                }
        elif tool.call:
            node = find_definition(tool.call, graph.folder, graph.fence)
            if isinstance(node, _Def) and not node.decorator_list and not (args := node.args).kwarg:
                listed = filter(None, (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs))
                return {each.arg: ast.unparse(each.annotation) if each.annotation else "" for each in listed}
    return None
