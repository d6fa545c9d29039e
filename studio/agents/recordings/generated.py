"""What differs in every run although nothing was changed, and so is no part of a request."""

from __future__ import annotations

import re
from collections.abc import Mapping

from studio.graph.fields import Json

# An approval's record, as JSON or as Python prints it, perhaps within more JSON.
_SIGNED = re.compile(
    r"""(?P<kept>choice(?P<q>\\*["']): ?.{1,200}?, ?(?P=q)comment(?P=q): ?.{1,20000}?, ?(?P=q))"""
    r"""by(?P=q): ?(?:null|None|(?P=q)[^"']{0,200}?(?P=q)), ?"""
    r"""(?P=q)at(?P=q): ?(?P=q)\d{4}-[\d-]{5}T[\d:]{8}\+00:00(?P=q)\}"""
)
_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}")


def without_generated(text: str, state: Mapping[str, Json]) -> str:
    """A part as JSON, without when and by whom approvals were given, and the ids of the state's messages."""
    if "+00:00" in text:
        text = _SIGNED.sub(r"\g<kept>", text)
    if "-4" in text and (places := _places_of_messages(state)):
        text = _UUID.sub(lambda found: places.get(found[0], found[0]), text)
    return text


def _places_of_messages(state: Mapping[str, Json]) -> dict[str, str]:
    """By their ids. A channel that gives its messages ids gives one to each."""
    return {
        str(message["id"]): f"{channel}[{at}]"
        for channel, value in state.items()
        if isinstance(value, list) and value and _has_id(value[0])
        for at, message in enumerate(value)
        if _has_id(message)
    }


def _has_id(item: Json) -> bool:
    return isinstance(item, dict) and "id" in item and "role" in item and "content" in item
