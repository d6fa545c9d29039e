"""What the graph says of the values that a check reads, before anything has run."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from studio.errors import ExpressionError, did_you_mean
from studio.graph.expressions.compiler import parse
from studio.graph.expressions.value_types import type_of_expression
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode, SetNode
from studio.graph.model import Graph
from studio.graph.reply_schemas import reply_schema

Keys = tuple[str | int, ...]
_DEEPEST = 6  # channels that are set from channels
_GIVEN_BY = {
    **dict.fromkeys(("str", "lower", "upper", "strip", "casefold", "title", "join", "replace"), "string"),
    **dict.fromkeys(("len", "int", "float", "abs", "round", "sum", "count"), "number"),
    **dict.fromkeys(("bool", "all", "any", "startswith", "endswith"), "boolean"),
    **dict.fromkeys(("sorted", "list", "split", "splitlines"), "array"),
}
_OF_FACTS = {"cost": "number", "seconds": "number", "path": "array"}
_AS_IN_JSON = ("string", "number", "integer", "boolean", "object")
_JSON_TYPES = {"list": "array", "messages": "array", "file": "object"}


def keys_of(node: ast.AST) -> Keys:
    """`("output", "tags", 0)` for `output.tags[0]`. Empty for anything but a name with keys after it."""
    match node:
        case ast.Name(id=name):
            return (name,)
        case (
            ast.Attribute(value=inner, attr=key)
            | ast.Subscript(value=inner, slice=ast.Constant(value=str(key)))
            | ast.Call(func=ast.Attribute(value=inner, attr="get"), args=[ast.Constant(value=str(key)), *_])
        ):
            return (*keys, key) if (keys := keys_of(inner)) else ()
        case ast.Subscript(value=inner, slice=ast.Constant() | ast.UnaryOp()):
            return (*keys, 0) if (keys := keys_of(inner)) else ()
    return ()


def reads(node: ast.AST) -> Iterator[ast.AST]:
    """The longest parts of an expression that are a name with keys after it."""
    if keys_of(node):
        yield node
    elif isinstance(node, ast.Call):  # whose function or method is no value
        for part in (*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args):
            yield from reads(part)
    else:
        for child in ast.iter_child_nodes(node):
            yield from reads(child)


def type_in_check(node: ast.AST, graph: Graph) -> str:
    """The type of a part of a check, as a channel's is named, or `any` if it is not known."""
    schema = _of_fact(keys, graph) if (keys := keys_of(node)) else _of_form(node)
    kinds = schema.get("type") or ("string" if _all_text(schema.get("enum")) else "any")
    kinds = [kind for kind in (kinds if isinstance(kinds, list) else [kinds]) if kind != "null"]
    kind = kinds[0] if len(kinds) == 1 else "any"
    return "list" if kind == "array" else kind if kind in _AS_IN_JSON else "any"


def _all_text(values: Json) -> bool:
    return isinstance(values, list) and all(isinstance(each, str) for each in values)


def unknown_keys(text: str, graph: Graph) -> Iterator[tuple[str, Literal["error", "warning"]]]:
    """What a check reads that is not there. A schema may leave keys out, so that is only a warning."""
    for node in reads(parse(text)):
        if isinstance(node, ast.Call):  # `.get` allows for a missing key
            continue
        keys, shown = keys_of(node), ast.unparse(node)
        for length, key in enumerate(keys[1:], 1):
            known = _of_fact(keys[:length], graph).get("properties")
            if isinstance(key, str) and known and key not in known:
                is_channel = length == 1 and (keys[0] != "output" or graph.output is None)
                what = "a channel" if is_channel else "among its keys"
                hint = did_you_mean(key, known) or f" There are: {', '.join(known)}."
                yield f'{shown}, but "{key}" is not {what}.{hint}', "error" if is_channel else "warning"
                break


def _of_fact(keys: Keys, graph: Graph) -> dict[str, Json]:
    name, *rest = keys
    if name == "output" and graph.output:
        return _of_channel((graph.output, *rest), graph, _DEEPEST)
    if name not in ("output", "state", "input"):
        return {"type": _OF_FACTS[name]} if name in _OF_FACTS and not rest else {}
    return (
        _of_channel(tuple(rest), graph, _DEEPEST) if rest else {"type": "object", "properties": graph.state}
    )


def _of_channel(keys: Keys, graph: Graph, depth: int) -> dict[str, Json]:
    """By its own schema or type, or else by what the nodes that are known to write it agree on."""
    name, rest, channel = keys[0], keys[1:], graph.state.get(str(keys[0]))
    if channel and (found := _within(channel.json_schema, rest)):
        return found if rest or channel.type == "any" else _typed(channel.type) | found
    if channel and channel.type == "messages" and rest == (0, "content"):
        return {"type": "string"}
    written = []
    for node in (
        graph.nodes.values() if depth and (not channel or channel.effective_reducer == "replace") else ()
    ):
        if isinstance(node, LlmNode) and node.into == name:
            written.append(_within(reply_schema(graph, node) or {"type": "string"}, rest))
        elif isinstance(node, SetNode) and name in node.values:
            with suppress(ExpressionError):
                value = node.values[str(name)]
                written.append(
                    _of_value(parse(value), rest, graph, depth - 1) if isinstance(value, str) else {}
                )
    agreed = written[0] if written and all(each == written[0] for each in written) else {}
    return agreed | (_typed(channel.type) if channel and not rest else {})


def _of_value(node: ast.AST, rest: Keys, graph: Graph, depth: int) -> dict[str, Json]:
    if keys := keys_of(node):
        return _of_channel((*keys, *rest), graph, depth)
    if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
        parts = {
            str(getattr(key, "value", "")): part for key, part in zip(node.keys, node.values, strict=True)
        }
        if not rest:
            return {"type": "object", "properties": {key: {} for key in parts}}
        return _of_value(parts[str(rest[0])], rest[1:], graph, depth) if rest[0] in parts else {}
    return {} if rest else _of_form(node)


def _of_form(node: ast.AST) -> dict[str, Json]:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return {"type": _GIVEN_BY[name]} if name in _GIVEN_BY else {}
        case ast.Constant() | ast.JoinedStr() | ast.Compare() | ast.List() | ast.ListComp():
            return _typed(type_of_expression(ast.unparse(node), {}))
    return {}


def _typed(kind: str) -> dict[str, Json]:
    return {} if kind == "any" else {"type": _JSON_TYPES.get(kind, kind)}


def _within(schema: Json, keys: Keys) -> dict[str, Json]:
    definitions = schema.get("$defs", {}) if isinstance(schema, dict) else {}

    def plain(part: Json) -> dict[str, Json]:
        if not isinstance(part, dict):
            return {}
        options = [each for each in part.get("anyOf", ()) if each != {"type": "null"}]
        part = options[0] if len(options) == 1 and isinstance(options[0], dict) else part
        found = definitions.get(str(part.get("$ref")).removeprefix("#/$defs/"), part)
        return found if isinstance(found, dict) else {}

    part = plain(schema)
    for key in keys:
        part = plain(part.get("items") if isinstance(key, int) else part.get("properties", {}).get(key))
    return part
