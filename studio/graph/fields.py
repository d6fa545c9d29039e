"""The building blocks of the graph model.

A field's `Role` says what its text means. Checks, renames and the inspector read the role, so none of
them needs to know the node kinds.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictFloat, StrictInt, ValidationError
from pydantic.json_schema import SkipJsonSchema

from studio.errors import GraphError
from studio.graph.field_errors import as_graph_error

START = "START"
END = "END"
FINISH = "FINISH"
RESERVED = frozenset({START, END, FINISH})

Json: TypeAlias = Any
Function: TypeAlias = SkipJsonSchema[Callable[..., Any]]


class Role(Enum):
    EXPRESSION = "expression"
    EXPRESSIONS = "expressions"  # a list of them
    TEMPLATE = "template"  # Jinja text; in an object or list, every string within
    FUNCTION = "function"  # "steps.py:grade", "package.module:grade" or a callable
    READS = "reads"  # the name of a channel that is read, or a list of them
    WRITES = "writes"  # the name of a channel that is written, or a list of them
    ASSIGNMENTS = "assignments"  # {channel written: expression}
    INPUTS = "inputs"  # {the subgraph's channel: expression}
    OUTPUTS = "outputs"  # {channel written: the subgraph's channel}
    AGENT = "agent"
    GRAPH = "graph"
    SCHEMA = "schema"


class Settings(BaseModel):
    """The base of every part of a graph file. Parts are immutable: an edit makes a changed copy."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    if not TYPE_CHECKING:

        def __init__(self, /, *unnamed, **data):
            if unnamed:
                name, first = type(self).__name__, next(iter(type(self).model_fields))
                raise GraphError(f"{name} takes its settings by name, as in {name}({first}=...).")
            try:
                super().__init__(**data)
            except ValidationError as error:
                raise as_graph_error(error, type(self), data) from None

        __init__.__pydantic_base_init__ = True  # so that validating a file does not go through it

    @classmethod
    def role(cls, field: str) -> Role | None:
        return next((mark for mark in cls.model_fields[field].metadata if isinstance(mark, Role)), None)


@cache
def roles_of(settings: type[Settings]) -> tuple[tuple[str, str, Role], ...]:
    """The attribute, the name in a file and the role of each field that has a role."""
    fields = settings.model_fields.items()
    return tuple((name, field.alias or name, role) for name, field in fields if (role := settings.role(name)))


class Call(Settings):
    """A Python function in the place of an expression."""

    call: str


def as_name(value: object) -> object:
    """A name or a route as text, since YAML reads `true` and `404` as a boolean and a number."""
    if type(value) is str:
        return value
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | float) else value


Name = Annotated[str, BeforeValidator(as_name)]
Duration: TypeAlias = str | StrictInt | StrictFloat  # as it was written. `times.seconds_of` reads it.


def _as_call(value: object) -> object:
    return Call(**value) if isinstance(value, dict) and value.keys() == {"call"} else value


# Text is an expression; any other JSON value stands for itself.
Expression = Annotated[
    str | Call | Function | bool | int | float | list[Any] | dict[str, Any] | None,
    BeforeValidator(_as_call),
]
