"""The field for what a case expects. An object or a list is a form, so that nobody has to type JSON."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from studio.errors import GraphError
from studio.graph.channels import Channel
from studio.graph.expressions.compiler import parse
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.mentions import channels_written
from studio.graph.model import Graph
from studio.graph.record_schemas import faults
from studio.service.evals.files.expectations import SOME_CHANNELS, reads_expected
from studio.service.evals.files.fact_types import Keys, keys_of, type_in_check
from studio.service.evals.files.model import Case, Check
from studio.web.records.fields import field_for
from studio.web.records.record_field import RecordField
from studio.web.records.shapes import Schema, shape_of
from studio.web.values import ValueField, as_text

_EXAMPLES = 10  # cases
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_PLAIN = ("string", "number", "integer", "boolean")


def expected_field(
    label: str,
    value: Json,
    kind: str,
    graph: Graph,
    checks: Mapping[str, Check],
    cases: Sequence[Case],
    **how: Any,
) -> ValueField:
    """`kind` is the type that the checks take it for, and `how` goes to `ValueField`.

    The form is that of what the checks compare it with, as far as the graph tells that. The rest is shaped
    like the value or, with no value, like what the first cases expect.
    """
    rules = [str(check) for check in checks.values() if reads_expected(check)]
    said = ("the channels that you fill in" if rule.endswith(SOME_CHANNELS) else rule for rule in rules)
    hint = f"Checked by {' and '.join(said)}" if rules else 'No expression reads "expected".'
    channel = Channel.model_validate({"type": kind, "description": as_text(hint, 600)})
    examples = [case.expected for case in cases[:_EXAMPLES]] if value is None else [value]
    shared = {key: it for each in graph.state.values() for key, it in _definitions(each).items()}
    told = {keys: {"$defs": shared} | schema if schema else {} for keys, schema in _compared(graph, rules)}
    schema = _schema([each for each in examples if each is not None], told)
    if any(rule.endswith(SOME_CHANNELS) for rule in rules):  # A channel that is left empty is not checked.
        schema = schema | {"required": [], "minProperties": 1}
    if not (schema.get("properties") or schema.get("items")):
        return ValueField(label, value, channel, **how)
    return field_for(label, value, channel, {"$defs": shared} | schema, **how)


def read_expected(field: ValueField, *, is_needed: bool) -> Json:
    """An invalid field says why, and raises `InputError`."""
    if isinstance(field.draft, bool):
        return field.draft
    if isinstance(field, RecordField):
        field.is_needed = is_needed
    return field.read_required() if is_needed else field.read()


def _definitions(channel: Channel) -> Schema:
    return dict((channel.json_schema or {}).get("$defs", {}))


def _compared(graph: Graph, rules: Sequence[str]) -> Iterator[tuple[Keys, Schema]]:
    """The parts of `expected` that are said to equal something, each with what is known of that."""
    for rule in rules:
        if rule.endswith(SOME_CHANNELS):
            written = {name for node in graph.nodes.values() for name in channels_written(node)}
            for named, channel in graph.state.items():
                if named in written and channel.type not in ("messages", "file"):
                    yield (named,), _schema_of(parse(f"state[{named!r}]"), graph)
        for node in ast.walk(parse(rule)):
            if isinstance(node, ast.Compare) and [type(each) for each in node.ops] == [ast.Eq]:
                for own, other in (node.left, node.comparators[0]), (node.comparators[0], node.left):
                    name, *keys = keys_of(own) or [""]
                    if name == "expected" and all(isinstance(key, str) for key in keys):
                        yield tuple(keys), _schema_of(other, graph)


def _schema_of(part: ast.AST, graph: Graph) -> Schema:
    """Of a part of a check: by the schema of the channel that it reads, or else by its type."""
    name, *keys = keys_of(part) or [""]
    keys = [graph.output, *keys] if name == "output" and graph.output else keys
    if name in ("output", "state") and keys:
        nodes = [it for it in graph.nodes.values() if isinstance(it, LlmNode) and it.into == keys[0]]
        channel = graph.state.get(str(keys[0]), Channel())
        replies = [it.schema_ for it in nodes if channel.effective_reducer == "replace"]
        schema = next((it for it in (channel.json_schema, *replies) if isinstance(it, dict)), {})
        shapes = [shape_of(schema, "", None)]
        for key in keys[1:]:
            shapes = [it for each in shapes for it in each.parts if it.name == key or each.kind == "list"]
        if shapes and shapes[0].kind != "json":
            return _nullable(shapes[0].schema) if keys[1:] and shapes[0].nullable else shapes[0].schema
    return {"type": kind} if (kind := type_in_check(part, graph)) in _PLAIN else {}


def _nullable(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _schema(examples: Sequence[Json], told: Mapping[Keys, Schema]) -> Schema:
    """One that they all fit: what is `told` of it or of its parts, where they fit that."""
    with suppress(GraphError):
        if (schema := told.get(())) and not any(faults(schema, each) for each in examples):
            return schema
    values = [each for each in examples if each is not None]
    named = [keys[0] for keys in told if keys]
    types = {_TYPES[type(each)] for each in values} or ({"object"} if named else set())
    if len(types) != 1:
        return {}
    schema = {"type": [*types, "null"] if None in examples else next(iter(types))}
    if types == {"object"}:
        keys = dict.fromkeys([*(key for each in values for key in each), *named])
        schema["required"] = [key for key in keys if all(key in each for each in values)]
        schema["properties"] = {
            key: _schema(
                [each[key] for each in values if key in each],
                {at[1:]: part for at, part in told.items() if at[:1] == (key,)},
            )
            for key in keys
        }
    elif types == {"array"}:
        schema["items"] = _schema([item for each in values for item in each], {})
    elif "" in values:
        schema["minLength"] = 0  # so that the form takes an empty field for a value
    return schema
