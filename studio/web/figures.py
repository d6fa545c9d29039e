"""Counts, times, money and statuses, worded alike on every page."""

from __future__ import annotations

from collections.abc import Sequence
from time import time

from studio.store.listing import Summary
from studio.text.wording import clock as clock
from studio.text.wording import counted as counted
from studio.text.wording import duration as duration
from studio.text.wording import price as price
from studio.text.wording import span as span
from studio.web.kit import Text, chip, icon
from studio.web.kit.parts import Tone

_STATUSES: dict[str, tuple[Tone, str]] = {
    "ready": ("plain", "schedule"),
    "running": ("accent", "autorenew"),
    "paused": ("warning", "pause"),
    "completed": ("ok", "check"),
    "stopped": ("plain", "stop"),
    "failed": ("danger", "close"),
    "crashed": ("danger", "bolt"),
}
_WAYS = {"openai": "the OpenAI endpoint", "mcp": "MCP"}


def ago(moment: float) -> str:
    seconds = time() - moment
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"


def place(path: Sequence[str | int], node: str) -> str:
    """A node's name, after the subgraph calls and map items that contain it."""
    return " › ".join(part if isinstance(part, str) else f"item {part + 1}" for part in (*path, node))


def status_tone(status: str) -> Tone:
    return _STATUSES[status][0]


def started_by(thread: Summary) -> str:
    """As in "by ada, through chat". It is empty for a run that the server's own token or a command began."""
    via = thread.via or ""
    way = f"by the {via}" if via.startswith("trigger ") else via and f"through {_WAYS.get(via, via)}"
    return ", ".join(filter(None, (thread.owner and f"by {thread.owner}", way)))


def status_chip(status: str) -> Text:
    tone, shape = _STATUSES[status]
    with chip("", tone).classes("s-status") as element:
        icon(shape)
        Text(status.capitalize(), tag="span")
    return element
