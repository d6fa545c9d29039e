"""JSON as text that every database can hold.

Pydantic's codec is several times quicker than the standard one, which takes over for what it refuses:
half a surrogate pair, and very deep nesting.
"""

from __future__ import annotations

import json

from pydantic_core import SchemaSerializer, core_schema, from_json

from studio.graph.fields import Json

_to_json = SchemaSerializer(core_schema.any_schema()).to_json


def dumps(value: Json) -> str:
    try:
        return _to_json(value).decode()
    except ValueError:
        return json.dumps(value, separators=(",", ":"))


def loads(text: str) -> Json:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError:
        return json.loads(text)


def plain(text: str) -> str:
    """For a column that is searched or shown: PostgreSQL holds no NUL, and nothing holds half a pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
