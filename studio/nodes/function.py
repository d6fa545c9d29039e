"""The `function` node: call the user's function with the state, and with `ctx` if it takes one."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_COROUTINE, Parameter, iscoroutinefunction
from types import FunctionType
from typing import Any

from studio.agents.registry import AgentRegistry
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.graph.kinds import FunctionNode
from studio.graph.model import Graph
from studio.graph.python.annotations import signature_of
from studio.graph.python.references import import_function
from studio.nodes.context import Context

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def takes_context(function: Callable[..., Any]) -> bool:
    """Whether the function has a second required parameter."""
    if type(function) is FunctionType and not function.__dict__:
        return function.__code__.co_argcount - len(function.__defaults__ or ()) > 1
    try:
        parameters = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        return False
    return sum(p.kind in _POSITIONAL and p.default is p.empty for p in parameters) > 1


class FunctionExecutor(Executor):
    def __init__(self, node: FunctionNode, graph: Graph, registry: AgentRegistry) -> None:
        assert node.call is not None
        function = import_function(node.call, graph.folder) if isinstance(node.call, str) else node.call
        self._function, self._registry, self._takes_context = function, registry, takes_context(function)
        if type(function) is FunctionType:  # told apart without `inspect`, which is slow
            self.is_async = bool(function.__code__.co_flags & CO_COROUTINE)
        else:
            self.is_async = iscoroutinefunction(function)

    def run(self, state: State, attempt: NodeAttempt) -> Any:
        if self._takes_context:
            return self._function(state, Context(attempt, self._registry))
        return self._function(state)
