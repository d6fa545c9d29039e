"""Digests of what a node's output comes from, which tell whether it has changed since it was pinned."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel

from studio.errors import StudioError
from studio.graph.agent import Agent
from studio.graph.fields import Call, Json, Role, roles_of
from studio.graph.files.graph_file import subgraph_of
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import Node, SubgraphNode
from studio.graph.model import Graph
from studio.graph.python.reach import source_reached
from studio.runtime.bundle import Bundle

Basis = dict[str, str]  # by the part's name, as people are told it

_NOT_OF_THE_WORK = ("description", "agent", "graph")  # what the last two name is a part of its own


def digest(value: Json) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def basis_of(graph: Graph, name: str, script: Path | None = None) -> Basis:
    """It reads files, and runs none. `script` built the graph, and holds the functions that have no name."""
    parts = _parts(graph, name, script) | {"subgraph": None}
    if isinstance(graph.nodes[name], SubgraphNode):
        with suppress(StudioError):  # It is among the graph's problems.
            graphs = Bundle.gathered(subgraph_of(graph, name)).graphs
            parts["subgraph"] = sorted({_digest_of_graph(each, script) for each in graphs})
    return {part: digest(value) for part, value in parts.items()}


def _digest_of_graph(graph: Graph, script: Path | None) -> str:
    nodes = {name: _parts(graph, name, script) for name in graph.nodes}
    edges = sorted(digest(settings_to_data(edge)) for edge in graph.edges)
    return digest([nodes, edges, {name: settings_to_data(each) for name, each in graph.state.items()}])


def _parts(graph: Graph, name: str, script: Path | None) -> dict[str, Json]:
    node = graph.nodes[name]
    settings = {key: value for key, value in settings_to_data(node).items() if key not in _NOT_OF_THE_WORK}
    python = _python(node, graph, script)
    named = [key for key in graph.agents if key == getattr(node, "agent", None) or repr(key) in python]
    agents = [graph.agents[key] for key in named]
    return {
        "settings": settings,
        "agent": [settings_to_data(agent) for agent in agents],
        "Python": [python, *(_python(agent, graph, script) for agent in agents)],
    }


def _python(part: Node | Agent, graph: Graph, script: Path | None) -> str:
    references = dict.fromkeys(_references(part))
    return "\n".join(source_reached(each, graph.folder, graph.fence, script) for each in references)


def _references(part: object) -> Iterator[str]:
    if isinstance(part, Call):
        yield part.call
    elif isinstance(part, Agent):
        calls = [getattr(tool, "call", tool) for tool in part.tools]
        yield from (each for each in (*calls, part.model) if isinstance(each, str) and _is_python(each))
    elif isinstance(part, Node):
        for field, _, role in roles_of(type(part)):
            if isinstance(value := getattr(part, field), str) and role in (Role.FUNCTION, Role.SCHEMA):
                yield value
            elif not isinstance(value, BaseModel) or isinstance(value, Call):
                yield from _references(value)
    elif isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _references(item)


def _is_python(text: str) -> bool:
    return ":" in text  # A provider's name is no file of the project, and so leads nowhere.
