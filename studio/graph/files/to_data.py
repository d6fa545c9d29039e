"""Converts the graph model to plain JSON data in the shape of a file, with defaults left out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

from studio.errors import GraphError, Problem
from studio.graph.agent import Agent
from studio.graph.fields import Json, Role, Settings
from studio.graph.kinds import BrokenNode
from studio.graph.model import Edge, Graph, Note
from studio.graph.python.references import reference_to, relative_path
from studio.graph.python.source import UNIMPORTABLE, file_of

_EXPRESSIONS = (Role.EXPRESSION, Role.ASSIGNMENTS, Role.INPUTS)
_PATHS = ("call", "schema", "tools", "graph")
_SECONDS_AND_DOLLARS = (float, float | None)


@cache
def _fields(settings: type[Settings]) -> list[tuple[str, str, Any, bool]]:
    """Each field in file order: attribute, key, default, and whether a function becomes `{call: ...}`."""
    fields = []
    for name, field in settings.model_fields.items():
        always = name in ("format", "kind", "attempts") and settings is not Edge
        default = ... if always else field.get_default(call_default_factory=True)
        wrap = name == "reducer" or settings.role(name) in _EXPRESSIONS
        if not field.exclude:
            fields.append((name, field.alias or name, default, wrap))
    return sorted(fields, key=lambda field: field[0] in ("router", "retry", "timeout"))


class Writer:
    """Writes the parts of a graph whose paths start at `origin`, for a file in `folder`."""

    def __init__(self, origin: Path, folder: Path, *, lenient: bool = False, copied: bool = False) -> None:
        self.origin, self.folder, self.lenient, self.copied = origin, folder, lenient, copied
        self.references: dict[int, str | None] = {}
        self.node: str | None = None

    def graph(self, graph: Graph) -> dict[str, Json]:
        data = self.settings(graph.model_copy(update={"nodes": {}, "layout": {}}))
        data["nodes"] = {}
        for self.node, node in graph.nodes.items():
            data["nodes"][self.node] = self.settings(node)
        data["layout"] = {name: [_whole(x), _whole(y)] for name, (x, y) in graph.layout.items()}
        return {key: data[key] for key in Graph.model_fields if data.get(key, {}) != {}}

    def settings(self, part: Settings) -> dict[str, Json]:
        if isinstance(part, BrokenNode):
            return dict(self.value(part.settings or ({"kind": part.kind} if part.kind else {}), "", False))
        data: dict[str, Json] = {}
        for name, key, default, wrap in _fields(type(part)):
            value = getattr(part, name)
            if value is None if default is None else value == default:
                continue
            if isinstance(part, Agent) and key == "model" and callable(value):
                data[key] = self.unimportable(value, "An agent's model is a Python function")
            elif type(value) is float and type(part).model_fields[name].annotation in _SECONDS_AND_DOLLARS:
                data[key] = _whole(value)
            elif isinstance(part, Note) and key == "at":
                data[key] = list(map(_whole, value))
            else:
                data[key] = self.value(value, key, wrap)
        if isinstance(part, Edge) and part.route in ("true", "false"):
            data["route"] = part.route == "true"
        return data

    def value(self, value: Any, key: str, wrap: bool) -> Json:
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str):
            return self.path(value, key) if key in _PATHS and self.origin != self.folder else str(value)
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, Graph):
            return Writer(value.folder, self.folder, lenient=self.lenient).graph(value)
        if isinstance(value, Settings):
            return self.settings(value)
        if isinstance(value, Mapping):
            return {str(name): self.value(item, "", wrap) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, key, False) for item in value]
        if callable(value):
            if id(value) not in self.references:
                self.references[id(value)] = reference_to(value, self.folder)
            ref = self.references[id(value)] or self.unimportable(
                value, "A function cannot be imported by name"
            )
            return {"call": ref} if wrap else ref
        if self.lenient:
            return repr(value)
        raise GraphError(Problem(f"A graph file holds JSON values, not {value!r}.", node=self.node))

    def path(self, text: str, key: str) -> str:
        """A path that still leads to its file from the new folder, unless the file was copied along."""
        where, colon, name = (text, "", "") if key == "graph" else text.rpartition(":")
        if not where:
            return text
        file, copy = (
            folder / where if key == "graph" else file_of(where, folder)
            for folder in (self.origin, self.folder)
        )
        if not (file and file.is_file()) or (self.copied and copy and copy.is_file()):
            return text
        return relative_path(file, self.folder) + colon + name

    def unimportable(self, function: object, reason: str) -> str:
        name = getattr(function, "__name__", type(function).__name__)
        if self.lenient:
            return f"{UNIMPORTABLE}:{name}"
        advice = "A file can name only functions at the top level of a module, and models as PROVIDER:NAME."
        raise GraphError(Problem(f"{reason} ({name}). {advice}", node=self.node))


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def graph_to_data(graph: Graph, lenient: bool = False) -> dict[str, Json]:
    """A graph as plain data in the shape of a file.

    Functions become references; with `lenient`, `<python>:NAME` where none would import.
    A subgraph that is a `Graph` is written in place, which `graph_from_data` reads back.
    """
    return Writer(graph.folder, graph.folder, lenient=lenient).graph(graph)


def settings_to_data(part: Settings, folder: Path = Path()) -> dict[str, Json]:
    """One node, edge, channel or agent, as it stands in a file in `folder`."""
    return Writer(folder, folder, lenient=True).settings(part)
