"""What can be known of a value's type before a run. `any` stands for unknown, and fits everything."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import lru_cache

from studio.graph.channels import Channel
from studio.graph.expressions.compiler import CONSTANTS, parse

_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", list: "list", dict: "object"}
_COMPATIBLE = ({"integer", "number"}, {"list", "messages"}, {"object", "file"})
REDUCER_TYPES = {"append": "list", "extend": "list", "merge": "object", "add": "number"}
"""The type of channel that each reducer works on."""


def fits(given: str, wanted: str) -> bool:
    """Whether a value of the type `given` could be one of the type `wanted`."""
    return "any" in (given, wanted) or given == wanted or {given, wanted} in _COMPATIBLE


def type_of(value: object) -> str:
    return next((name for kind, name in _KINDS.items() if isinstance(value, kind)), "any")


def accepted_by(channel: Channel) -> str:
    """The type that a write to the channel must have."""
    reducer = channel.effective_reducer
    if reducer == "replace":
        return channel.type
    if not isinstance(reducer, str) or reducer == "append" or channel.type == "messages":
        return "any"
    return REDUCER_TYPES[reducer]


_parsed = lru_cache(maxsize=4096)(parse)


def type_of_expression(expression: object, state: Mapping[str, Channel]) -> str:
    """The type of a well-formed expression's result."""
    if not isinstance(expression, str):
        return type_of(expression)
    match _parsed(expression):
        case ast.Constant(value=value):
            return type_of(value)
        case ast.Name(id=name) if name in CONSTANTS:
            return type_of(CONSTANTS[name])
        case ast.Name(id=name) if name in state:
            return state[name].type
        case ast.JoinedStr():
            return "string"
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return "boolean"
        case ast.List() | ast.ListComp() | ast.Tuple():
            return "list"
        case ast.Dict() | ast.DictComp():
            return "object"
    return "any"
