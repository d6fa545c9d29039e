"""The graph files that a graph includes as subgraphs, however deep in its inline subgraphs."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from studio.graph.fields import Json
from studio.graph.kinds import BrokenNode, Node, SubgraphNode
from studio.graph.model import Graph

Change = Callable[[str], str]


def included_files(graph: Graph) -> frozenset[Path]:
    found: set[Path] = set()

    def note(path: str) -> str:
        found.add(_file_at(graph.folder, path))
        return path

    _in_graph(graph, note)
    return frozenset(found)


def with_renamed(graph: Graph, file: Path, name: str) -> Graph:
    """The graph once `file` has taken another name in its folder. The same object if nothing changes."""
    return _in_graph(graph, lambda path: renamed_path(path, graph.folder, file, name))


def renamed_path(path: str, folder: Path, file: Path, name: str) -> str:
    """A path from `folder`, once `file` has taken another name."""
    is_it = _file_at(folder, path) == file
    return path[: max(path.rfind("/"), path.rfind("\\")) + 1] + name if is_it else path


def _file_at(folder: Path, path: str) -> Path:
    file = folder / path.replace("\\", "/")
    with suppress(OSError, ValueError):
        return Path(os.path.realpath(file.parent), file.name)
    return file


def _in_graph(graph: Graph, change: Change) -> Graph:
    nodes = {name: _in_node(node, change) for name, node in graph.nodes.items()}
    is_same = all(node is graph.nodes[name] for name, node in nodes.items())
    return graph if is_same else graph.model_copy(update={"nodes": nodes})


def _in_node(node: Node, change: Change) -> Node:
    if isinstance(node, SubgraphNode):
        child = node.graph
    elif isinstance(node, BrokenNode) and node.kind == "subgraph":
        child = node.settings.get("graph")
    else:
        return node
    changed = _in_graph(child, change) if isinstance(child, Graph) else _in_data(child, change)
    return node if changed is child or changed == child else node.model_copy(update={"graph": changed})


def _in_data(child: Json, change: Change) -> Json:
    """A path, or an inline graph that is still plain data because its node has a bad setting."""
    if isinstance(child, str):
        return change(child)
    if not (isinstance(child, dict) and isinstance(child.get("nodes"), dict)):
        return child
    inner = {
        name: {**node, "graph": _in_data(node["graph"], change)}
        for name, node in child["nodes"].items()
        if isinstance(node, dict) and node.get("kind") == "subgraph" and "graph" in node
    }
    return {**child, "nodes": child["nodes"] | inner}
