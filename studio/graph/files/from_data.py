"""Builds the graph model from plain data in the shape of a graph file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pydantic import ValidationError

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.field_errors import as_graph_error, messages_by_path
from studio.graph.fields import Json, Settings, as_name
from studio.graph.kinds import KINDS, BrokenNode, Node
from studio.graph.model import FORMAT, Graph, LineNumbers

S = TypeVar("S", bound=Settings)


def make(settings: type[S], data: Any) -> S:
    """A channel, an agent, an edge or the like, from its data. Raises `GraphError`."""
    try:
        return settings.model_validate(data)
    except ValidationError as error:
        raise as_graph_error(error, settings, data) from None


def make_node(kind: str, **fields: Any) -> Node:
    """A node of `kind` with the file's fields. Raises `GraphError`."""
    return _node({**fields, "kind": kind}, None)


def _node(data: dict[str, Any], file: Path | None) -> Node:
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        hint = did_you_mean(str(kind), KINDS) or f" The kinds are {', '.join(KINDS)}."
        message = f'"{kind}" is not a kind of node.' if kind else 'It has no "kind".'
        raise GraphError(Problem(message + hint, field="kind"))
    if kind == "subgraph":
        child = data.get("graph")
        if isinstance(child, PurePath):
            data = {**data, "graph": child.as_posix()}
        elif isinstance(child, Mapping):
            data = {**data, "graph": graph_from_data(child, file)}
        elif not isinstance(child, str | Graph | None):
            raise GraphError(Problem('"graph" should be the path of a graph file.', field="graph"))
    return make(KINDS[kind], data)


def node_from_data(data: Mapping[str, Json] | None, file: Path | None = None) -> Node:
    """A node, which is a `BrokenNode` holding all of `data` if it cannot be read."""
    data = {str(key): value for key, value in (data or {}).items()}
    try:
        return _node(data, file)
    except GraphError:
        # Validation would refuse or drop some of it.
        kind, description = data.get("kind"), data.get("description")
        node = BrokenNode(kind=kind if isinstance(kind, str) else "")
        if isinstance(description, str):
            node = node.model_copy(update={"description": description})
        node.settings.update(data)
        return node


def why_broken(node: BrokenNode) -> list[Problem]:
    try:
        _node({"kind": node.kind, **node.settings}, None)
    except GraphError as error:
        return error.problems
    return []


def graph_from_data(data: Json, file: str | Path | None = None, *, lines: LineNumbers | None = None) -> Graph:
    """The graph that `data`, in the shape of a file, describes. Its paths are relative to `file`."""
    places = lines or LineNumbers()
    path = Path(file).absolute() if file else None

    def problem(message: str, *place: object) -> Problem:
        return Problem(message, file=shown_path(path), line=places.find(*place))

    if not isinstance(data, Mapping):
        raise GraphError(problem('A graph is a mapping with "nodes" and "edges".'))
    fields = {key: value for key, value in data.items() if value is not None and key != "$schema"}
    version = fields.get("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        newer = isinstance(version, int | float) and version > FORMAT
        advice = "Upgrade graph-studio to open it." if newer else f"Write format: {FORMAT}."
        message = f"The graph has format {version!r}, and this release reads format {FORMAT}. {advice}"
        raise GraphError(problem(message, "format"))
    for key in ("file", "lines", "fence"):
        if key in fields:
            raise GraphError(problem(f'"{key}" is not a setting.', key))
    if isinstance(fields.get("state"), Mapping):
        fields["state"] = {name: {} if item is None else item for name, item in fields["state"].items()}
    if isinstance(nodes := fields.get("nodes"), Mapping):
        fields["nodes"] = {}
        for name, node in nodes.items():
            if not isinstance(node, Mapping | None):
                message = f'Node "{name}" should be a mapping, as in {{kind: function, call: "steps.py:fn"}}.'
                raise GraphError(problem(message, "nodes", name))
            fields["nodes"][as_name(name)] = node_from_data(node, path)
    try:
        return Graph.model_validate({**fields, "file": path, "lines": places})
    except ValidationError as error:
        messages = messages_by_path(error, Graph, fields).items()
        raise GraphError([problem(message, *place) for place, message in messages]) from None


def shown_path(file: Path | None) -> str | None:
    """A file as messages name it: relative to the working directory, if it lies within."""
    if file is None:
        return None
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
