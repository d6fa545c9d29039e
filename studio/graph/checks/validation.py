"""Finds all that is wrong with a graph, without running or importing any of its code."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from studio.errors import GraphError, Problem
from studio.graph.checks.flow import check_flow
from studio.graph.checks.notify import notify_problems
from studio.graph.checks.settings import SettingsCheck
from studio.graph.checks.triggers import trigger_problems
from studio.graph.files.from_data import shown_path
from studio.graph.files.graph_file import subgraph_of
from studio.graph.kinds import SubgraphNode
from studio.graph.limits import MAX_SUBGRAPH_DEPTH
from studio.graph.model import Graph
from studio.graph.python.source import with_found_jumps
from studio.graph.structure import Structure

_WITHIN = "In its subgraph: "


def validate(graph: Graph, *, agents: Iterable[str] = ()) -> list[Problem]:
    """Every problem, errors first. `agents` names those that are supplied besides the graph's own."""
    problems = _Validation(frozenset(agents)).of(graph, graph.file and graph.file.resolve())
    problems += trigger_problems(graph)  # those of its subgraphs play no part in it
    return sorted(problems, key=lambda problem: (problem.severity != "error", problem.line or 0))


class _Validation:
    """Checks each graph once, however many subgraph nodes use it."""

    def __init__(self, agents: frozenset[str]) -> None:
        self.agents = agents
        self.open: set[object] = set()
        self.done: dict[object, list[Problem]] = {}

    def of(self, declared: Graph, identity: object) -> list[Problem]:
        graph = with_found_jumps(declared)
        structure = Structure(graph)
        settings = SettingsCheck(graph, structure, self.agents)
        problems = check_flow(graph, structure) + settings.run()
        problems += notify_problems(graph)
        self.open.add(identity)
        for name, node in graph.nodes.items():
            if type(node) is SubgraphNode and node.graph:
                problems += self.subgraph(graph, name, node, settings)
        self.open.discard(identity)
        return [_with_location(problem, declared) for problem in dict.fromkeys(problems)]

    def subgraph(self, graph: Graph, name: str, node: SubgraphNode, settings: SettingsCheck) -> list[Problem]:
        try:
            child = subgraph_of(graph, node)
        except GraphError as error:
            messages = [f"{_WITHIN}{found}" if found.file else found.message for found in error.problems]
            return [Problem(message, node=name, field="graph") for message in messages]
        identity = id(node.graph) if isinstance(node.graph, Graph) else child.file
        if identity in self.open:
            message = f"{node.summary() or 'The subgraph'} includes itself. Use a loop to repeat work."
            return [Problem(message, node=name, field="graph")]
        if len(self.open) > MAX_SUBGRAPH_DEPTH:
            return [Problem(f"Subgraphs are nested more than {MAX_SUBGRAPH_DEPTH} deep.", node=name)]
        if identity not in self.done:
            self.done[identity] = self.of(child, identity)
        within = [
            Problem(
                found.message
                if found.message.startswith(_WITHIN)
                else _WITHIN + str(replace(found, severity="error")),
                found.severity,
                node=name,
                field="graph",
            )
            for found in self.done[identity]
        ]
        return settings.mapping(name, node, child) + list(dict.fromkeys(within))


def _with_location(problem: Problem, graph: Graph) -> Problem:
    if problem.edge is not None and problem.edge >= len(graph.edges):  # a jump found in a function's source
        problem = replace(problem, edge=None)
    if not graph.lines.of:
        return problem
    field = problem.field.split(".", 1) if problem.field else []
    if problem.node is None and field[:1] == ["notify"]:
        index, key = field[1].split(".")
        line = graph.lines.find("notify", int(index), key)
    elif problem.edge is not None:
        line = graph.lines.find(graph.edges[problem.edge])
    else:
        line = graph.lines.find(*(["nodes", problem.node] if problem.node is not None else []), *field)
    return replace(problem, file=shown_path(graph.file), line=line)
