"""Checking a value against a JSON Schema, formats included, with each fault as a plain sentence."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.graph.record_faults import Fault, faults_of

if TYPE_CHECKING:
    from jsonschema import FormatChecker

__all__ = ["Fault", "RecordSchema", "faults", "format_checker", "prepared"]

# Named, so that what is checked does not depend on what else is installed.
_FORMATS = ("date", "email", "idn-email", "ipv4", "ipv6", "regex", "uri", "uri-reference", "uuid")


@cache
def format_checker() -> FormatChecker:
    from jsonschema import Draft202012Validator, FormatChecker

    standard, checker = Draft202012Validator.FORMAT_CHECKER, FormatChecker(())
    checker.checkers = {name: standard.checkers[name] for name in _FORMATS}

    def with_any_zone(name: str, value: object) -> bool:  # documents seldom give one
        return any(standard.conforms(each, name) for each in (value, f"{value}Z"))

    for name in ("date-time", "time"):
        checker.checks(name)(partial(with_any_zone, name))
    checker.checks("file")(lambda value: value is None or is_file(value))
    return checker


class RecordSchema:
    """A JSON Schema that is ready to check values. Raises `GraphError` if it is not a valid one."""

    def __init__(self, schema: dict[str, Json]) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        kind: Any = Draft202012Validator
        if isinstance(schema.get("$schema"), str):
            kind = validators.validator_for(schema, default=kind)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            place = ".".join(map(str, error.path))
            raise GraphError(f"The schema is not valid JSON Schema ({place}: {error.message}).") from None
        # With the default registry, a `$ref` would be downloaded.
        self._validator = kind(schema, registry=Registry(), format_checker=format_checker())

    def faults(self, value: Json, name: str = "") -> Iterator[Fault]:
        """What does not fit. `name` is what the sentences call the whole value."""
        from referencing.exceptions import Unresolvable

        try:
            for error in self._validator.iter_errors(value):
                yield from faults_of(error, name)
        except Unresolvable as error:
            raise GraphError(f'The schema refers to "{error.ref}", which is not within it.') from None
        except RecursionError:
            raise GraphError("The schema refers to itself without end.") from None


def prepared(schema: dict[str, Json]) -> RecordSchema:
    """As `RecordSchema`, but made once for all equal schemas, since checking a schema itself is slow."""
    try:
        return _prepared(json.dumps(schema))
    except (TypeError, ValueError) as error:
        raise GraphError(f"The schema is not valid JSON Schema ({error}).") from None


@lru_cache(maxsize=256)
def _prepared(text: str) -> RecordSchema:
    return RecordSchema(json.loads(text))


def faults(schema: dict[str, Json], value: Json, name: str = "") -> list[Fault]:
    """What keeps a value from fitting a schema. A missing field's fault has the path of that field."""
    return list(dict.fromkeys(prepared(schema).faults(value, name)))
