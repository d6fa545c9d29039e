"""Objects whose keys a schema leaves free, such as `{type: object}` or a `dict` field.

Strict modes close every object, which leaves the model only `{}`.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy

from studio.graph.fields import Json

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def kept_open(schema: dict[str, Json]) -> dict[str, Json]:
    """The same schema, saying of each free object that it is one, since silence is taken for closed."""
    schema = deepcopy(schema)
    for part in _parts(schema):
        named = part.get("properties") or {}
        required = part["required"] if isinstance(part.get("required"), list) else ()
        if _is_object(part) and (not named or any(name not in named for name in required)):
            part.setdefault("additionalProperties", True)
    return schema


def has_open_object(schema: dict[str, Json]) -> bool:
    return any(
        part.get("additionalProperties", False) is not False or part.get("patternProperties")
        for part in _parts(schema)
    )


def _is_object(schema: dict[str, Json]) -> bool:
    kind = schema.get("type")
    return kind == "object" or (isinstance(kind, list) and "object" in kind)


def _parts(schema: Json) -> Iterator[dict[str, Json]]:
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each)
    elif isinstance(schema, dict):
        yield schema
        for key in _BY_NAME:
            if isinstance(named := schema.get(key), dict):
                yield from _parts(list(named.values()))
        for key in _NESTED:
            yield from _parts(schema.get(key))
