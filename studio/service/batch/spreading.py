"""Spreading objects over columns: a column for each field, in the schema's order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from studio.graph.fields import Json
from studio.graph.file_values import is_file

MOST_FIELDS = 1000  # an object with more is a mapping, and stays in one cell
_DEEPEST = 8

FieldPath = tuple[str, ...]


@dataclass(frozen=True)
class Shape:
    """A part of a schema, with the whole that its references point into."""

    parts: tuple[dict[str, Json], ...] = ()  # what it refers to, and its alternatives
    root: Json = None
    within: tuple[str, ...] = ()  # the references followed to get here

    @classmethod
    def of(cls, schema: Json, root: Json = None, within: tuple[str, ...] = ()) -> Shape:
        parts, due, followed = [], [schema], list[str]()
        while due:
            if isinstance(part := due.pop(0), dict):
                root = part if root is None or "$defs" in part or "definitions" in part else root
                parts.append(part)
                due += [each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ())]
                if (reference := part.get("$ref")) and reference not in followed:
                    followed.append(reference)
                    due.append(_pointed_at(root, reference))
        return cls(tuple(parts), root, (*within, *followed))

    @property
    def format(self) -> str | None:
        return next((part["format"] for part in self.parts if "format" in part), None)

    @property
    def is_recursive(self) -> bool:
        return len(set(self.within)) < len(self.within)

    def fields(self) -> dict[str, Shape]:
        found = {name: each for part in self.parts for name, each in part.get("properties", {}).items()}
        return {name: Shape.of(each, self.root, self.within) for name, each in found.items()}

    def items(self) -> Shape:
        return Shape.of({"anyOf": [part.get("items") for part in self.parts]}, self.root, self.within)


def _pointed_at(root: Json, reference: str) -> Json:
    for name in reference.split("/")[1:]:
        root = root.get(name) if isinstance(root, dict) else None
    return root


@dataclass
class Field:
    path: FieldPath
    shape: Shape
    values: dict[int, Json] = field(default_factory=dict)  # by the object's place; none of them is null

    @property
    def holds_records(self) -> bool:
        """Whether it is a list of objects wherever it is anything."""
        if not all(isinstance(value, list) for value in self.values.values()):
            return False
        items = [item for value in self.values.values() for item in value]
        return all(map(_is_record, items)) and bool(items or self.shape.items().fields())


def _is_record(value: Json) -> bool:
    return isinstance(value, dict) and not is_file(value)


def fields_of(values: Iterable[Json], shape: Shape) -> list[Field]:
    """The fields of these values, nested ones too. A value that is no object has the empty path."""
    whole = Field((), shape, {place: value for place, value in enumerate(values) if value is not None})
    found = list(_spread(whole))
    return found if len(found) <= MOST_FIELDS else [whole]


def _spread(whole: Field) -> Iterator[Field]:
    if len(whole.path) >= _DEEPEST or whole.shape.is_recursive:
        yield whole
        return
    inner = {name: Field((*whole.path, name), shape) for name, shape in whole.shape.fields().items()}
    rest = Field(whole.path, whole.shape)
    for place, value in whole.values.items():
        if not _is_record(value):
            rest.values[place] = value
            continue
        for name, each in value.items():
            if name not in inner:
                inner[name] = Field((*whole.path, name), Shape())
            if each is not None:
                inner[name].values[place] = each
    if not inner or len(inner) > MOST_FIELDS:
        yield whole
        return
    if rest.values:
        yield rest
    for each in inner.values():
        yield from _spread(each)
