"""What an `llm` node's reply must fit: its own schema, or else that of the channel that gets the reply."""

from __future__ import annotations

from typing import Any

from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph

JSON_TYPES = {"list": "array"} | {it: it for it in ("string", "number", "integer", "boolean", "object")}


def reply_schema(graph: Graph, node: LlmNode) -> Any:
    """A JSON Schema, a class or a reference to one. `None` if the reply is plain text."""
    if node.schema_ is not None or (channel := graph.state.get(node.into or "")) is None:
        return node.schema_
    if isinstance(channel.schema_, dict):
        return schema_of_write(channel)
    if channel.effective_reducer == "replace":  # in a merge, the class's defaults would replace what is there
        return channel.schema_class or channel.schema_
    return schema_of_write(channel) if channel.json_schema else channel.schema_


def schema_of_write(channel: Channel) -> dict[str, Json] | None:
    """The JSON Schema of one write, as far as the channel's reducer lets that be known."""
    schema, reducer = channel.json_schema, channel.effective_reducer
    if not schema or channel.type in ("messages", "file"):
        return None
    if reducer in ("replace", "merge"):
        return ({"type": JSON_TYPES[channel.type]} if channel.type in JSON_TYPES else {}) | schema
    if reducer == "add":
        return {"type": "integer" if "integer" in (channel.type, schema.get("type")) else "number"}
    items = schema.get("items")
    if reducer not in ("append", "extend") or not (isinstance(items, dict) and items):
        return None
    shared = {key: schema[key] for key in ("$schema", "$defs", "definitions") if key in schema}
    if reducer == "extend":
        return {"type": "array", "items": items} | shared
    if items.keys() == {"$ref"}:  # providers want the type at the top
        items = schema.get("$defs", {}).get(items["$ref"].removeprefix("#/$defs/"), items)
    return shared | items
