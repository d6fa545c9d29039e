"""A channel: one named value of a graph's state."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import Field, PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter

from studio.errors import GraphError
from studio.graph.fields import Call, Function, Json, Role, Settings

ChannelType = Literal["any", "string", "number", "integer", "boolean", "list", "object", "messages", "file"]
ReducerName = Literal["replace", "append", "extend", "merge", "add"]


class Channel(Settings):
    """One named value of the state, and how writes to it combine."""

    type: ChannelType = "any"
    default: Any = None
    """What the channel reads as until it is written."""
    reducer: ReducerName | Call | Function | None = None
    """How a write combines with the value: `extend` for messages, else `replace`."""
    keep: int | None = Field(default=None, ge=1)
    """Keep only the last so many items of a list."""
    required: bool = False
    """A run cannot start without it as input."""
    description: str | None = None
    schema_: Annotated[dict[str, Any] | str | Function | None, Role.SCHEMA] = Field(None, alias="schema")
    """A JSON Schema, or a pydantic class such as `steps.py:Invoice`, that its value must fit."""

    @property
    def schema_class(self) -> Any:
        """The class that is its schema, if this process has it."""
        return self.schema_ if callable(self.schema_) else getattr(self, "imported", None)

    @property
    def json_schema(self) -> dict[str, Json] | None:
        """Its schema as JSON Schema. This imports nothing.

        Of a class that is only named, it is known in a thread's stored version, and in a graph that has been
        through `with_classes` or, in the server, `ClassSchemas.described`.
        """
        if callable(self.schema_):
            return json_schema_of(self.schema_)
        return self.schema_ if isinstance(self.schema_, dict) else getattr(self, "described", None)

    @property
    def holds_files(self) -> bool:
        """Whether it is a list of files, which its schema says as `items: {format: file}`."""
        items = self.schema_.get("items") if isinstance(self.schema_, dict) else None
        return isinstance(items, dict) and items.get("format") == "file"

    @property
    def effective_reducer(self) -> ReducerName | Call | Function:
        return self.reducer or ("extend" if self.type == "messages" else "replace")


class ClassChannel(Channel):
    """A field of a state's class, or a channel with a class for its schema, with what a file cannot say."""

    aliases: tuple[str, ...] = Field(default=(), exclude=True)
    """Other names that a write may use."""
    factory: Callable[..., Any] | None = Field(default=None, exclude=True)
    """Makes each thread's default. `default` is then one of its results, for where it cannot be called."""
    factory_reads: bool = Field(default=False, exclude=True)
    """The factory takes the other values."""
    codec: Any = Field(default=None, exclude=True, repr=False)
    """In a typed graph, the engine's `Codec` for the field's type."""
    owner: Any = Field(default=None, exclude=True, repr=False)
    """In a typed graph, the class."""
    imported: Any = Field(default=None, exclude=True, repr=False)
    """The class that its schema names."""
    described: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)
    """That class's JSON Schema."""


@lru_cache(maxsize=256)
def adapter_of(schema_class: Any) -> TypeAdapter[Any]:
    return TypeAdapter(schema_class)


@lru_cache(maxsize=256)
def json_schema_of(schema_class: Any) -> dict[str, Json]:
    try:
        return adapter_of(schema_class).json_schema()
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        why = error.message.splitlines()[0]
        raise GraphError(f"The schema must be a JSON Schema or a pydantic class: {why}") from None
