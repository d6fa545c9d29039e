"""A template as it would be filled in, for the person who is writing it. It runs none of their code."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from studio.engine.values import freeze
from studio.errors import AgentError, ExpressionError
from studio.graph.expressions.operations import excerpt
from studio.graph.expressions.templates import render, template_names
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.graph.schema_fields import SchemaField, read_field
from studio.secrets import dotenv, redact, redact_json


@dataclass(frozen=True)
class Seen:
    """The state that a node saw in a run, or with `None` the reason that there is none."""

    state: Mapping[str, Json] | None
    when: str


@dataclass(frozen=True)
class Preview:
    text: str
    kind: Literal["filled", "unfilled", "error"] = "filled"


class _Variables(dict[str, str]):
    """`env`, whose values are never read: each shows as a redacted one does."""

    def __missing__(self, name: str) -> str:
        return f"[{name}]"


def preview(template: str, graph: Graph, readable: list[str], state: Mapping[str, Json] | None) -> Preview:
    """`readable` are the names in the node's scope. One that has no value yet shows as its name."""
    with suppress(AgentError):
        dotenv(graph.folder)  # so that its secrets are known
    try:
        names = template_names(template)
    except ExpressionError as error:
        return _failure(error, template)
    values: dict[str, Json] = dict.fromkeys(readable if graph.state else names)
    blanks = []
    for name in sorted(names & {*values, *(state or ())}):
        channel = graph.state.get(name)
        if name == "env" and channel is None:
            values[name] = _Variables()
        elif state is not None and name in state:
            values[name] = _hidden(state[name])
        elif channel and channel.default is not None:
            values[name] = _hidden(channel.default)
        elif channel and channel.type == "file":
            values[name] = _hidden({key: f"«{name}.{key}»" for key in FileValue.__annotations__})
            blanks.append(name)
        elif channel and (record := read_field(channel.schema_)).fields:
            values[name] = _hidden(_blank(record, name))
            blanks.append(name)
        elif channel and channel.type in ("list", "messages"):
            values[name] = _hidden([f"«{name}»"])
            blanks.append(name)
        else:
            values[name] = f"«{name}»"
            blanks.append(name)
    try:
        return Preview(redact(render(template, values)))
    except ExpressionError as error:
        if not blanks or not names <= values.keys():
            return _failure(error, template)
    wanted = ", ".join(f'"{name}"' for name in blanks)
    return Preview(f"This needs a value for {wanted}. Run the graph, and it is filled in here.", "unfilled")


def _blank(field: SchemaField, place: str) -> Json:
    """A value of the field's shape, in which each part shows as its place."""
    value = {each.name: _blank(each, f"{place}.{each.name}") for each in field.fields} or f"«{place}»"
    return [value] if field.is_list else value


def _failure(error: ExpressionError, template: str) -> Preview:
    """Without the excerpt that begins the message, since the whole template is beside it."""
    return Preview(redact(str(error).removeprefix(f"{excerpt(template)}: ")), "error")


def _hidden(value: Json) -> Json:
    """Redacted before it is used, since a template could cut a secret into pieces that nothing would find."""
    return freeze(redact_json(value))
