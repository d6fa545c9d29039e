"""The project's graphs, as they are listed to other programs. Listing them runs none of their code."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from studio.errors import StudioError
from studio.graph.model import Graph
from studio.service.workspace.project import Project
from studio.service.workspace.python_graphs import PythonGraphs


@dataclass(frozen=True)
class Offer:
    path: str
    name: str
    modified: float
    graph: Graph | None  # unknown for one that is built in Python and has not been run yet


def offered_paths(project: Project, python_graphs: PythonGraphs) -> list[str]:
    return [entry.path for entry in project.graphs()] + python_graphs.find()


def offers(project: Project, python_graphs: PythonGraphs) -> list[Offer]:
    """A file that cannot be read is left out. This blocks on the disk."""
    found = []
    for entry in project.graphs():
        with suppress(StudioError):
            found.append(Offer(entry.path, entry.name, entry.modified, project.read_graph(entry.path)))
    for path in python_graphs.find():
        built = python_graphs.built.get(path)
        graph = None if built is None or built.is_stale() else built.graph
        found.append(Offer(path, (graph and graph.name) or path, 0, graph))
    return found
