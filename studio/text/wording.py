"""Counts, times, money and quoted values, worded alike on the pages and in the terminal."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Rising numbers in brief, as in `rows 1-3, 7 and 20 more`."""
    runs: list[list[int]] = []
    for number in numbers:
        if not runs or number != runs[-1][-1] + 1:
            runs.append([])
        runs[-1].append(number)
    named = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:8])
    more = sum(map(len, runs[8:]))
    return f"{noun}{'s' * (len(numbers) > 1)} {named}" + (f" and {more:,} more" if more else "")


def size_of(count: int) -> str:
    """A number of bytes, such as "1.2 MB"."""
    if not 1000 <= count < 10**15:
        return counted(count, "byte")
    unit, size = ("kB", 1e3) if count < 999_500 else ("MB", 1e6) if count < 999_500_000 else ("GB", 1e9)
    return f"{count / size:,.{1 if count < 10 * size else 0}f}".removesuffix(".0") + f" {unit}"


def quoted(text: str) -> str:
    """A user's text for a message: in quotes, escaped, and cut to 40 characters."""
    return json.dumps(text if len(text) <= 40 else f"{text[:37]}...", ensure_ascii=False)


def place(path: Sequence[str | int], node: str | None) -> str:
    """A node with the subgraphs and map items that it is in, as in `each[2]/summarise`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f"/{part}" for part in (*path, node or ""))[1:]


def span(seconds: float) -> str:
    """A rough length of time, in the largest unit that fits."""
    return next(
        (counted(int(seconds // length), unit) for unit, length in _SPANS if seconds >= length),
        counted(max(int(seconds), 0), "second"),
    )


def clock(moment: float, *, zone: bool = False) -> str:
    """A timestamp as a date and time in this machine's time zone. A deadline's reader may be in another."""
    try:
        local = datetime.fromtimestamp(moment)
        return f"{local:%Y-%m-%d %H:%M:%S}" + (f" {local.astimezone():%Z}" if zone else "")
    except (OverflowError, OSError, ValueError):  # a deadline thousands of years away
        return "the far future"


def waits_for(signal: str | None, deadline: float | None, *, retry: bool = False) -> str:
    """What a timer or a wait for a signal does, as in `waits until 2030-01-31 09:00:00 CET`."""
    until = "" if deadline is None else f" until {clock(deadline, zone=True)}"
    if signal is not None:
        return f'waits for the signal "{signal}"{until}'
    return f"waits{until}" + " to try again" * retry


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else span(seconds)


def price(known: Decimal | float, unpriced: int = 0, *, precise: bool = False) -> str:
    """An amount of US dollars. Neither a tiny amount nor a call with no known price is shown as free.

    An amount under $1 has four decimals. `precise` adds two for any amount under $100.
    """
    if unpriced:
        return f"{price(known, precise=precise)} + unknown" if known else "unknown"
    decimals = (4 if 0 < known < 1 else 2) + (2 if precise and 0 < known < 100 else 0)
    smallest = 10**-decimals
    return f"<${smallest:.{decimals}f}" if 0 < float(known) < smallest else f"${known:,.{decimals}f}"
