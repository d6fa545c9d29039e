"""The JSON Schema of a graph's output, which gives a batch's results their columns and their dates."""

from __future__ import annotations

from contextlib import suppress

from studio.errors import GraphError
from studio.graph.channels import json_schema_of
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph
from studio.graph.python.references import import_function


def output_schema(graph: Graph, *, importing: bool = False) -> Json:
    """Of the whole state, if the graph names no output. With `importing`, this runs the user's code."""
    if graph.output:
        return _of_channel(graph, graph.output, importing)
    return {"properties": {name: _of_channel(graph, name, importing) for name in graph.state}}


def needs_classes(graph: Graph) -> bool:
    """Whether some of that schema may be known only to a process that has the user's classes."""
    replies = (node.schema_ for node in graph.nodes.values() if isinstance(node, LlmNode))
    return bool(graph.typed) or any(schema and not isinstance(schema, dict) for schema in replies)


def _of_channel(graph: Graph, name: str, importing: bool) -> Json:
    """Its own schema, its field's in a typed graph, or else that of a reply that is written to it."""
    channel = graph.state.get(name)
    with suppress(GraphError):  # a class may not import, or have fields that no schema describes
        if channel is not None and channel.json_schema:
            return channel.json_schema
        if owner := getattr(channel, "owner", None):
            whole = json_schema_of(owner)
            return {**whole.get("properties", {}).get(name, {}), "$defs": whole.get("$defs", {})}
        for node in graph.nodes.values():
            if isinstance(node, LlmNode) and node.into == name:
                schema = node.schema_
                if importing and isinstance(schema, str):
                    return json_schema_of(import_function(schema, graph.folder))
                if isinstance(schema, dict):
                    return schema
                if callable(schema):
                    return json_schema_of(schema)
    return {}
