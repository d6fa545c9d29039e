"""A declared type, as pydantic needs it in order to read and write its values as JSON."""

from __future__ import annotations

import re
from functools import partial
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import ConfigDict, PlainSerializer, PlainValidator, with_config
from typing_extensions import TypedDict, get_type_hints, is_typeddict

from studio.engine.typed.langchain import from_langchain, is_message_class, to_langchain


def message_classes(hint: Any) -> tuple[type, ...]:
    """LangChain's classes that the hint stands for. Empty if it stands for anything else too."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return message_classes(parts[0])
    if origin in (Union, UnionType):
        found = [message_classes(part) for part in parts]
        return tuple(kind for kinds in found for kind in kinds) if all(found) else ()
    return (hint,) if is_message_class(hint) else ()


def readable(hint: Any, within: tuple[Any, ...] = ()) -> Any:
    if classes := message_classes(hint):
        return Annotated[Any, PlainValidator(partial(_message, classes)), PlainSerializer(from_langchain)]
    if is_typeddict(hint):  # before Python 3.12, pydantic refuses those of `typing`
        return dict if hint in within else _typed_dict(hint, (*within, hint))
    origin, parts = get_origin(hint), get_args(hint)
    changed = tuple(readable(part, within) for part in parts)
    if all(new is old for new, old in zip(changed, parts, strict=True)):
        return hint
    maker: Any = Union if origin is UnionType else origin
    return maker[changed[0] if len(changed) == 1 else changed]


def _message(classes: tuple[type, ...], given: object) -> object:
    if not isinstance(message := to_langchain(given), classes) and message.type != "remove":
        raise ValueError(f"it is a message of the class {type(message).__name__}")
    return message


def _typed_dict(hint: Any, within: tuple[Any, ...]) -> Any:
    fields = {
        name: readable(part, within) for name, part in get_type_hints(hint, include_extras=True).items()
    }
    make: Any = TypedDict
    copy = make(hint.__name__, fields)
    copy.__required_keys__ = hint.__required_keys__
    return with_config(getattr(hint, "__pydantic_config__", ConfigDict(extra="allow")))(copy)


def name_of(hint: Any) -> str:
    """The type as its user wrote it, without the names of modules."""
    origin, parts = get_origin(hint), get_args(hint)
    if len(message_classes(hint)) > 3:
        return "AnyMessage"
    if origin is Annotated:
        return name_of(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(name_of, parts))
    if isinstance(origin, type) and parts:
        return f"{origin.__name__}[{', '.join(map(name_of, parts))}]"
    if isinstance(hint, type):
        return "None" if hint is type(None) else hint.__name__
    return "..." if hint is ... else re.sub(r"^typing\w*\.", "", repr(hint))
