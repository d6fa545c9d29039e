"""Channels whose schema is a pydantic class. Only a process that may run the user's code imports one."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.errors import GraphError
from studio.graph.channels import Channel, ClassChannel, json_schema_of
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.python.references import import_function


def named_classes(graph: Graph) -> dict[str, str]:
    """By channel, the reference to its class, such as `steps.py:Invoice`."""
    return {
        name: it.schema_ for name, it in graph.state.items() if isinstance(it.schema_, str) and it.schema_
    }


def with_classes(graph: Graph, *, lenient: bool = False) -> Graph:
    """The graph with its channels' classes imported. With `lenient`, one that fails to is left out."""
    loaded = {}
    for name, ref in named_classes(graph).items():
        with suppress(GraphError) if lenient else nullcontext():
            loaded[name] = _loaded(name, graph.state[name], ref, graph.folder)
    return _with(graph, loaded)


def _loaded(name: str, channel: Channel, ref: str, folder: Path) -> dict[str, Any]:
    try:
        found = channel.schema_class or import_function(ref, folder)
        return {"imported": found, "described": json_schema_of(found)}
    except GraphError as error:
        problems = [replace(it, message=f'The channel "{name}": {it.message}') for it in error.problems]
        raise GraphError(problems) from error


def class_schemas(graph: Graph) -> dict[str, dict[str, Json]]:
    """By channel, the JSON Schema of each class that is known here."""
    return {
        name: schema
        for name, channel in graph.state.items()
        if not isinstance(channel.schema_, dict) and (schema := channel.json_schema) is not None
    }


def with_class_schemas(graph: Graph, schemas: Mapping[str, dict[str, Json]]) -> Graph:
    """The graph with what another process's `class_schemas` gave."""
    return _with(graph, {name: {"described": schema} for name, schema in schemas.items()})


def _with(graph: Graph, fields: Mapping[str, dict[str, Any]]) -> Graph:
    if not fields:
        return graph
    changed = {name: ClassChannel(**vars(graph.state[name]) | more) for name, more in fields.items()}
    return graph.model_copy(update={"state": graph.state | changed})
