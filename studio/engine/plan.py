"""A graph made ready to run: its functions imported, its expressions compiled, its edges sorted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import CoroutineType
from typing import Any, TypeAlias

from studio.engine.background import wait_for
from studio.engine.channels import Channels
from studio.engine.inline_files import conversations_of
from studio.engine.node_api import NodeAttempt
from studio.engine.records import Move
from studio.engine.typed.planning import types_of, types_within
from studio.engine.typed.state import Types
from studio.engine.values import State
from studio.graph.expressions.compiler import compile_expression
from studio.graph.fields import Call, Role, roles_of
from studio.graph.kinds import Node, Retry, SubgraphNode
from studio.graph.model import Edge, Graph
from studio.graph.python.references import import_function
from studio.graph.structure import Structure

Evaluate: TypeAlias = Callable[[Mapping[str, Any]], Any]


class Executor(ABC):
    """What one work node does. Planning makes it from the node, its graph and the graph's agents."""

    is_async = False
    is_instant = False  # it runs no user code, so it can never block

    @abstractmethod
    def run(self, state: State, attempt: NodeAttempt) -> Any:
        """Return an update, a `Command` or `None`, or an awaitable of one."""


def evaluator(expression: object, folder: Path, types: Types | None = None) -> Evaluate:
    """With `types`, a function gets the state typed. An expression always reads what is stored."""
    if isinstance(expression, str):
        return compile_expression(expression)
    function = import_function(expression.call, folder) if isinstance(expression, Call) else expression
    if not callable(function):
        return lambda state: expression

    def evaluate(state: Mapping[str, Any]) -> Any:
        value = function(state)
        return wait_for(value) if type(value) is CoroutineType else value

    return evaluate if types is None else partial(types.call, evaluate)


class CompiledNode:
    """One node of a plan."""

    # Most nodes keep these defaults, which they share, so that a large graph makes few objects.
    executor: Executor | None = None
    child: Plan | None = None
    before = after = False  # the graph has an interrupt there
    expressions: Mapping[str, Evaluate] = {}
    known_moves: Mapping[object, tuple[Move, ...]] = {}
    has_routed = False
    types: Types | None = None

    def __init__(self, name: str, spec: Node, plan: Plan) -> None:
        self.name, self.spec, self.plan = name, spec, plan
        self.edges = plan.structure.edges_from[name]
        self.returns = name in plan.structure.returning
        settings = vars(spec)
        self.retry: Retry | None = settings.get("retry")
        self.timeout: float | None = settings["timeout"] if "retry" in settings else None  # not an approval's
        given = {key: settings[key] for key in _expression_fields(type(spec)) if settings[key] is not None}
        if type(spec) is SubgraphNode:
            given |= {f"inputs.{channel}": value for channel, value in spec.inputs.items()}
        if plan.types is not None:
            self.types = types_within(plan.structure.owner.get(name), plan.graph, plan.structure, plan.types)
        if given:
            self.expressions = {key: evaluator(it, plan.folder, self.types) for key, it in given.items()}

    def handlers(self, timed_out: bool) -> list[Edge]:
        late = [edge for edge in self.edges if edge.kind == "timeout"] if timed_out else []
        return late or [edge for edge in self.edges if edge.kind == "error"]


@cache
def _expression_fields(kind: type[Node]) -> list[str]:
    return [field for field, _, role in roles_of(kind) if role is Role.EXPRESSION]


class Plan:
    """A graph's compiled nodes. `plan_of` gives each work node its `executor` or, for a subgraph, `child`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.folder = graph.folder
        self.structure = Structure(graph)
        self.channels = Channels(graph.state, self.folder)
        self.conversations = conversations_of(graph)
        self.types = types_of(graph)
        self.nodes = {name: CompiledNode(name, node, self) for name, node in graph.nodes.items()}
        for name in graph.interrupt_before:
            self.nodes[name].before = True
        for name in graph.interrupt_after:
            self.nodes[name].after = True
