"""Counts, times, money and statuses, worded alike on every page."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from time import time

from studio.web.kit import Text, chip, icon
from studio.web.kit.parts import Tone

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))
_STATUSES: dict[str, tuple[Tone, str]] = {
    "ready": ("plain", "schedule"),
    "running": ("accent", "autorenew"),
    "paused": ("warning", "pause"),
    "completed": ("ok", "check"),
    "stopped": ("plain", "stop"),
    "failed": ("danger", "close"),
    "crashed": ("danger", "bolt"),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    """Roughly how long: in the largest unit that fits."""
    return next(
        (counted(int(seconds // length), unit) for unit, length in _SPANS if seconds >= length),
        counted(max(int(seconds), 0), "second"),
    )


def ago(moment: float) -> str:
    seconds = time() - moment
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"


def clock(moment: float) -> str:
    """The date and time on this machine."""
    try:
        return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"
    except (OverflowError, OSError, ValueError):  # a deadline thousands of years away
        return "the far future"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else span(seconds)


def price(known: Decimal | float, unpriced: int = 0) -> str:
    """US dollars. Calls with no known price are never counted as free."""
    if unpriced:
        return f"{price(known)} + unknown" if known else "unknown"
    if 0 < known < 0.0001:
        return "<$0.0001"
    return f"${known:.4f}" if 0 < known < 1 else f"${known:,.2f}"


def place(path: Sequence[str | int], node: str) -> str:
    """A node with the subgraph calls and map items that it is in."""
    return " › ".join(part if isinstance(part, str) else f"item {part + 1}" for part in (*path, node))


def status_tone(status: str) -> Tone:
    return _STATUSES[status][0]


def status_chip(status: str) -> Text:
    tone, shape = _STATUSES[status]
    with chip("", tone).classes("s-status") as element:
        icon(shape)
        Text(status.capitalize(), tag="span")
    return element
