"""Checks of a channel's schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import fits
from studio.graph.fields import Json
from studio.graph.record_schemas import format_checker, prepared

A_SCHEMA = '{"type": "object", "properties": {"ok": {"type": "boolean"}}}'


def schema_problems(name: str, channel: Channel) -> Iterator[Problem]:
    """A class that is only named is not imported, so nothing is found in it."""
    what, field = f'The channel "{name}"', f"state.{name}"
    try:
        if not (schema := channel.json_schema):
            return
        ready = prepared(schema)
        unknown = _unknown_formats(schema)
        faults = [] if channel.default is None else list(ready.faults(channel.default, name))
    except GraphError as error:
        yield Problem(f"{what}: {error}", field=field)
        return
    if isinstance(channel.schema_, dict):
        if not _has_rules(schema):
            yield Problem(
                f"{what} has a schema that any value would fit. Write one as in {A_SCHEMA}.", field=field
            )
        for each in unknown:
            hint = did_you_mean(each, format_checker().checkers)
            yield Problem(
                f'{what} has the format "{each}", which is not checked.{hint}', "warning", field=field
            )
    named = schema.get("type", [])
    types = [{"array": "list"}.get(each, each) for each in ([named] if isinstance(named, str) else named)]
    if types and not any(fits(each, channel.type) for each in types):
        message = f"{what} has the type {channel.type}, but its schema describes the type {types[0]}."
        advice = ' The schema is that of the whole list: put an item\'s under "items".'
        yield Problem(message + advice * (channel.type == "list"), field=field)
    elif faults:
        yield Problem(f"{what} has a default that does not fit its schema. {faults[0]}", field=field)


def _has_rules(schema: dict[str, Json]) -> bool:
    from jsonschema import Draft202012Validator

    return not schema.keys().isdisjoint(Draft202012Validator.VALIDATORS)


def _unknown_formats(schema: dict[str, Json]) -> list[str]:
    """Raises `GraphError` for a reference that leads out of the schema."""
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    parts: list[tuple[Any, Any]] = [(root, Registry().resolver_with_root(root))]
    formats: set[Any] = set()
    for part, resolver in parts:
        if not isinstance(part.contents, dict):
            continue
        parts += [(each, resolver.in_subresource(each)) for each in part.subresources()]
        formats.add(part.contents.get("format"))
        try:
            resolver.lookup(ref := part.contents.get("$ref", "#"))
        except (Unresolvable, ValueError):
            raise GraphError(f'The schema refers to "{ref}", which is not within it.') from None
    return sorted(formats.difference([None], format_checker().checkers))
