"""Merging a variant over a graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.agent import Agent
from studio.graph.fields import Json, Role, Settings, roles_of
from studio.graph.files.graph_file import graph_from_data, graph_to_data, subgraph_of
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph, LineNumbers
from studio.runtime.bundle import Bundle
from studio.service.evals.files.source import Source


def read_variants(source: Source, base: Bundle | None) -> dict[str, Bundle]:
    bundles = {}
    for name, changes in source.section("variants", "{small: {agents: {clerk: {model: MODEL}}}}").items():
        if not isinstance(changes, dict | None):
            message = f'The variant "{name}" should be a mapping, in the shape of a graph file.'
            source.report(message, "variants", name)
        elif base is not None:
            lines = {
                place[2:]: line for place, line in source.lines.of.items() if place[:2] == ("variants", name)
            }
            try:
                bundles[name] = _varied(base, changes or {}, LineNumbers(lines))
            except GraphError as error:
                for found in error.problems:
                    message = f'In the variant "{name}": {replace(found, file=None)}'
                    line = found.line or source.line("variants", name)
                    source.problems.append(Problem(message, file=source.shown, line=line))
                continue
            if changes and _as_data(bundles[name]) == _as_data(base):
                message = f'The variant "{name}" changes nothing in the graph.'
                source.report(message, "variants", name, severity="warning")
    return bundles


def _as_data(bundle: Bundle) -> list[Json]:
    return [graph_to_data(graph, lenient=True) for graph in bundle.graphs]


def _varied(base: Bundle, changes: dict[str, Json], lines: LineNumbers) -> Bundle:
    graph, agents = base.graphs[0], changes.get("agents")
    for key in changes:
        if key not in Graph.model_fields and key in (*Agent.model_fields, *graph.agents):
            example = f"{{agents: {{{next(iter(graph.agents), 'AGENT')}: {{model: MODEL}}}}}}"
            message = f'"{key}" belongs under "agents", as in {example}.'
            raise GraphError(Problem(message, line=lines.find(key)))
    for name, node in changes["nodes"].items() if isinstance(changes.get("nodes"), dict) else ():
        if name not in graph.nodes and not (isinstance(node, dict) and "kind" in node):
            hint = did_you_mean(name, graph.nodes) or ' A new node needs a "kind".'
            raise GraphError(Problem(f'"{name}" is not a node.{hint}', line=lines.find("nodes", name)))
    if not isinstance(agents, dict):
        return Bundle.checked(_merged_graph(graph, changes, lines))
    declared = {name for each in base.graphs for name in each.agents}
    new = {name: agent for name, agent in agents.items() if name not in declared}
    graph = _merged_graph(_with_agents(graph, agents, lines), {**changes, "agents": new}, lines)
    for name in new:  # A misspelt name would leave the variant the same as the graph.
        if name not in _agents_used(graph):
            message = (
                f'"{name}" is not an agent of the graph, and no node uses it.{did_you_mean(name, declared)}'
            )
            raise GraphError(Problem(message, line=lines.find("agents", name)))
    return Bundle.checked(graph)


def _agents_used(graph: Graph) -> Iterator[str]:
    for node in graph.nodes.values():
        yield from (getattr(node, field) for field, _, role in roles_of(type(node)) if role is Role.AGENT)


def _with_agents(graph: Graph, agents: dict[str, Json], lines: LineNumbers) -> Graph:
    """The graph with these agents changed wherever they are declared, in it or in its subgraphs."""
    nodes = {}
    for name, node in graph.nodes.items():
        if type(node) is SubgraphNode:
            child = subgraph_of(graph, node)
            if (changed := _with_agents(child, agents, lines)) is not child:
                nodes[name] = node.model_copy(update={"graph": changed})
    if own := {name: agent for name, agent in agents.items() if name in graph.agents}:
        graph = _merged_graph(graph, {"agents": own}, lines)
    return graph.model_copy(update={"nodes": graph.nodes | nodes}) if nodes else graph


def _merged_graph(graph: Graph, changes: dict[str, Json], lines: LineNumbers) -> Graph:
    """Only the parts that change are read anew, since the others may hold Python's objects."""
    data = _merged(graph, changes)
    nodes = data.get("nodes", {})
    if isinstance(nodes, dict):
        data["nodes"] = {name: node for name, node in nodes.items() if not isinstance(node, Settings)}
    read = graph_from_data(data, graph.file, lines=lines)
    return read.model_copy(update={"nodes": nodes | read.nodes, "fence": graph.fence})


def _merged(base: Any, changes: Json) -> Any:
    """Mappings merge key by key, `null` removes a key, and anything else takes the place of what was."""
    if not isinstance(changes, dict):
        return changes
    if isinstance(base, Settings):
        kind = getattr(base, "kind", None)
        fields = type(base).model_fields
        given = [
            name for name in fields if name in (*base.model_fields_set, "kind") and not fields[name].exclude
        ]
        is_other_kind = kind is not None and changes.get("kind", kind) != kind
        base = {} if is_other_kind else {fields[name].alias or name: getattr(base, name) for name in given}
    if not isinstance(base, Mapping):
        return changes
    merged = {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}
    return {key: value for key, value in merged.items() if value is not None or key not in changes}
