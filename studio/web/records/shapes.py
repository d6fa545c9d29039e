"""What a form draws for a JSON Schema. The schema itself still decides what is valid."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.readable import in_words, label_of

Kind = Literal[
    "text", "number", "integer", "decimal", "switch", "choice", "date", "time", "date-time",
    "fixed", "file", "json", "group", "list",
]  # fmt: skip
Schema = dict[str, Json]

_DEEPEST, _MOST_SHAPES = 8, 500
_PLAIN: dict[str, Kind] = {"string": "text", "number": "number", "integer": "integer"}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean"}


@dataclass
class Shape:
    kind: Kind
    name: str
    label: str
    hint: str = ""
    required: bool = False
    nullable: bool = False
    schema: Schema = field(default_factory=dict)  # with its reference followed, and without null
    options: list[Json] = field(default_factory=list)  # of a choice, or the one of a fixed value
    titles: list[str] = field(default_factory=list)  # of the options
    parts: list[Shape] = field(default_factory=list)  # a group's fields, or a list's one item


def shape_of(schema: Schema, name: str, value: Json) -> Shape:
    """Keys of `value` that the schema does not name get fields too, so that all of it is seen."""
    shape = _Reader(schema).shape(schema, name, [value], required=True, within=())
    shape.label, shape.nullable = name, True
    return shape


def option_key(option: Json) -> str:
    return json.dumps(option, sort_keys=True)


class _Reader:
    def __init__(self, root: Schema) -> None:
        self._root, self._count = root, 0

    def shape(
        self, given: Json, name: str, values: Sequence[Json], *, required: bool, within: tuple[int, ...]
    ) -> Shape:
        """`values` are those that the field is to show: in a list, one for each item."""
        own, values = given if isinstance(given, dict) else {}, [each for each in values if each is not None]
        forms = self._forms(own)
        real = [form for form in forms if form.get("type") != "null" and form.get("const", 0) is not None]
        schema = real[0] if len(real) == 1 else own
        title = own.get("title")  # that of a reference's target names a class, not the field
        is_made_up = not isinstance(title, str) or title == name.replace("_", " ").title()
        label = label_of(name) if is_made_up else str(title)
        hint = str(own.get("description") or schema.get("description") or "")
        shape = Shape("json", name, label, hint, required, len(real) < len(forms), schema)
        self._count += 1
        types = [form.get("type") for form in real]
        if values and all(map(is_file, values)):
            shape.kind = "file"
        elif real and all("const" in form or isinstance(form.get("enum"), list) for form in real):
            _offer(shape, real)
        elif types == ["boolean"]:
            shape.kind = "switch" if required and not shape.nullable else "choice"
            shape.options, shape.titles = [True, False], ["Yes", "No"]
        elif types == ["string"] and schema.get("format") in ("date", "time", "date-time"):
            shape.kind = schema["format"]
        elif types in (["number", "string"], ["string", "number"]):
            shape.kind, shape.schema = "decimal", real[types.index("string")]
        elif types in (["number", "integer"], ["integer", "number"]):
            shape.kind = "number"
        elif len(types) == 1 and isinstance(types[0], str) and types[0] in _PLAIN:
            shape.kind = _PLAIN[types[0]]
        elif len(types) == 1 and len(within) < _DEEPEST and self._count < _MOST_SHAPES:
            self._nest(shape, values, within)
        return shape

    def _nest(self, shape: Shape, values: Sequence[Json], within: tuple[int, ...]) -> None:
        schema = shape.schema
        named, items = schema.get("properties"), schema.get("items")
        if isinstance(named, dict) and named and schema.get("type", "object") == "object":
            if id(named) in within and not values:  # one that holds its own kind ends where its value does
                return
            records = [each for each in values if isinstance(each, dict)]
            needed = schema["required"] if isinstance(schema.get("required"), list) else []
            keys = dict.fromkeys([*named, *map(str, needed), *(key for each in records for key in each)])
            if len(keys) > _MOST_SHAPES:
                return
            shape.kind = "group"
            for key in keys:
                its = [each[key] for each in records if key in each]
                part = named[key] if key in named else _unnamed(schema, its)
                shape.parts.append(
                    self.shape(part, key, its, required=key in needed, within=(*within, id(named)))
                )
        elif (
            isinstance(items, dict) and schema.get("type", "array") == "array" and "prefixItems" not in schema
        ):
            its = [item for each in values if isinstance(each, list) for item in each]
            shape.kind, shape.parts = "list", [self.shape(items, "", its, required=True, within=(*within, 0))]

    def _forms(self, schema: Json, depth: int = 0) -> list[Schema]:
        """The schemas of which a value fits one, each with one type at most."""
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return [{}]
        for key in ("$ref", "allOf", "anyOf", "oneOf"):
            parts = [self._target(schema[key])] if key == "$ref" and key in schema else schema.get(key)
            if not isinstance(parts, list) or (key != "$ref" and "properties" in schema):
                continue
            rest = {name: part for name, part in schema.items() if name not in (key, "title")}
            if key == "allOf" or key == "$ref":
                found = [self._forms(part, depth + 1) for part in [*parts, rest]]
                if all(len(each) == 1 for each in found):
                    return [_merged([each[0] for each in found])]
                if len(parts) != 1:
                    return [{}]
            parts = [rest | part if isinstance(part, dict) else {} for part in parts]
            return [form for part in parts for form in self._forms(part, depth + 1)]
        if isinstance(types := schema.get("type"), list):
            return [schema | {"type": each} for each in types]
        return [schema]

    def _target(self, reference: Json) -> Json:
        document, *keys = unquote(str(reference)).split("/")
        target: Json = self._root if document == "#" else None
        for key in keys:
            target = (
                target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
        return target


def _merged(forms: list[Schema]) -> Schema:
    merged = {key: part for form in forms for key, part in form.items()}
    if len(named := [form["properties"] for form in forms if isinstance(form.get("properties"), dict)]) > 1:
        merged["properties"] = {key: part for each in named for key, part in each.items()}
    needed = [form["required"] for form in forms if isinstance(form.get("required"), list)]
    return merged | {"required": [key for each in needed for key in each]}


def _offer(shape: Shape, forms: list[Schema]) -> None:
    titles: dict[str, str] = {}
    for form in forms:
        for option in [form["const"]] if "const" in form else form["enum"]:
            if option is None:
                shape.nullable = True
            elif option_key(option) not in titles:
                title = form.get("title") if "const" in form and len(forms) > 1 else None
                titles[option_key(option)] = str(title or in_words(option) or "(empty)")
                shape.options.append(option)
    shape.titles = list(titles.values())
    shape.kind = "fixed" if len(titles) == 1 and shape.required and not shape.nullable else "choice"


def _unnamed(schema: Schema, values: Sequence[Json]) -> Json:
    """The schema for a key that its record's schema does not name."""
    if isinstance(others := schema.get("additionalProperties"), dict) and others:
        return others
    types = {_TYPES.get(type(each)) for each in values if each is not None}
    return {"type": types.pop()} if len(types) == 1 else {}
