"""Making a bundle ready to run. This imports the user's code."""

from __future__ import annotations

from dataclasses import replace

from studio.agents.registry import AgentRegistry
from studio.engine.plan import Plan
from studio.errors import GraphError
from studio.graph.model import Graph
from studio.nodes.context import Context
from studio.nodes.function import BUILDERS
from studio.runtime.bundle import Bundle


def plan_of(bundle: Bundle) -> Plan:
    plans = [_plan(graph) for graph in bundle.graphs]
    for plan, children in zip(plans, bundle.children, strict=True):
        for name, place in children.items():
            plan.nodes[name].child = plans[place]
    return plans[0]


def _plan(graph: Graph) -> Plan:
    plan = Plan(graph)
    registry: AgentRegistry = AgentRegistry(
        graph.agents, plan.folder, lambda attempt, key: Context(attempt, registry, key)
    )
    for name, compiled in plan.nodes.items():
        if build := BUILDERS.get(compiled.spec.kind):
            try:
                compiled.work = build(compiled.spec, graph, registry)
            except GraphError as error:
                raise GraphError([replace(problem, node=name) for problem in error.problems]) from error
    return plan
