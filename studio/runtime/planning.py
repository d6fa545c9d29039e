"""Making a bundle ready to run. This imports the user's code."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pkgutil import resolve_name

from studio.agents.registry import AgentRegistry
from studio.engine.plan import Executor, Plan
from studio.errors import GraphError
from studio.graph.kinds import SubgraphNode, WorkNode
from studio.graph.model import Graph
from studio.nodes.context import Context
from studio.nodes.llm import LlmExecutor
from studio.nodes.typed import TypedExecutor
from studio.runtime.bundle import Bundle
from studio.runtime.speakers import with_several_agents

_imported = cache(resolve_name)


def plan_of(bundle: Bundle) -> Plan:
    bundle = bundle.with_classes()
    signed = with_several_agents(bundle)
    plans = [
        _plan(graph, {channel for at, channel in signed if at == place})
        for place, graph in enumerate(bundle.graphs)
    ]
    for plan, children in zip(plans, bundle.children, strict=True):
        for name, place in children.items():
            plan.nodes[name].child = plans[place]
    return plans[0]


def _plan(graph: Graph, signed: set[str]) -> Plan:
    """`signed` are the conversations in which the agents of other graphs speak too."""
    plan = Plan(graph)
    registry: AgentRegistry = AgentRegistry(
        graph.agents, plan.folder, lambda attempt, key: Context(attempt, registry, key)
    )
    for name, compiled in plan.nodes.items():
        node = compiled.spec
        if isinstance(node, WorkNode) and type(node) is not SubgraphNode:  # the engine runs a subgraph itself
            try:
                executor = _executor_of(node, graph, registry)
                if isinstance(executor, LlmExecutor) and getattr(node, "messages", None) in signed:
                    executor.shares_conversation = True
                compiled.executor = TypedExecutor(executor, compiled.types) if compiled.types else executor
            except GraphError as error:
                raise GraphError([replace(problem, node=name) for problem in error.problems]) from error
    return plan


def _executor_of(node: WorkNode, graph: Graph, registry: AgentRegistry) -> Executor:
    """Make a work node's executor. Whatever should surround the work of every node is wrapped on here."""
    if node.executor is None:
        raise GraphError(f'The kind "{node.kind}" cannot run. Name its `executor` in {type(node).__name__}.')
    executor: Executor = _imported(node.executor)(node, graph, registry)
    return executor
