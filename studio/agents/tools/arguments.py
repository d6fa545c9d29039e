"""A call's arguments, read by the JSON Schema of the tool's parameters. None of it runs user code."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from studio.graph.fields import Json
from studio.text.strict_json import parse_json

_FORMATS = {"date": date, "date-time": datetime, "time": time, "duration": timedelta, "uuid": UUID}


class Parameters:
    def __init__(self, schema: dict[str, Json]) -> None:
        self._schema = schema
        self.declared: dict[str, Json] = {
            name: part for form in self._forms(schema) for name, part in form.get("properties", {}).items()
        }

    def defaults(self) -> dict[str, Json]:
        parts = self.declared.items()
        return {name: part["default"] for name, part in parts if isinstance(part, dict) and "default" in part}

    def types(self, name: str) -> set[str]:
        """The JSON types that a parameter takes. Empty if it does not say."""
        return _types(self._forms(self.declared.get(name)))

    def mended(self, arguments: dict[str, Json]) -> dict[str, Json]:
        """Undo two habits of models: JSON sent as text, and null for what they mean to leave out."""
        mended: dict[str, Json] = self._mended(arguments, self._schema)
        return mended

    def faults(self, arguments: dict[str, Json], among: Collection[str] | None = None) -> str:
        """What does not fit, in all the arguments or only in some. Empty if they fit."""
        from jsonschema import Draft202012Validator, validators
        from jsonschema.exceptions import best_match
        from referencing import Registry

        try:
            kind = validators.validator_for(self._schema, default=Draft202012Validator)
            # With the default registry, a `$ref` would be downloaded.
            validator = kind(self._schema, registry=Registry(), format_checker=_format_checker())
            errors = list(validator.iter_errors(arguments))
        except Exception as error:  # an MCP server may send any schema
            return f"the tool's own schema cannot be read: {error}"
        wanted = [error for error in errors if among is None or (error.path and error.path[0] in among)]
        return "; ".join(
            ": ".join(filter(None, (".".join(map(str, error.absolute_path)), error.message[:200])))
            for error in (best_match([each]) for each in wanted[:5])
        )

    def _mended(self, value: Json, schema: Json) -> Json:
        forms = self._forms(schema)
        if isinstance(value, str) and (types := _types(forms)) and "string" not in types:
            with suppress(ValueError):
                value = parse_json(value, unique_keys=False)
        if isinstance(value, list):
            items = {"anyOf": [form["items"] for form in forms if "items" in form]}
            return [self._mended(item, items) for item in value]
        if not isinstance(value, dict):
            return value
        required = {name for form in forms for name in form.get("required", ())}
        objects = [form for form in forms if "properties" in form or "additionalProperties" in form]
        mended = {}
        for name, item in value.items():
            parts = [
                form.get("properties", {}).get(name, form.get("additionalProperties")) for form in objects
            ]
            part = {"anyOf": [each for each in parts if isinstance(each, dict)]}
            types = _types(self._forms(part))
            if item is not None or name in required or not types or "null" in types:
                mended[name] = self._mended(item, part)
        return mended

    def _forms(self, schema: Json, followed: tuple[str, ...] = ()) -> list[dict[str, Json]]:
        """The schemas that a value may fit, with references followed and unions taken apart."""
        if not isinstance(schema, dict):
            return [{}]
        if isinstance(reference := schema.get("$ref"), str):
            target = None if reference in followed else self._target(reference)
            return self._forms(target, (*followed, reference))
        union = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        if "type" in schema or not isinstance(union, list):
            # Older schemas mark a property itself as `required: true`.
            shapes = (("properties", dict), ("required", list), ("type", (str, list)))
            odd = [key for key, shape in shapes if not isinstance(schema.get(key), shape)]
            return [{key: part for key, part in schema.items() if key not in odd}]
        return [form for part in union for form in self._forms(part, followed)]

    def _target(self, reference: str) -> Json:
        document, *keys = reference.split("/")
        target: Json = self._schema if document == "#" else None
        for key in keys:
            target = target.get(key) if isinstance(target, dict) else None
        return target


def _types(forms: list[dict[str, Json]]) -> set[str]:
    named = [form.get("type") for form in forms]
    if not all(named):
        return set()
    return {str(name) for each in named if each for name in ([each] if isinstance(each, str) else each)}


@cache
def _format_checker() -> Any:
    """Reads dates and the like as a function's parameters do."""
    from jsonschema import FormatChecker

    def fits(adapter: TypeAdapter[Any], value: object) -> bool:
        return not isinstance(value, str) or adapter.validate_python(value) is not None

    checker = FormatChecker(())
    for name, kind in _FORMATS.items():
        checker.checks(name, ValidationError)(partial(fits, TypeAdapter(kind)))
    return checker
