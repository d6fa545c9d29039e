"""Rewords pydantic's validation errors in the terms of a graph file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from studio.errors import GraphError, Problem, did_you_mean

_MOST_PROBLEMS = 20
_EXAMPLES = {
    "notify": "{on: [pause], url: URL}",
    "edges": "{from: a, to: b}",
    "state": "{type: string}",
    "agents": '{model: "PROVIDER:NAME"}',
    "triggers": '{cron: "0 2 * * *"}',
}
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


def _settings_within(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _settings_within(part)


def _names_at(settings: type[BaseModel], path: tuple[Any, ...]) -> list[str]:
    fields = {
        field.alias or name: field for name, field in settings.model_fields.items() if not field.exclude
    }
    for index, part in enumerate(path):
        if part in fields and (inner := next(_settings_within(fields[part].annotation), None)):
            keyed = part in ("state", "agents", "triggers")
            return _names_at(inner, path[index + 1 + keyed :])
    return list(fields)


def messages_by_path(
    error: ValidationError, settings: type[BaseModel], data: Any
) -> dict[tuple[Any, ...], str]:
    """A message for each invalid value, keyed by its path in `data`."""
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
            if detail["type"] == "model_type" and len(path) == 2:
                wanted = wanted.replace("{name: value}", _EXAMPLES.get(path[0], "{name: value}"))
            wanted = wanted.replace("Value error, ", "is not valid: ")
            shown = f", not {value!r}" if detail["type"] == "literal_error" and isinstance(value, str) else ""
            message = f'"{label}" {wanted}{shown}.' if path else f"The value {wanted}."
        found.setdefault(path, message)
    outer = {path[:n] for path in found for n in range(len(path))}
    return dict([item for item in found.items() if item[0] not in outer][:_MOST_PROBLEMS])


def as_graph_error(error: ValidationError, settings: type[BaseModel], data: Any) -> GraphError:
    messages = messages_by_path(error, settings, data).items()
    return GraphError([Problem(message, field=str(path[0]) if path else None) for path, message in messages])
