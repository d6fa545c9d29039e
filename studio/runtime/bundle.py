"""A graph with all its subgraphs: the unit that is checked, run, and pinned to a thread."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from studio.engine.gates import address
from studio.errors import GraphError
from studio.graph.agent import Agent, Tool
from studio.graph.checks.validation import validate
from studio.graph.digraph import postorder
from studio.graph.fields import Json
from studio.graph.files.graph_file import graph_from_data, graph_to_data, subgraph_of
from studio.graph.kinds import ApprovalNode, SubgraphNode, WaitNode
from studio.graph.model import Graph
from studio.graph.python.references import relative_path
from studio.graph.python.source import UNIMPORTABLE
from studio.graph.record_classes import class_schemas, with_class_schemas, with_classes
from studio.graph.times import SHORT_WAIT, seconds_of


def without_schemas(graphs: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """The JSON Schemas of classes are stored with a version. Like all Python, they are no part of it."""
    return [
        {key: part for key, part in entry.items() if key not in ("schemas", "output")} for entry in graphs
    ]


class Version:
    """A stored bundle: a flat list, so that nesting costs no recursion. No layout, notes or triggers."""

    def __init__(self, graphs: list[dict[str, Json]]) -> None:
        self.graphs = graphs
        text = json.dumps(without_schemas(graphs))
        self.digest = sha256(text.encode()).hexdigest()[:24]
        self.importable = f'"{UNIMPORTABLE}:' not in text
        self.notifies = "notify" in graphs[0]["graph"]


class Bundle:
    """A graph, at `graphs[0]`, and its subgraphs. For each, `children` has the places of its own."""

    def __init__(self, graphs: list[Graph], children: list[dict[str, int]]) -> None:
        self.graphs, self.children = graphs, children
        self._versions: dict[Path, Version] = {}

    @cached_property
    def has_classes(self) -> bool:
        schemas = (channel.schema_ for graph in self.graphs for channel in graph.state.values())
        return any(schema and not isinstance(schema, dict) for schema in schemas)

    def with_classes(self, *, lenient: bool = False) -> Bundle:
        """The bundle with its channels' classes imported. This runs the user's code."""
        if not self.has_classes:
            return self
        return Bundle([with_classes(graph, lenient=lenient) for graph in self.graphs], self.children)

    @classmethod
    def checked(cls, graph: Graph, agents: Mapping[str, Agent] | None = None) -> Bundle:
        """Bundle a graph, or raise `GraphError` if it cannot run. `agents` replace namesakes at any depth."""
        problems = validate(graph, agents=agents or ())
        if errors := [problem for problem in problems if problem.severity == "error"]:
            raise GraphError(errors)
        return cls.gathered(graph, agents)

    @classmethod
    def gathered(cls, graph: Graph, agents: Mapping[str, Agent] | None = None) -> Bundle:
        """Bundle a graph that has been checked already, perhaps in the process that holds its functions."""
        graphs: list[Graph] = [graph]
        children: list[dict[str, int]] = []
        places: dict[object, int] = {}
        for parent in graphs:
            children.append({})
            for name, node in parent.nodes.items():
                if type(node) is SubgraphNode:
                    child = subgraph_of(parent, node)
                    identity = id(node.graph) if isinstance(node.graph, Graph) else child.file
                    if identity not in places:
                        places[identity] = len(graphs)
                        graphs.append(child)
                    children[-1][name] = places[identity]
        if agents:
            graphs = [each.model_copy(update={"agents": {**each.agents, **agents}}) for each in graphs]
        return cls(graphs, children)

    @classmethod
    def unpinned(cls, stored: list[dict[str, Json]], folder: Path) -> Bundle:
        graphs = [graph_from_data(entry["graph"], folder / entry["file"]) for entry in stored]
        graphs = list(map(with_class_schemas, graphs, (entry.get("schemas", {}) for entry in stored)))
        return cls(graphs, [entry["children"] for entry in stored])

    def version(self, folder: Path) -> Version:
        if folder not in self._versions:
            entries = zip(self.graphs, self.children, strict=True)
            self._versions[folder] = Version(
                [_pinned(graph, children, folder) for graph, children in entries]
            )
        return self._versions[folder]

    def place(self, subgraph_nodes: Iterable[str]) -> int | None:
        """The index of the graph that these nested subgraph nodes lead to."""
        place = 0
        for name in subgraph_nodes:
            if name not in self.children[place]:
                return None
            place = self.children[place][name]
        return place

    def graph_at(self, path: Iterable[str | int]) -> Graph:
        """The graph that a path of subgraph calls and map items leads to, or else the outermost."""
        return self.graphs[self.place(address(tuple(path), "")[:-1]) or 0]

    def nested(self) -> Graph:
        """The graph with its subgraphs in their nodes, so that it needs none of their files."""
        graphs = list(self.graphs)
        below = {place: list(children.values()) for place, children in enumerate(self.children)}
        for place in postorder(below, [0]):
            graphs[place] = _with_subgraphs(
                graphs[place], {n: graphs[i] for n, i in self.children[place].items()}
            )
        return graphs[0]

    def why_it_pauses(self) -> str | None:
        for graph in self.graphs:
            for name in (*graph.interrupt_before, *graph.interrupt_after):
                return f'it has an interrupt at "{name}"'
            for name, node in graph.nodes.items():
                if type(node) is ApprovalNode:
                    return f'"{name}" waits for approval'
                if type(node) is WaitNode and node.signal is not None:
                    return f'"{name}" waits for a signal'
                if type(node) is WaitNode and seconds_of(node.for_ or 0, "for") > SHORT_WAIT:
                    return f'"{name}" waits for more than a minute'
            for name, agent in graph.agents.items():
                if any(isinstance(tool, Tool) and tool.approval for tool in agent.tools):
                    return f'agent "{name}" has a tool that needs approval'
        return None


def _with_subgraphs(graph: Graph, subgraphs: Mapping[str, object]) -> Graph:
    changed = {
        name: graph.nodes[name].model_copy(update={"graph": child}) for name, child in subgraphs.items()
    }
    return graph.model_copy(update={"nodes": {**graph.nodes, **changed}}) if changed else graph


def _pinned(graph: Graph, children: dict[str, int], folder: Path) -> dict[str, Json]:
    inline = [name for name in children if isinstance(getattr(graph.nodes[name], "graph", None), Graph)]
    flat = _with_subgraphs(graph, dict.fromkeys(inline)).model_copy(
        update={"layout": {}, "notes": {}, "triggers": {}}
    )
    file = relative_path(graph.file or graph.folder / "graph", folder)
    entry = {"file": file, "graph": graph_to_data(flat, lenient=True), "children": children}
    return entry | ({"schemas": schemas} if (schemas := class_schemas(graph)) else {})
