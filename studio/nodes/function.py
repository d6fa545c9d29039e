"""What each kind of work node does. A new kind adds its builder to `BUILDERS`."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_COROUTINE, Parameter, iscoroutinefunction
from types import FunctionType
from typing import Any

from studio.agents.registry import AgentRegistry
from studio.engine.plan import Work, evaluator
from studio.graph.fields import Call
from studio.graph.kinds import FunctionNode, SetNode
from studio.graph.model import Graph
from studio.graph.python.annotations import signature_of
from studio.graph.python.references import import_function
from studio.nodes import http, llm
from studio.nodes.context import Context

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def takes_context(function: Callable[..., Any]) -> bool:
    """Whether it has a second required parameter."""
    if type(function) is FunctionType and not function.__dict__:
        return function.__code__.co_argcount - len(function.__defaults__ or ()) > 1
    try:
        parameters = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        return False
    return sum(p.kind in _POSITIONAL and p.default is p.empty for p in parameters) > 1


def _function(node: FunctionNode, graph: Graph, registry: AgentRegistry) -> Work:
    assert node.call is not None
    function = import_function(node.call, graph.folder) if isinstance(node.call, str) else node.call
    is_plain = type(function) is FunctionType  # told apart without `inspect`, which is slow
    is_async = bool(function.__code__.co_flags & CO_COROUTINE) if is_plain else iscoroutinefunction(function)
    if takes_context(function):
        return Work(lambda state, attempt: function(state, Context(attempt, registry)), is_async)
    return Work(lambda state, attempt: function(state), is_async)


def _set(node: SetNode, graph: Graph, registry: AgentRegistry) -> Work:
    values = {channel: evaluator(expression, graph.folder) for channel, expression in node.values.items()}
    calls_python = any(isinstance(value, Call) or callable(value) for value in node.values.values())
    return Work(
        lambda state, attempt: {channel: value(state) for channel, value in values.items()},
        is_instant=not calls_python,
    )


BUILDERS: dict[str, Callable[[Any, Graph, AgentRegistry], Work]] = {
    "function": _function,
    "set": _set,
    "llm": lambda node, graph, registry: Work(llm.build(node, graph, registry), is_async=True),
    "http": lambda node, graph, registry: Work(http.build(node, graph, registry), is_async=True),
}
