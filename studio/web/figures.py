"""Counts, times, money and statuses, worded alike on every page."""

from __future__ import annotations

from collections.abc import Sequence
from time import time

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


def ago(moment: float) -> str:
    seconds = time() - moment
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"


def place(path: Sequence[str | int], node: str) -> str:
    """A node's name, after the subgraph calls and map items that contain it."""
    return " › ".join(part if isinstance(part, str) else f"item {part + 1}" for part in (*path, node))


def status_tone(status: str) -> Tone:
    return _STATUSES[status][0]


def status_chip(status: str) -> Text:
    tone, shape = _STATUSES[status]
    with chip("", tone).classes("s-status") as element:
        icon(shape)
        Text(status.capitalize(), tag="span")
    return element
