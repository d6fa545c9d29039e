"""Graphs that are built in Python and named as `file.py:graph`. Getting one runs its file."""

from __future__ import annotations

from pathlib import Path

from studio.errors import GraphError, did_you_mean
from studio.graph.model import Graph
from studio.graph.python.references import import_module
from studio.runtime.bundle import Bundle
from studio.sdk.flow import Flow
from studio.sdk.graph import StateGraph
from studio.sdk.runner import GraphRunner


def graph_of(reference: str) -> Graph:
    """The `StateGraph`, `Flow` or `GraphRunner` that the reference names."""
    where, _, name = reference.rpartition(":")
    file = Path(where).absolute()
    names = vars(import_module(file.name, file.parent))
    if name not in names:
        graphs = [key for key, value in names.items() if isinstance(value, StateGraph | Flow | GraphRunner)]
        hint = did_you_mean(name, graphs) or (f" Its graphs are: {', '.join(graphs)}." if graphs else "")
        raise GraphError(f'{file.name} defines no "{name}".{hint}')
    found = names[name]
    graph = found._bundle.nested() if isinstance(found, GraphRunner) else getattr(found, "model", None)
    if not isinstance(graph, Graph):
        raise GraphError(f'"{name}" in {file.name} is a {type(found).__name__}, not a StateGraph.')
    return graph if graph.file else graph.model_copy(update={"file": file.parent / "graph"})


def bundle_of(reference: str) -> Bundle:
    return Bundle.checked(graph_of(reference))
