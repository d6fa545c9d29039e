"""JSON as text that every database can hold."""

from __future__ import annotations

import json

from studio.graph.fields import Json

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

loads = json.loads


def dumps(value: Json) -> str:
    text = _encode(value)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:  # half a surrogate pair, which only an escape can carry
            return json.dumps(value, separators=(",", ":"))
    return text


def plain(text: str) -> str:
    """For a column that is searched or shown: PostgreSQL holds no NUL, and nothing holds half a pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
