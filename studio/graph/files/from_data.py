"""From plain data to the graph model, with each complaint in the words of a graph file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.fields import Json, Settings, as_name
from studio.graph.kinds import KINDS, BrokenNode, Node
from studio.graph.model import FORMAT, Graph, Lines

S = TypeVar("S", bound=Settings)
_MOST_PROBLEMS = 20
_EXAMPLES = {"edges": "{from: a, to: b}", "state": "{type: string}", "agents": '{model: "PROVIDER:NAME"}'}
_WANTED = {
    "string_type": "should be text. Put it in quotes",
    "dict_type": "should be a mapping, as in {name: value}",
    "model_type": "should be a mapping of settings, as in {name: value}",
    "list_type": "should be a list, as in [a, b]",
    "tuple_type": "should be a position, as in [0, 120]",
    "int_from_float": "should be a whole number",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
    "missing": "is missing",
}


def _settings_within(annotation: Any) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for part in get_args(annotation):
        yield from _settings_within(part)


def _names_at(settings: type[Settings], path: tuple[Any, ...]) -> list[str]:
    fields = {
        field.alias or name: field for name, field in settings.model_fields.items() if not field.exclude
    }
    for index, part in enumerate(path):
        if part in fields and (inner := next(_settings_within(fields[part].annotation), None)):
            keyed = settings is Graph and part in ("state", "agents")
            return _names_at(inner, path[index + 1 + keyed :])
    return list(fields)


def _complaints(error: ValidationError, settings: type[Settings], data: Any) -> dict[tuple[Any, ...], str]:
    found: dict[tuple[Any, ...], str] = {}
    for detail in error.errors(include_url=False)[: _MOST_PROBLEMS * 10]:
        path: tuple[Any, ...] = ()
        value = data
        for part in detail["loc"]:  # It also names the members of unions, which the data does not have.
            if (
                part in value
                if isinstance(value, Mapping)
                else isinstance(value, list) and part in range(len(value))
            ):
                path, value = (*path, part), value[part]
        if detail["type"] == "missing":
            path = (*path, detail["loc"][-1])
        label = ".".join(str(part + 1 if isinstance(part, int) else part) for part in path)
        if detail["type"] == "extra_forbidden":
            known = _names_at(settings, path[:-1])
            hint = did_you_mean(str(path[-1]), known) or f" The settings are {', '.join(known)}."
            message = f'"{label}" is not a setting.{hint}'
        else:
            wanted = _WANTED.get(detail["type"]) or detail["msg"].removeprefix("Input ")
            if detail["type"] == "model_type" and settings is Graph and len(path) == 2:
                wanted = wanted.replace("{name: value}", _EXAMPLES.get(path[0], "{name: value}"))
            wanted = wanted.replace("Value error, ", "is not valid: ")
            shown = f", not {value!r}" if detail["type"] == "literal_error" and isinstance(value, str) else ""
            message = f'"{label}" {wanted}{shown}.' if path else f"The value {wanted}."
        found.setdefault(path, message)
    outer = {path[:n] for path in found for n in range(len(path))}
    return dict([item for item in found.items() if item[0] not in outer][:_MOST_PROBLEMS])


def make(settings: type[S], data: Any) -> S:
    """A channel, an agent, an edge or the like, from its data. Raises `GraphError`."""
    try:
        return settings.model_validate(data)
    except ValidationError as error:
        raise refusal(error, settings, data) from None


def refusal(error: ValidationError, settings: type[Settings], data: Any) -> GraphError:
    complaints = _complaints(error, settings, data).items()
    return GraphError(
        [Problem(message, field=str(path[0]) if path else None) for path, message in complaints]
    )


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


def graph_from_data(data: Json, file: str | Path | None = None, *, lines: Lines | None = None) -> Graph:
    """The graph that `data`, in the shape of a file, describes. Its paths are relative to `file`."""
    places = lines or Lines()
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
        complaints = _complaints(error, Graph, fields).items()
        raise GraphError([problem(message, *place) for place, message in complaints]) from None


def shown_path(file: Path | None) -> str | None:
    """A file as messages name it: relative to the working directory, if it lies within."""
    if file is None:
        return None
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
