"""Counts and times, worded alike on the pages and in the terminal."""

from __future__ import annotations

from datetime import datetime

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    """Roughly how long: in the largest unit that fits."""
    return next(
        (counted(int(seconds // length), unit) for unit, length in _SPANS if seconds >= length),
        counted(max(int(seconds), 0), "second"),
    )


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
