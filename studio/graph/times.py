"""Lengths of time and moments, as a `wait` node takes them."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime

from studio.errors import InputError

SHORT_WAIT = 60  # seconds. A wait of up to this length is sat out in the process.

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_LENGTH = re.compile(" *".join(f"(?:({_NUMBER}) *{unit})?" for unit in _UNITS))
_LONGEST = 36_525 * 86_400
_LATEST = 10**11  # in the year 5138. A larger number is a count of milliseconds.
_A_MOMENT = 'Give an ISO time such as "2030-01-31T09:00:00+01:00", or Unix seconds.'


def seconds_of(length: str | float, setting: str) -> float:
    """The seconds in a number, or in a text such as `90s` or `1h30m`."""
    text = str(length).strip()
    if not isinstance(length, str) or re.fullmatch(_NUMBER, text):
        seconds = float(min(length, _LONGEST + 1) if isinstance(length, int) else length)
    elif text and (found := _LENGTH.fullmatch(text)):
        seconds = sum(float(n) * unit for n, unit in zip(found.groups("0"), _UNITS.values(), strict=True))
    else:
        raise InputError(
            f'"{setting}" is {text!r:.60}, which is not a length of time. '
            "Write it as 90s, 15m, 1h30m, 2d or 1w, or as a number of seconds."
        )
    if not 0 <= seconds <= _LONGEST:
        raise InputError(f'"{setting}" is {text:.60}. Give a length of time between 0 and 100 years.')
    return seconds


def moment_of(value: object) -> tuple[float, bool]:
    """The Unix seconds of what `until` gave, and whether UTC was assumed for lack of an offset."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not abs(value) < _LATEST:
            raise InputError(f'"until" gave {value!r:.60}. If that is in milliseconds, divide it by 1000.')
        return float(value), False
    try:
        moment = datetime.fromisoformat(str(value).strip() if isinstance(value, str | date) else "")
    except ValueError:
        shown = "null" if value is None else f"{value!r:.60}"
        raise InputError(f'"until" gave {shown}, which is not a time. {_A_MOMENT}') from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), moment.tzinfo is None
