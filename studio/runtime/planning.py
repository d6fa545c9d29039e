"""Making a bundle ready to run. This imports the user's code."""

from __future__ import annotations

from dataclasses import replace

from studio.agents.registry import Roster
from studio.engine.bulk import in_bulk
from studio.engine.plan import Plan
from studio.errors import GraphError
from studio.graph.model import Graph
from studio.nodes.context import Context
from studio.nodes.executors import BUILDERS
from studio.runtime.bundle import Bundle


def plan_of(bundle: Bundle) -> Plan:
    with in_bulk(len(bundle.graphs[0].nodes)):
        plans = [_plan(graph) for graph in bundle.graphs]
    for plan, children in zip(plans, bundle.children, strict=True):
        for name, place in children.items():
            plan.stations[name].child = plans[place]
    return plans[0]


def _plan(graph: Graph) -> Plan:
    plan = Plan(graph)
    roster: Roster = Roster(graph.agents, plan.folder, lambda visit, key: Context(visit, roster, key))
    for name, station in plan.stations.items():
        if build := BUILDERS.get(station.spec.kind):
            try:
                station.work = build(station.spec, graph, roster)
            except GraphError as error:
                raise GraphError([replace(problem, node=name) for problem in error.problems]) from error
    return plan
