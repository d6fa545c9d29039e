"""A JSON Schema as a tree of fields, and back. A keyword that no field shows is carried along unchanged."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from studio.errors import InputError
from studio.graph.fields import Json

CHOICE, OBJECT, ANY, OTHER = "choice", "object", "any", "other"
_PLAIN = ("string", "number", "integer", "boolean")
FORMATS = ("date", "date-time", "time", "email", "uri")
"""The formats of text that count as types of their own."""
# Each says what type a value has, so it would contradict another type that the user picks.
_SHAPING = frozenset({"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"})
_OF_OBJECTS = frozenset({"properties", "required", "additionalProperties"})


@dataclass(frozen=True)
class SchemaField:
    """One property. With `is_list`, `type`, `choices` and `fields` describe its items."""

    name: str = ""
    type: str = (
        "string"  # a JSON type, one of FORMATS, CHOICE, ANY, or OTHER for one that only the JSON can say
    )
    is_list: bool = False
    required: bool = True
    description: str = ""
    choices: tuple[str, ...] = ()
    fields: tuple[SchemaField, ...] = ()
    source: Json = field(default=None, compare=False)
    """The schema that it was read from, or `None` for a new field."""

    @property
    def hidden(self) -> list[str]:
        """The keywords that only the JSON shows."""
        outer = self.source if isinstance(self.source, dict) else {}
        inner = (outer.get("items") or {}) if self.is_list else outer
        shown = {"description", "type", "items"} if self.is_list else set(inner)
        own = set() if self.type == OTHER else {"type", "enum", *(_OF_OBJECTS if self.type == OBJECT else ())}
        own |= {"format"} if self.type in FORMATS else set()
        own |= set() if self.is_list else {"description"}
        return [key for key in outer if key not in shown] + [key for key in inner if key not in own]


def _is_line(text: Json) -> bool:
    return isinstance(text, str) and text == text.strip() and len(text.splitlines()) == 1


def _are_lines(texts: Json) -> bool:
    return isinstance(texts, list) and all(map(_is_line, texts)) and len(set(texts)) == len(texts)


def _type_of(schema: Json) -> str:
    if not isinstance(schema, dict) or _SHAPING.intersection(schema) - {"type", "enum"}:
        return OTHER
    named = schema.get("type")
    if "enum" in schema:
        return (
            CHOICE if named in ("string", None) and schema["enum"] and _are_lines(schema["enum"]) else OTHER
        )
    if named == OBJECT or (named is None and "properties" in schema):
        properties = schema.get("properties", {})
        are_named = isinstance(properties, dict) and _are_lines(list(properties))
        return OBJECT if are_named and _are_lines(schema.get("required", [])) else OTHER
    if named == "string" and schema.get("format") in FORMATS:
        return str(schema["format"])
    return named if named in _PLAIN else OTHER if "type" in schema else ANY


def read_field(schema: Json, name: str = "", required: bool = True) -> SchemaField:
    is_list = (
        isinstance(schema, dict)
        and schema.get("type") == "array"
        and _SHAPING.intersection(schema) == {"type"}
        and _type_of(schema.get("items", {})) != OTHER
    )
    item = schema.get("items", {}) if is_list else schema
    kind = _type_of(item)
    properties = item.get("properties", {}) if kind == OBJECT else {}
    description = schema.get("description") if isinstance(schema, dict) else None
    return SchemaField(
        name,
        kind,
        is_list,
        required,
        description if isinstance(description, str) else "",
        tuple(item["enum"]) if kind == CHOICE else (),
        tuple(read_field(each, key, key in item.get("required", ())) for key, each in properties.items()),
        schema,
    )


def write_field(now: SchemaField) -> Json:
    """The field's schema: its source, with only what differs changed."""
    was = read_field({} if now.source is None else now.source, now.name, now.required)
    if now.source is not None and now == was and all(map(_has_same_source, now.fields, was.fields)):
        return now.source
    outer = dict(was.source) if isinstance(was.source, dict) else {"not": {}} if was.source is False else {}
    if now.type != OTHER:
        if was.is_list:
            item = outer.get("items", {})
        else:
            item = {key: value for key, value in outer.items() if key != "description" or not now.is_list}
            outer = {key: value for key, value in outer.items() if key not in item}
        item = _write_item(item, was, now)
        if now.is_list:
            outer = {"type": "array"} | outer | ({"items": item} if item or "items" in outer else {})
        else:
            outer = item | {key: value for key, value in outer.items() if key not in ("type", "items")}
    if now.description != was.description:
        _put(outer, "description", now.description)
    return outer


def _has_same_source(now: SchemaField, was: SchemaField) -> bool:
    return now.source == was.source and all(map(_has_same_source, now.fields, was.fields))


def _write_item(source: dict[str, Json], was: SchemaField, now: SchemaField) -> dict[str, Json]:
    item = dict(source)
    if now.type != was.type:
        stale = _SHAPING | (_OF_OBJECTS if now.type != OBJECT or was.type == OTHER else set()) | {"items"}
        item = {} if now.type == ANY else {"type": "string" if now.type in (CHOICE, *FORMATS) else now.type}
        if was.type in FORMATS or now.type in FORMATS:
            stale |= {"format"}
            item |= {"format": now.type} if now.type in FORMATS else {}
        item |= {key: value for key, value in source.items() if key not in stale}
    if now.type == CHOICE:
        _put(item, "enum", list(dict.fromkeys(now.choices)))
    if now.type == OBJECT:
        properties: dict[str, Json] = {}
        for each in now.fields:
            if each.name in properties:
                raise InputError(f'The field "{each.name}" is there twice.')
            properties[each.name] = write_field(each)
        wanted = [each.name for each in now.fields if each.required]
        shown = {each.name for each in (*was.fields, *now.fields)}
        required = [name for name in item.get("required", ()) if name in wanted or name not in shown]
        _put(item, "properties", properties)
        _put(item, "required", list(dict.fromkeys([*required, *wanted])))
    return item


def _put(schema: dict[str, Json], key: str, value: Json) -> None:
    if value:
        schema[key] = value
    elif schema.get(key):
        del schema[key]


def with_sources(fields: tuple[SchemaField, ...], known: tuple[SchemaField, ...]) -> tuple[SchemaField, ...]:
    """Fields that were entered anew, each with the source of the known one of its name or its place."""
    names, by_name = {each.name for each in fields}, {each.name: each for each in known}
    renamed = {place: each for place, each in enumerate(known) if each.name not in names}
    return tuple(
        replace(each, source=was.source, fields=with_sources(each.fields, was.fields))
        if each.source is None and (was := by_name.get(each.name) or renamed.get(place))
        else each
        for place, each in enumerate(fields)
    )


def fields_of(schema: Json, is_list: bool = False) -> tuple[SchemaField, ...] | None:
    """The fields of an object's schema or, with `is_list`, of a table's. `None` if it is neither."""
    root = read_field({} if schema is None else schema)
    return (
        root.fields
        if root.type in (OBJECT, ANY) and (schema in (None, {}) or root.is_list == is_list)
        else None
    )


def with_fields(schema: Json, fields: tuple[SchemaField, ...], is_list: bool = False) -> Json:
    """The schema with these fields. Without its last field it is no schema, unless it says more."""
    root = read_field({} if schema is None else schema)
    if not fields and not root.fields:
        return schema
    if not fields and not root.hidden and not root.description:
        return None
    return write_field(replace(root, type=OBJECT, is_list=is_list, fields=fields))
