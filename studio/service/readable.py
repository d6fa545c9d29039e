"""Values in words, for a person who does not read JSON. Pages and the terminal share them."""

from __future__ import annotations

import json
import re
from itertools import islice

from studio.graph.fields import Json
from studio.graph.file_values import is_file

_MOST_COLUMNS, _MOST_SUMMED_UP = 8, 20


def label_of(key: str) -> str:
    """`due_date` and `dueDate` as "Due date"."""
    words = (
        re.sub("(?<=[a-z])[A-Z](?=[a-z])", lambda found: f" {found[0].lower()}", key)
        .replace("_", " ")
        .strip()
    )
    return words[:1].upper() + words[1:] or key


def is_simple(value: Json) -> bool:
    """Whether `in_words` says all of it."""
    return not (isinstance(value, dict | list) and value) or is_file(value)


def in_words(value: Json) -> str:
    """A value in one line. Of records in a list it gives only the number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ([], {}):
        return "none"
    if is_file(value):
        return value["name"]
    if isinstance(value, dict):
        parts = [f"{label_of(key)}: {in_words(item)}" for key, item in islice(value.items(), _MOST_SUMMED_UP)]
    elif not isinstance(value, list):
        return json.dumps(value)
    elif all(map(is_simple, value[:_MOST_SUMMED_UP])):
        parts = [in_words(item) for item in value[:_MOST_SUMMED_UP]]
    else:
        return f"{len(value):,} item{'s' * (len(value) > 1)}"
    return ", ".join(parts) + ", …" * (len(value) > _MOST_SUMMED_UP)


def columns_of(items: list[Json]) -> list[str]:
    """The keys of records that fit a small table. Empty for any other list."""
    if all(
        isinstance(item, dict) and not is_file(item) and all(map(is_simple, item.values())) for item in items
    ):
        columns = list(dict.fromkeys(key for item in items for key in item))
        return columns if len(columns) <= _MOST_COLUMNS else []
    return []


def is_figure(value: Json) -> bool:
    """Whether it is a number or an amount, which a table aligns to the right."""
    return type(value) in (int, float) or (
        isinstance(value, str) and bool(re.fullmatch(r"-?\d+\.\d+", value))
    )
