"""When a driver stores a snapshot.

Every step earns some room for one. So snapshots take a small share of a run's time and of its thread's
space, and the steps after the latest cost no more to replay than a few times what the state costs to read.
"""

from __future__ import annotations

from contextlib import suppress

from studio.engine.keeper import Keeper, Standstill
from studio.engine.records import RunRecord
from studio.engine.snapshot import TooHeavy, snapshot_of
from studio.errors import StoreError
from studio.graph.fields import Json
from studio.runtime import replays
from studio.store import rows, snapshots
from studio.store.database import Database

STEPS_APART = 250
STEPS_BEFORE_AN_END = 32  # fewer are replayed in about the time that a snapshot takes to store
ROOM_A_STEP = 250  # characters: less than a step's own records take
_MORE_AT_AN_END = 10
_STEPS_A_PART = 4  # that must pass after a try in vain, for each part that it packed


def terms_of(row: rows.ThreadRow) -> object:
    """What a standstill depends on, beside the journal."""
    return row.version, row.interrupt_before, row.interrupt_after


class StoredKeeper(Keeper):
    def __init__(self, database: Database, row: rows.ThreadRow, taken: replays.Replay) -> None:
        self._database, self._row, self._taken = database, row, taken
        self.standstill, self.due = taken.standstill, taken.saved + STEPS_APART

    def save(self, *, is_last: bool = False) -> None:
        taken, now = self._taken, self._taken.progress.origins
        self.due, new = now + STEPS_APART, now - taken.saved
        if is_last and new < STEPS_BEFORE_AN_END:
            return
        snapshot = self._snapshot(ROOM_A_STEP * min(now, new * _MORE_AT_AN_END if is_last else new))
        if snapshot is None:
            return
        taken.saved = now
        if data := snapshots.encoded(snapshot):
            with suppress(StoreError), self._database.write() as connection:  # the next commit reports it
                taken.seq = snapshots.save(connection, self._row, data) or taken.seq

    def _snapshot(self, room: float) -> dict[str, Json] | None:
        progress, (until, fewer) = self._taken.progress, self._taken.too_heavy
        if progress.origins < until and len(progress.cursors) > fewer:
            return None
        try:
            return snapshot_of(progress, room)
        except TooHeavy as error:
            self._taken.too_heavy = progress.origins + _STEPS_A_PART * error.parts, len(progress.cursors) // 2
            return None

    def keep(self, end: RunRecord, standstill: Standstill | None) -> None:
        self._taken.ran_to(end)
        self._taken.standstill, self._taken.terms = standstill, terms_of(self._row)
        replays.kept.take(self._row.salt)  # what a reader left there during the run
        replays.put_back(self._row, self._taken)
