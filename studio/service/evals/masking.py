"""Hiding what differs between two runs only because they were two: their ids, and the times they ran at."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

_UUID = re.compile(r"\b[0-9a-f]{8}(-?)[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}\b", re.IGNORECASE)
_DATE_TIME = re.compile(r"\b(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_UNIX_TIME = re.compile(r"\b(\d{10})(?:\d{3}|\d{6}|\d{9})?(?:\.\d+)?\b")
_SHORTEST_ID = 12  # a shorter one was chosen, and may be an ordinary word
_ZONE_STEP, _FARTHEST_ZONE = 900, 14 * 3600
_SLACK = 2  # seconds


@dataclass(frozen=True)
class Mask:
    """One mask serves both runs, since a reply that the new one reused may hold the old one's time."""

    thread_ids: Sequence[str]
    spans: Sequence[tuple[float, float]]  # when each run began and ended
    uuids: bool

    def __call__(self, texts: dict[str, str]) -> dict[str, str]:
        return {aspect: self._masked(text) for aspect, text in texts.items()}

    def _masked(self, text: str) -> str:
        for thread_id in sorted(self.thread_ids, key=len, reverse=True):
            text = text.replace(thread_id, "(the thread's id)") if len(thread_id) >= _SHORTEST_ID else text
        text = _UUID.sub("(an id)", text) if self.uuids else text
        text = _DATE_TIME.sub(lambda it: "(now)" if self._was_on_a_clock(it[1]) else it[0], text)
        return _UNIX_TIME.sub(lambda it: "(now)" if self._was_now(int(it[1])) else it[0], text)

    def _was_now(self, moment: float) -> bool:
        return any(began - _SLACK <= moment <= ended + _SLACK for began, ended in self.spans)

    def _was_on_a_clock(self, date_time: str) -> bool:
        """In any time zone, as a worker's may not be ours."""
        try:
            moment = datetime.fromisoformat(date_time).replace(tzinfo=UTC).timestamp()
        except ValueError:
            return False
        zones = range(-_FARTHEST_ZONE, _FARTHEST_ZONE + 1, _ZONE_STEP)
        return any(self._was_now(moment + offset) for offset in zones)
