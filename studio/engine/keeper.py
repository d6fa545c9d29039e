"""What a run leaves behind so that the next need not work it out again. None of it changes a result."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from studio.engine.records import RunRecord
from studio.engine.schedule import Schedule
from studio.engine.waits import Waits


@dataclass(frozen=True)
class Standstill:
    """The tasks of a paused run. With them, the next run touches only the branches that have an answer."""

    schedule: Schedule
    waits: Waits
    has_termination: bool


class Keeper:
    """Keeps a thread's progress for later runs and readers. This one, for a run with no store, does not."""

    due: float = inf  # it wants to `save` once the progress has so many `origins`
    standstill: Standstill | None = None  # of the last run, if nothing but answers has come since

    def save(self, *, is_last: bool = False) -> None:
        """Perhaps store a snapshot. All records are committed, and no node is running."""

    def keep(self, end: RunRecord, standstill: Standstill | None) -> None:
        """Take the progress over from a run that has stored this end."""
