"""Values without what the engine and the providers make afresh for each run."""

from __future__ import annotations

from studio.graph.fields import Json

_ANSWER = {"choice", "comment", "by", "at"}


def steady(value: Json) -> Json:
    """Without the ids of messages and of tool calls, and without when and by whom an approval was given."""
    if isinstance(value, list | tuple):
        return [steady(item) for item in value]
    if not isinstance(value, dict):
        return value
    dropped: tuple[str, ...] = ()
    if {"role", "content"} <= value.keys() or value.keys() == {"id", "name", "arguments"}:
        dropped = ("id", "tool_call_id")
    elif value.keys() == _ANSWER:
        dropped = ("by", "at")
    return {key: steady(item) for key, item in value.items() if key not in dropped}
