"""Channels from what a Python user has: a dict of them, a TypedDict, a dataclass or a pydantic class."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from types import UnionType
from typing import Annotated, Any, ForwardRef, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    PlainSerializer,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    RootModel,
    WrapSerializer,
)
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from typing_extensions import ReadOnly, get_type_hints, is_typeddict

from studio.engine.typed.codec import Codec, plain
from studio.engine.typed.hints import message_classes
from studio.engine.typed.langchain import base_message, is_add_messages
from studio.engine.values import Unstorable
from studio.errors import GraphError
from studio.graph.channels import Channel, ClassChannel, ReducerName
from studio.graph.file_values import FileValue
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
_ADDITIONS = {"list": "extend", "messages": "extend", "integer": "add", "number": "add"}
_EMPTY: dict[str, object] = {
    "list": [],
    "messages": [],
    "object": {},
    "integer": 0,
    "number": 0,
    "string": "",
}


def channels_of(schema: object, typed: bool = False) -> dict[str, Channel]:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        schema.model_rebuild(raise_errors=False)  # for the names that were defined after the class
        fields = dict(schema.model_fields)
    elif isinstance(schema, type) and is_dataclass(schema):
        fields = _dataclass_fields(schema)
    elif is_typeddict(schema):
        owner = schema if typed else None
        return {name: _channel(name, hint, [], owner) for name, hint in _hints(schema).items()}
    elif typed:
        raise GraphError(
            "typed=True takes its types from the state's class. Give a TypedDict, a dataclass or a "
            "pydantic class, as in StateGraph(State, typed=True)."
        )
    elif schema is None or schema is dict:
        return {}
    elif isinstance(schema, Mapping):
        return {name: _given_channel(name, each) for name, each in schema.items()}
    else:
        raise GraphError(
            f"{schema!r} does not describe a state. "
            "Give a dict of Channels, a TypedDict, a dataclass or a pydantic class."
        )
    return {name: _field_channel(name, field, schema if typed else None) for name, field in fields.items()}


def _hints(schema: object) -> dict[str, Any]:
    try:
        return get_type_hints(schema, include_extras=True)
    except NameError as error:
        raise _unreadable(str(error)) from None


def _dataclass_fields(schema: Any) -> dict[str, FieldInfo]:
    hints, fields = _hints(schema), {}
    for field in dataclasses.fields(schema):
        if field.default is field.default_factory is dataclasses.MISSING:
            fields[field.name] = FieldInfo.from_annotation(hints[field.name])
            if not field.init:  # nobody could give it
                fields[field.name].default = None
        else:
            default: Any = field.default if isinstance(field.default, FieldInfo) else field
            fields[field.name] = FieldInfo.from_annotated_attribute(hints[field.name], default)
    return fields


def _unreadable(why: str) -> GraphError:
    advice = "Import it at the top of the module, outside `if TYPE_CHECKING:`."
    return GraphError(f"The state's types cannot be read: {why}. {advice}")


def _given_channel(name: str, given: object) -> Channel:
    if not isinstance(given, Channel | Mapping):
        raise GraphError(
            f'The channel "{name}" is {given!r:.80}. Give a Channel, such as Channel(default=0).'
        )
    return given if isinstance(given, Channel) else make(Channel, given)


def _field_channel(name: str, field: FieldInfo, owner: object) -> Channel:
    # An undefined type can pass for any, but not if that would lose the reducer that is written beside it.
    hint: Any = field.annotation
    is_lost = isinstance(hint, ForwardRef) and "Annotated[" in hint.__forward_arg__
    if is_lost or any(isinstance(mark, ForwardRef) for mark in field.metadata):
        raise _unreadable(f'the annotation of "{name}" has a name that is not defined')
    given: dict[str, Any] = {"required": field.is_required(), "description": field.description}
    if field.default_factory_takes_validated_data:
        given |= {"default": None, "factory_reads": True}
    elif not field.is_required():
        default = field.get_default(call_default_factory=True, validated_data={})
        given["default"] = to_jsonable_python(default) if owner is None else plain(default)
    if field.default_factory not in (None, list, dict, set, tuple):
        given["factory"] = field.default_factory
    if aliases := _aliases(field):
        given["aliases"] = aliases
    marks = [*field.metadata, *([Field(discriminator=field.discriminator)] if field.discriminator else [])]
    return _channel(name, hint, marks, owner, **given)


def _aliases(field: FieldInfo) -> tuple[str, ...]:
    alias = field.validation_alias or field.alias
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return tuple(choice for choice in choices if isinstance(choice, str))


def _channel(name: str, hint: Any, marks: list[Any], owner: object, **fields: Any) -> Channel:
    """`owner` is the state's class, if the graph is typed."""
    optional = False
    while True:
        origin, parts = get_origin(hint), [part for part in get_args(hint) if part is not type(None)]
        if origin is Annotated:
            marks = [*marks, *parts[1:]]
        elif origin not in _QUALIFIERS and not (origin in (Union, UnionType) and len(parts) == 1):
            break
        optional |= origin in (Union, UnionType)
        hint = get_args(hint)[0] if origin is Annotated else parts[0]
    fields["type"] = _type_of(hint)
    if fields["type"] == "list" and get_args(hint) == (FileValue,):
        fields["schema_"] = {"type": "array", "items": {"format": "file"}}
    if owner is not None:
        fields |= _typed(name, hint, marks, optional) | {"owner": owner}
    for mark in marks:
        if isinstance(mark, Channel):
            fields |= {name: getattr(mark, name) for name in mark.model_fields_set}
        elif getattr(mark, "__name__", "") == "add_messages":
            fields |= {"type": "messages", "reducer": "extend"}
        elif mark in (operator.add, operator.iadd, operator.concat):
            fields["reducer"] = _ADDITIONS.get(fields["type"], operator.add)
        elif (isinstance(mark, str) and mark in get_args(ReducerName)) or (
            callable(mark) and not isinstance(mark, type)
        ):
            fields["reducer"] = mark
    # An empty value might not fit a schema.
    if fields.get("reducer", "replace") != "replace" and fields.get("schema_") is None:
        fields.setdefault("default", _empty(fields["type"], fields.get("codec")))
    return make(Channel if fields.keys() <= Channel.model_fields.keys() else ClassChannel, fields)


def _typed(name: str, hint: Any, marks: list[Any], optional: bool) -> dict[str, Any]:
    if any(map(is_add_messages, marks)) and not message_classes(next(iter(get_args(hint)), None)):
        hint = list[base_message()]  # type: ignore[misc]
    constraints = [mark for mark in marks if not (callable(mark) or isinstance(mark, Channel | str))]
    try:
        codec = Codec(hint, constraints, optional)
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        why = error.message.splitlines()[0].partition(". ")[0]
        raise GraphError(
            f'The type of "{name}" cannot be stored as JSON: {why}. Declare a type that pydantic '
            "knows, and keep such things as clients and connections outside the state."
        ) from None
    fields: dict[str, Any] = {"codec": codec}
    if (item := codec.unconstrained.item) and item.is_message:
        fields |= {"type": "messages", "reducer": "replace"}
    elif (isinstance(hint, type) and issubclass(hint, bytes | RootModel)) or any(
        isinstance(mark, PlainSerializer | WrapSerializer) for mark in marks
    ):
        fields["type"] = "any"  # its JSON may be of another type than it is
    elif is_dataclass(hint):
        fields["type"] = "object"
    return fields


def _empty(type_name: str, codec: Codec | None) -> object:
    """What a channel with a reducer begins with."""
    if codec is None:
        return _EMPTY.get(type_name)
    empty = _EMPTY.get(type_name, [])  # which a set takes
    try:
        return empty if isinstance(codec.decode(empty), set | frozenset) or type_name in _EMPTY else None
    except Unstorable:
        return None


def _type_of(hint: Any) -> str:
    if hint is FileValue:
        return "file"
    if get_origin(hint) is Literal:
        types = {_type_of(type(value)) for value in get_args(hint)}
        return types.pop() if len(types) == 1 else "any"
    kind = get_origin(hint) or hint
    return next((name for base, name in _TYPES if isinstance(kind, type) and issubclass(kind, base)), "any")
