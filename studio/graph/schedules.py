"""The times of a schedule, as Unix seconds. Nothing here reads a clock.

One that names its hours goes by the clock on the wall: a time that daylight saving repeats counts the first
time, and one that it skips moves to the end of the gap. One that runs in every hour keeps its pace.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from studio.errors import InputError, did_you_mean
from studio.text.wording import quoted

_FIELDS = 'Give the minute, hour, day of the month, month and day of the week, as in "0 2 * * *".'
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_SPANS = {"seconds": 60, "minutes": 60, "hours": 24, "days": 31, "months": 12}


@cache
def zone_names() -> frozenset[str]:
    """Without `localtime`, which two servers need not agree on."""
    return frozenset(available_timezones() - {"localtime"})


def zone_of(name: str | None) -> ZoneInfo:
    if name and name not in zone_names():
        raise InputError(
            f"{quoted(name)} is not a time zone.{_zone_hint(name) or ' Give one such as Europe/Paris.'}"
        )
    return ZoneInfo(name or "UTC")


def _zone_hint(name: str) -> str:
    """An abbreviation or an offset gets none, since one that is spelled alike is hours away."""
    spelled, zones = name.strip().replace(" ", "_").lower(), sorted(zone_names(), key=lambda z: (len(z), z))
    if same := [zone for zone in zones if spelled in (zone.lower(), zone.lower().rpartition("/")[2])]:
        # Etc/GMT+2 is two hours behind UTC.
        return "" if same[0].startswith("Etc/") else f' Did you mean "{same[0]}"?'
    return did_you_mean(name, zones) if "/" in name else ""


def _check_steps(cron: str, fields: list[str]) -> None:
    """Cron would take `*/90` for minute 0 of every hour."""
    for (unit, span), field in zip(_SPANS.items(), fields, strict=False):
        for step in re.findall(r"/(\d+)", field):
            if int(step) > span:
                raise InputError(
                    f"{quoted(cron)} cannot fire every {step} {unit}, since cron counts {unit} only up to "
                    f"{span} and then starts again. Use a step of a larger unit, or list the times."
                )


class Schedule:
    """Raises `InputError` for a time zone or a `cron` that cannot be used."""

    def __init__(self, cron: str, timezone: str | None = None) -> None:
        self.zone = zone_of(timezone)
        fields = _NICKNAMES.get(cron.strip().lower(), cron).split()
        try:
            parsed = CronSim(
                " ".join("*" if field == "?" else field for field in fields), datetime(2000, 1, 1, tzinfo=UTC)
            )
        except (CronSimError, TypeError, ValueError, AssertionError) as error:  # it lets a few through
            cause = f": {str(error).lower()}" if isinstance(error, CronSimError) else ""
            raise InputError(f"{quoted(cron)} is not a schedule{cause}. {_FIELDS}") from None
        if next(parsed, None) is None:
            raise InputError(f"{quoted(cron)} names a day that never comes.")
        _check_steps(cron, parsed.parts)
        self._keeps_pace = len(parsed.hours) == 24
        self._cron = " ".join(parsed.parts)  # with seconds, so that cronsim's own rule for the hours is off
        self.identity = f"{self._cron} {self.zone.key}"

    def next(self, after: float) -> float:
        return next(self._times(after))

    def latest(self, after: float, until: float) -> float | None:
        """The last time that is later than `after`, and no later than `until`."""
        span, start = 1, until
        while start > after:  # looking back by steps, since a year may hold millions of them
            start, span = max(after, until - span), span * 4
            if found := list(takewhile(lambda time: time <= until, self._times(start))):
                return found[-1]
        return None

    def in_words(self) -> str:
        """Such as `At 02:00 every day`."""
        return CronSim(self._cron, datetime(2000, 1, 1, tzinfo=UTC)).explain()

    def text(self, time: float) -> str:
        """As ISO text in the schedule's zone."""
        return datetime.fromtimestamp(time, self.zone).isoformat(timespec="seconds")

    def _times(self, after: float) -> Iterator[float]:
        start = datetime.fromtimestamp(after // 1, self.zone)
        for moment in CronSim(self._cron, start if self._keeps_pace else start.replace(tzinfo=None)):
            if (time := moment.timestamp() if self._keeps_pace else self._on_the_wall(moment)) > after:
                yield (after := time)

    def _on_the_wall(self, moment: datetime) -> float:
        moment = moment.replace(tzinfo=self.zone, fold=0)
        while moment != moment.astimezone(UTC).astimezone(self.zone):
            moment = moment.replace(second=0) + timedelta(minutes=1)
        return moment.timestamp()
