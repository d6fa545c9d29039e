"""The routes that a router or a switch can pick, where it reads a choice in a record."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import lru_cache
from keyword import iskeyword

from studio.graph.kinds import LlmNode, Node, SwitchNode, WorkNode
from studio.graph.mentions import channels_written
from studio.graph.model import Graph
from studio.graph.python.parsing import parse_expression
from studio.graph.reply_schemas import reply_schema
from studio.graph.schema_fields import CHOICE, OBJECT, SchemaField, read_field


@lru_cache(maxsize=1024)
def _keys_read(expression: str) -> tuple[str, ...]:
    """`verdict.next` or `verdict["next"]` as its channel and keys. Empty for any other expression."""
    try:
        part = parse_expression(expression.strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()
    keys: list[str] = []
    while True:
        match part:
            case ast.Name(id=name):
                return (name, *reversed(keys))
            case (
                ast.Attribute(value=part, attr=key)
                | ast.Subscript(value=part, slice=ast.Constant(value=str(key)))
            ):
                keys.append(key)
            case _:
                return ()


def _routes_of(field: SchemaField) -> tuple[str, ...]:
    if field.type == "boolean" and not field.is_list:
        return ("true", "false")
    return field.choices if field.type == CHOICE else ()


def _choices_at(graph: Graph, writer: Node, keys: tuple[str, ...]) -> tuple[str, ...]:
    if not (isinstance(writer, LlmNode) and writer.into == keys[0]):
        return ()
    if (channel := graph.state.get(keys[0])) and channel.effective_reducer not in ("replace", "merge"):
        return ()
    return _choices_in(reply_schema(graph, writer), keys)


def _choices_in(schema: object, keys: tuple[str, ...]) -> tuple[str, ...]:
    field = read_field(schema)
    for key in keys[1:]:
        if field.is_list or not (found := [each for each in field.fields if each.name == key]):
            return ()
        field = found[0]
    return _routes_of(field)


def _keys_of(node: Node) -> tuple[str, ...]:
    picker = (
        node.value if isinstance(node, SwitchNode) else node.router if isinstance(node, WorkNode) else None
    )
    return _keys_read(picker) if isinstance(picker, str) else ()


def certain_routes(graph: Graph, node: Node) -> tuple[str, ...]:
    """All that a node can pick, if its router reads a choice in its own reply."""
    return _choices_at(graph, node, keys) if (keys := _keys_of(node)) else ()


def offered_routes(graph: Graph, node: Node) -> tuple[str, ...]:
    """The choices of the field that a node routes on, in its channel's schema or in a reply to it."""
    if not (keys := _keys_of(node)):
        return ()
    writers = (each for each in graph.nodes.values() if type(each) is LlmNode)
    theirs = (route for writer in writers for route in _choices_at(graph, writer, keys))
    declared = _choices_in(channel.schema_, keys) if (channel := graph.state.get(keys[0])) else ()
    return _choices_at(graph, node, keys) or declared or tuple(dict.fromkeys(theirs))


def reply_schemas(graph: Graph) -> list[object]:
    """All that `offered_routes` reads of a graph, besides the node itself."""
    replies = [
        (node.into, node.schema_, graph.state.get(node.into or ""))
        for node in graph.nodes.values()
        if type(node) is LlmNode and node.schema_
    ]
    return [*replies, *((name, channel) for name, channel in graph.state.items() if channel.schema_)]


def routers_for(graph: Graph, node: Node) -> dict[str, str]:
    """By the name of each choice or yes-or-no field of a node's reply, the router that reads it."""
    if not (isinstance(node, LlmNode) and _is_word(node.into or "")):
        return {}
    if (channel := graph.state.get(node.into or "")) and channel.effective_reducer in ("append", "extend"):
        return {}
    root = read_field(reply_schema(graph, node))
    return {
        field.name: _reading(node.into or "", field.name)
        for field in (root.fields if root.type == OBJECT and not root.is_list else ())
        if _routes_of(field)
    }


def missing_field(graph: Graph, node: LlmNode) -> str | None:
    """The field of its own reply that a node's router reads, if its schema does not have it."""
    keys, channel = _keys_of(node), graph.state.get(node.into or "")
    if not keys or keys[0] != node.into or (channel and channel.effective_reducer != "replace"):
        return None
    field = read_field(reply_schema(graph, node))
    for key in keys[1:]:
        if field.is_list or not field.fields:
            break
        if not (found := [each for each in field.fields if each.name == key]):
            return key
        field = found[0]
    return None


def pickers_following(graph: Graph, name: str, now: Node) -> dict[str, dict[str, str]]:
    """By node, the `router` or `value` that reads the same field once the node `name` has become `now`."""
    was = graph.nodes[name]
    if not (isinstance(was, LlmNode) and isinstance(now, LlmNode) and was.into):
        return {}
    is_only_writer = sum(was.into in channels_written(node) for node in graph.nodes.values()) == 1
    return pickers_of_channel(
        graph.nodes if is_only_writer else {name: was}, was.into, was.schema_, now.schema_
    )


def pickers_of_channel(
    nodes: Mapping[str, Node], channel: str, was: object, now: object
) -> dict[str, dict[str, str]]:
    """By node, the `router` or `value` that reads the same field once the channel's schema is `now`."""
    before, after = read_field(was), read_field(now)
    return {
        reader: {"value" if isinstance(node, SwitchNode) else "router": _reading(channel, *renamed)}
        for reader, node in nodes.items()
        if (keys := _keys_of(node))[:1] == (channel,)
        and (renamed := _renamed_keys(before, after, keys[1:])) != keys[1:]
    }


def _renamed_keys(before: SchemaField, after: SchemaField, keys: tuple[str, ...]) -> tuple[str, ...]:
    old, new = ([each.name for each in field.fields] for field in (before, after))
    if not keys or keys[0] not in old or len(old) != len(new):
        return keys
    place = old.index(keys[0])
    if new[place] != keys[0] and (keys[0] in new or new[place] in old):
        return keys
    return new[place], *_renamed_keys(before.fields[place], after.fields[place], keys[1:])


def _reading(channel: str, *keys: str) -> str:
    return channel + "".join(f".{key}" if _is_word(key) else f"[{key!r}]" for key in keys)


def _is_word(name: str) -> bool:
    return name.isidentifier() and not iskeyword(name) and not name.startswith("_")
