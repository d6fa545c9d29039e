"""Checks of a graph's edges, and of where they let a run go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from studio.errors import Problem, did_you_mean
from studio.graph.checks.branches import check_branches
from studio.graph.fields import END, FINISH, RESERVED, START
from studio.graph.kinds import (
    DEFAULT_ROUTE,
    ApprovalNode,
    BrokenNode,
    DecisionNode,
    FinishNode,
    FunctionNode,
    LlmNode,
    LoopNode,
    MapNode,
    ParallelNode,
    WaitNode,
    WorkNode,
)
from studio.graph.model import Edge, Graph
from studio.graph.offered_routes import certain_routes, missing_field
from studio.graph.python.source import literal_jumps
from studio.graph.structure import Structure

# Suggestions compare a name with every other, so a big broken graph gets only its first few.
MOST_HINTS = 20


def check_flow(graph: Graph, structure: Structure) -> list[Problem]:
    problems: list[Problem] = []
    leaving: dict[str, list[Edge]] = defaultdict(list)
    for index, edge in enumerate(graph.edges):
        leaving[edge.source].append(edge)
        if problem := edge_problem(graph, edge, suggest=len(problems) < MOST_HINTS):
            problems.append(replace(problem, edge=index))
    if START not in leaving:
        problems.append(
            Problem("The graph has no start. Add an edge from START to its first node.", field="edges")
        )
    problems += _check_nodes(graph, structure, leaving)
    problems += _check_maps(graph, structure)
    jumps = list(literal_jumps(graph))
    for name, target in jumps:
        if target not in graph.nodes and target not in (END, FINISH):
            hint = did_you_mean(target, graph.nodes) if len(problems) < MOST_HINTS else ""
            message = f'Its function may jump to "{target}", which is not a node.{hint}'
            problems.append(Problem(message, "warning", name, "call"))
    problems += _check_cycles(graph, structure, leaving, {name for name, target in jumps if target == FINISH})
    return problems + check_branches(graph, structure, leaving)


def edge_problem(graph: Graph, edge: Edge, *, suggest: bool = True) -> Problem | None:
    """What is wrong with one edge in itself."""
    node = graph.nodes.get(edge.source)
    if node is not None and edge.target in graph.nodes:
        if edge.route is None and edge.kind == "plain" and type(node) is not FinishNode:
            return None
    else:
        if edge.target == START:
            return Problem(
                "No edge can lead to START. Lead it to the first node.", node=edge.source if node else None
            )
        if edge.source in (END, FINISH):
            return Problem(f"No edge can leave {edge.source}.")
        for end, other in ((edge.source, edge.target), (edge.target, edge.source)):
            if end not in graph.nodes and end not in RESERVED:
                hint = did_you_mean(end, [*graph.nodes, *RESERVED]) if suggest else ""
                hint = f' Did you mean "{end.upper()}"?' if end.upper() in RESERVED else hint
                message = f'The edge from "{edge.source}" to "{edge.target}" dangles: "{end}" is not a node.'
                return Problem(message + hint, node=other if other in graph.nodes else None)
    if node is None:
        plain = edge.route is None and edge.kind == "plain"
        return None if plain else Problem("An edge from START takes no route and no kind.")
    name = edge.source
    if isinstance(node, FinishNode):
        return Problem("A finish node completes the run, so no edge from it is followed.", "warning", name)
    if edge.route is not None and edge.kind != "plain":
        return Problem(f"An edge has a route or the kind {edge.kind}, not both.", node=name)
    if edge.kind == "jump" and not isinstance(node, FunctionNode | BrokenNode):
        return Problem("Only a function node can jump, by returning a Command.", "warning", name)
    routes = node.routes()
    if edge.route is None or routes is None or edge.route in routes:
        return None
    if edge.route == DEFAULT_ROUTE and isinstance(node, DecisionNode | ApprovalNode):
        return None
    hint = did_you_mean(edge.route, routes) or f" Its routes are {', '.join(routes)}."
    if isinstance(node, WorkNode):
        hint = " Give it a router, or take the route off the edge."
    elif isinstance(node, WaitNode):
        hint = " Take the route off the edge. For a signal that does not come, use an edge of kind timeout."
    return Problem(f'It cannot pick the route "{edge.route}".{hint}', node=name)


def _check_nodes(graph: Graph, structure: Structure, leaving: dict[str, list[Edge]]) -> Iterator[Problem]:
    for name, node in graph.nodes.items():
        if name in RESERVED or not name:
            yield Problem("A node's name is any text but START, END and FINISH. Rename it.", node=name)
        elif name not in structure.reachable and START in leaving:
            yield Problem("No path from START leads here.", "warning", name)
        if node.kind == "function":
            continue
        edges = leaving.get(name, ())
        if isinstance(node, LlmNode):
            yield from _check_choices(name, certain_routes(graph, node), edges)
            if missing := missing_field(graph, node):
                message = f'Its router reads "{missing}", which is not a field of its schema.'
                yield Problem(message, "warning", name, "router")
        elif isinstance(node, ApprovalNode):
            taken = {edge.route or node.choices[0] for edge in edges if edge.kind == "plain"}
            for choice in node.choices[1:] if DEFAULT_ROUTE not in taken else ():
                if choice not in taken:
                    message = f'The choice "{choice}" has no edge, so choosing it stops the run.'
                    yield Problem(message, "warning", name, "choices")
        elif isinstance(node, WaitNode):
            if node.timeout is None and any(edge.kind == "timeout" for edge in edges):
                message = 'It has no "signal" with a "timeout", so its timeout edge is never followed.'
                yield Problem(message, "warning", name, "timeout")
        elif isinstance(node, LoopNode | MapNode | ParallelNode) and not any(edge.route for edge in edges):
            yield Problem(f'It has no edge with the route "{node.routes()[0]}".', "warning", name)


def _check_choices(name: str, choices: tuple[str, ...], edges: Sequence[Edge]) -> Iterator[Problem]:
    """For a router that reads a choice in its node's reply."""
    routes = dict.fromkeys(edge.route for edge in edges if edge.route is not None)
    for choice in choices if DEFAULT_ROUTE not in routes else ():
        if choice not in routes:
            message = f'The choice "{choice}" has no edge, so a reply that picks it fails the run.'
            yield Problem(message, "warning", name, "router")
    for route in routes if choices else ():
        if route not in (*choices, DEFAULT_ROUTE):
            message = f'The route "{route}" is not a choice in its schema, so that edge is never followed.'
            yield Problem(message + did_you_mean(route, choices), "warning", name, "router")


def _check_maps(graph: Graph, structure: Structure) -> Iterator[Problem]:
    nearest_map: dict[str, str] = {}
    maps = [name for name in structure.inside if isinstance(graph.nodes[name], MapNode)]
    for name in sorted(maps, key=lambda name: -len(structure.inside[name])):
        nearest_map.update(dict.fromkeys(structure.inside[name], name))
    for index, edge in enumerate(graph.edges if maps else ()):
        owner, target = nearest_map.get(edge.source), graph.nodes.get(edge.target)
        if owner is None or target is None or isinstance(target, FinishNode):
            continue
        if edge.target != owner and edge.target not in structure.inside[owner]:
            message = (
                f'The edge to "{edge.target}" leaves the body of the map "{owner}". End the body here, '
                f'and go on by a plain edge from "{owner}".'
            )
            yield Problem(message, node=edge.source, edge=index)


def _check_cycles(
    graph: Graph, structure: Structure, leaving: dict[str, list[Edge]], finishing: set[str]
) -> Iterator[Problem]:
    def can_leave(name: str, cycle: frozenset[str]) -> bool:
        node, edges = graph.nodes[name], leaving.get(name, [])
        if (
            any(edge.target not in cycle for edge in edges)
            or name in finishing
            or isinstance(node, BrokenNode | FinishNode)
        ):
            return True
        routes = {edge.route for edge in edges if edge.kind == "plain"}
        if isinstance(node, LoopNode | MapNode):
            return None not in routes
        if isinstance(node, ApprovalNode):
            routes = {route or node.choices[0] for route in routes}
        choosing = isinstance(node, DecisionNode | ApprovalNode) and not {None, DEFAULT_ROUTE} & routes
        return choosing and not routes.issuperset(node.routes() or ())

    for head, cycle in structure.cycles if graph.termination is None else ():
        if head in structure.reachable and not any(can_leave(name, cycle) for name in cycle):
            message = f"Its cycle has no way out, so the run will stop after {graph.max_iterations} rounds."
            yield Problem(message, "warning", head)
