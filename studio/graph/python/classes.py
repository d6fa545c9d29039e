"""What is lost when a graph whose state is a class is written down as data."""

from __future__ import annotations

import warnings

from studio.errors import GraphError
from studio.graph.channels import ClassChannel
from studio.graph.model import Graph


def require_plain(graph: Graph, done: str) -> None:
    """Refuse a typed graph, also as a subgraph, and warn of a default that will no longer vary."""
    if graph.typed is not None:
        raise GraphError(
            f"A graph with typed=True cannot be {done}: without the class "
            f"{graph.typed.partition(':')[2]}, its nodes would get plain JSON. "
            "Keep it in its Python file, and open or run it as file.py:name."
        )
    for name, channel in graph.state.items():
        if isinstance(channel, ClassChannel) and _varies(channel):
            why = "cannot call its default_factory, so all its threads will have the same default"
            warnings.warn(f'Channel "{name}": the {done} graph {why}.', stacklevel=3)
    for node in graph.nodes.values():
        if isinstance(child := getattr(node, "graph", None), Graph):
            require_plain(child, done)


def _varies(channel: ClassChannel) -> bool:
    factory = channel.factory
    return factory is not None and (channel.factory_reads or factory() != factory())
