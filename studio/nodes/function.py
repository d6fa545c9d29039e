"""The `function` node: call the user's function with the state, and with `ctx` if it takes one."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from inspect import CO_COROUTINE, Parameter, iscoroutinefunction
from types import FunctionType
from typing import Any, NoReturn

from studio.agents.registry import AgentRegistry
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.porting import PARAMETERS, advice, parameters_of, refuse_parameters
from studio.engine.typed.state import for_python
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


@cache
def _mistaken_for(parameter: str) -> type[Context]:
    """A `ctx` for a parameter with a name from LangGraph. It says so when it is used as that one would be."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(advice([parameter]))

    def lacking(_: object, name: str) -> NoReturn:
        raise AttributeError(f'ctx has no "{name}". {advice([parameter])}')

    methods = {"__getattr__": lacking, "__getitem__": refuse, "__call__": refuse}
    return type("Context", (Context,), methods)


class FunctionExecutor(Executor):
    def __init__(self, node: FunctionNode, graph: Graph, registry: AgentRegistry) -> None:
        assert node.call is not None
        function = import_function(node.call, graph.folder) if isinstance(node.call, str) else node.call
        self._function, self._registry, self._takes_context = function, registry, takes_context(function)
        if graph.typed is not None:
            self._function = lambda state, *ctx: function(for_python(state), *ctx)
        self._context = Context
        refuse_parameters(function)
        if self._takes_context and (second := parameters_of(function)[0][1:2]) and second[0] in PARAMETERS:
            self._context = _mistaken_for(second[0])
        if type(function) is FunctionType:  # told apart without `inspect`, which is slow
            self.is_async = bool(function.__code__.co_flags & CO_COROUTINE)
        else:
            self.is_async = iscoroutinefunction(function)

    def run(self, state: State, attempt: NodeAttempt) -> Any:
        if self._takes_context:
            return self._function(state, self._context(attempt, self._registry))
        return self._function(state)
