"""Says in plain words why a value does not fit its schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from studio.graph.fields import Json

Path = tuple[str | int, ...]

_TYPES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "empty",
}
_FORMATS = {
    "date": "a date such as 2026-11-04",
    "date-time": "a date and time such as 2026-11-04T14:30:00",
    "time": "a time such as 14:30:00",
    "email": "an email address such as ada@example.com",
    "idn-email": "an email address such as ada@example.com",
    "uri": "an address such as https://example.com/page",
    "uri-reference": "an address or a path such as /page",
    "uuid": "a UUID such as 123e4567-e89b-12d3-a456-426614174000",
    "ipv4": "an IP address such as 192.0.2.1",
    "ipv6": "an IP address such as 2001:db8::1",
    "regex": "a regular expression",
    "file": "a file",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "pattern": "must match the pattern {}",
    "minLength": "must have at least {} character{}",
    "maxLength": "must have at most {} character{}",
    "minItems": "must have at least {} item{}",
    "maxItems": "must have at most {} item{}",
    "minProperties": "must have at least {} field{}",
    "maxProperties": "must have at most {} field{}",
    "uniqueItems": "must not have the same item twice",
}
_MOST_CHOICES = 12


@dataclass(frozen=True)
class Fault:
    path: Path
    """The keys and indexes that lead to the field. Empty for the whole value."""
    message: str
    """A sentence to show under the field."""

    def __str__(self) -> str:
        """The sentence, with the field's place if its name alone does not tell it."""
        if len(self.path) < 2:
            return self.message
        place = ", ".join(f"item {key + 1}" if isinstance(key, int) else key for key in self.path[:-1])
        return f"{self.message.removesuffix('.')} (in {place})."


def label_of(name: str, schema: Json = None) -> str:
    """What people call a field: its title, or else `due_date` as "Due date"."""
    if isinstance(schema, dict) and isinstance(title := schema.get("title"), str) and title:
        return title
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def subject_of(path: Path, name: str, schema: Json = None) -> str:
    if not path:
        return label_of(name) or "The value"
    if isinstance(path[-1], int):
        return f"Item {path[-1] + 1}"
    is_record = isinstance(schema, dict) and ("properties" in schema or "enum" in schema)
    return label_of(path[-1], None if is_record else schema)  # pydantic titles those by their class


def faults_of(error: Any, name: str) -> Iterator[Fault]:
    """The faults that one of jsonschema's errors stands for."""
    path: Path = tuple(error.absolute_path)
    keyword, wanted, value = error.validator, error.validator_value, error.instance
    if keyword == "required" and isinstance(wanted, list):
        for key in wanted:
            if key not in value:
                field = error.schema.get("properties", {}).get(key)
                yield Fault((*path, key), f"{subject_of((key,), name, field)} is needed.")
    elif keyword == "additionalProperties":
        known, patterns = error.schema.get("properties", {}), error.schema.get("patternProperties", {})
        for key in value:
            if key not in known and not any(re.search(pattern, key) for pattern in patterns):
                yield Fault((*path, key), f'"{key}" is not one of the fields.')
    elif keyword in ("anyOf", "oneOf") and len(meant := _meant(error)) == 1:
        for each in meant[0]:
            yield from faults_of(each, name)
    else:
        yield Fault(path, f"{subject_of(path, name, error.schema)} {_cause(error)}.")


def _meant(error: Any) -> list[list[Any]]:
    """The errors of each alternative that has the value's type."""
    alternatives: dict[int, list[Any]] = {}
    for each in error.context:
        alternatives.setdefault(each.relative_schema_path[0] if each.relative_schema_path else -1, []).append(
            each
        )
    return [found for found in alternatives.values() if not any(map(_is_of_type, found))]


def _is_of_type(error: Any) -> bool:
    return error.validator == "type" and not error.relative_path


def _cause(error: Any) -> str:
    keyword, wanted = error.validator, error.validator_value
    is_union = keyword in ("anyOf", "oneOf") and error.context and not _meant(error)
    if error.instance is None and (keyword in ("type", "enum") or is_union):
        return "is needed"
    if keyword == "type" or is_union:
        errors = filter(_is_of_type, error.context) if is_union else [error]
        kinds = list(dict.fromkeys(kind for each in errors for kind in _kinds(each.schema)))
        return f"must be {_either([kind for kind in kinds if kind != 'empty'] or kinds)}"
    if keyword == "format":
        return f"must be {_FORMATS[wanted]}"
    if keyword in ("enum", "const"):
        choices = [
            json.dumps(each, ensure_ascii=False) for each in (wanted if keyword == "enum" else [wanted])
        ]
        if len(choices) > _MOST_CHOICES:
            return f"must be one of its {len(choices)} choices, such as {_either(choices[:3])}"
        return f"must be {_either(choices)}"
    if keyword == "minLength" and wanted == 1:
        return "is needed"
    if keyword in _BOUNDS:
        return _BOUNDS[keyword].format(wanted, "" if wanted == 1 else "s")
    if keyword in ("anyOf", "oneOf"):
        return f"must have {'one' if error.context else 'only one'} of the forms that its schema allows"
    if keyword in ("not", None):
        return "has a value that is not allowed"
    return f"does not fit its schema: {error.message[:200]}"


def _kinds(schema: dict[str, Json]) -> list[str]:
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    formatted = _FORMATS.get(schema.get("format", ""))
    return [
        formatted if formatted and each in ("string", "object") else _TYPES.get(each, each) for each in types
    ]


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
