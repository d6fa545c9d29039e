"""Channels from what a Python user has: a dict of them, a TypedDict or a pydantic class."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, ForwardRef, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typing_extensions import ReadOnly, get_type_hints, is_typeddict

from studio.errors import GraphError
from studio.graph.channels import Channel, ReducerName
from studio.graph.files.from_data import make

_QUALIFIERS = (Required, NotRequired, ReadOnly)
_TYPES = (
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (str, "string"),
    (Mapping | BaseModel, "object"),
    (Sequence, "list"),
)
_EMPTY: dict[str, object] = {
    "list": [],
    "messages": [],
    "object": {},
    "integer": 0,
    "number": 0,
    "string": "",
}


def channels_of(schema: object) -> dict[str, Channel]:
    if schema is None or schema is dict:
        return {}
    if isinstance(schema, Mapping):
        return {name: _given_channel(name, each) for name, each in schema.items()}
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        schema.model_rebuild(raise_errors=False)  # for the names that were defined after the class
        return {name: _field_channel(name, field) for name, field in schema.model_fields.items()}
    if is_typeddict(schema):
        try:
            hints = get_type_hints(schema, include_extras=True)
        except NameError as error:
            raise _unreadable(str(error)) from None
        return {name: _channel(hint, []) for name, hint in hints.items()}
    raise GraphError(
        f"{schema!r} does not describe a state. Give a dict of Channels, a TypedDict or a pydantic class."
    )


def _unreadable(why: str) -> GraphError:
    advice = "Import it at the top of the module, outside `if TYPE_CHECKING:`."
    return GraphError(f"The state's types cannot be read: {why}. {advice}")


def _given_channel(name: str, given: object) -> Channel:
    if not isinstance(given, Channel | Mapping):
        raise GraphError(
            f'The channel "{name}" is {given!r:.80}. Give a Channel, such as Channel(default=0).'
        )
    return given if isinstance(given, Channel) else make(Channel, given)


def _field_channel(name: str, field: Any) -> Channel:
    # An undefined type can pass for any, but not if that would lose the reducer that is written beside it.
    hint = field.annotation
    is_lost = isinstance(hint, ForwardRef) and "Annotated[" in hint.__forward_arg__
    if is_lost or any(isinstance(mark, ForwardRef) for mark in field.metadata):
        raise _unreadable(f'the annotation of "{name}" has a name that is not defined')
    given = (
        {}
        if field.is_required()
        else {"default": to_jsonable_python(field.get_default(call_default_factory=True, validated_data={}))}
    )
    return _channel(
        field.annotation, field.metadata, required=field.is_required(), description=field.description, **given
    )


def _channel(hint: Any, marks: list[Any], **fields: Any) -> Channel:
    while True:
        origin, parts = get_origin(hint), [part for part in get_args(hint) if part is not type(None)]
        if origin is Annotated:
            marks = [*marks, *parts[1:]]
        elif origin not in _QUALIFIERS and not (origin in (Union, UnionType) and len(parts) == 1):
            break
        hint = get_args(hint)[0] if origin is Annotated else parts[0]
    fields["type"] = _type_of(hint)
    for mark in marks:
        if isinstance(mark, Channel):
            fields |= {name: getattr(mark, name) for name in mark.model_fields_set}
        elif getattr(mark, "__name__", "") == "add_messages":
            fields |= {"type": "messages", "reducer": "extend"}
        elif mark in (operator.add, operator.iadd, operator.concat):
            fields["reducer"] = {"list": "extend", "integer": "add", "number": "add"}.get(
                fields["type"], operator.add
            )
        elif (isinstance(mark, str) and mark in get_args(ReducerName)) or (
            callable(mark) and not isinstance(mark, type)
        ):
            fields["reducer"] = mark
    if fields.get("reducer", "replace") != "replace":
        fields.setdefault("default", _EMPTY.get(fields["type"]))
    return make(Channel, fields)


def _type_of(hint: Any) -> str:
    if get_origin(hint) is Literal:
        types = {_type_of(type(value)) for value in get_args(hint)}
        return types.pop() if len(types) == 1 else "any"
    kind = get_origin(hint) or hint
    return next((name for base, name in _TYPES if isinstance(kind, type) and issubclass(kind, base)), "any")
