"""A stored thread's progress, for the price of its newest records.

A replay goes on from the one that this process kept, or else from the stored snapshot, or else it begins
at the first record. All three give the same progress.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from studio.engine.keeper import Standstill
from studio.engine.progress import Progress
from studio.engine.records import Record, RunRecord, StepRecord
from studio.engine.replay import replay, replayed
from studio.engine.snapshot import least_weight, progress_from
from studio.runtime.shelf import Shelf
from studio.store import rows, snapshots
from studio.store.codec import dumps
from studio.store.database import Connection

# Reading a snapshot takes about as long as replaying so many records, and one more for so much of its weight.
_RECORDS_A_SNAPSHOT, _WEIGHT_A_RECORD = 16, 2000


@dataclass
class Replay:
    """A progress, and its place in the journal."""

    progress: Progress = field(default_factory=Progress)
    seq: int = 0
    last: Record | None = None  # the record of that number
    is_ahead: bool = False  # a run took it further, so `last` is the first end after `seq`
    discard: StepRecord | None = None  # that no run has followed yet
    standstill: Standstill | None = None
    terms: object = None  # under which the standstill holds
    saved: int = 0  # the progress's `origins` at the latest snapshot
    too_heavy: tuple[int, int] = (0, 0)  # for a snapshot, until so many `origins` or so few cursors

    def ran_to(self, end: RunRecord) -> None:
        replay(self.progress, end)
        self.last, self.is_ahead, self.discard = end, True, None

    def catch_up(self, connection: Connection, key: int) -> bool:
        """Take in the later records. False if the journal, as this transaction sees it, lacks `last`."""
        records = rows.records(connection, key, after=self.seq - 1, kinds=rows.REPLAYED)
        if self.seq or self.last:
            seq, first = next(records, (None, None))
            if seq != self.seq or (self.last and dumps(first) != dumps(self.last)):
                return False
            self.last = first
        replayed(self._following(records), self.progress)
        return True

    def _following(self, records: Iterator[tuple[int, Record]]) -> Iterator[Record]:
        for seq, record in records:
            self.seq, self.last, self.standstill = seq, record, None
            if record["type"] not in ("input", "edit"):
                self.discard = record if record["type"] == "discard" else None
            yield record


# By each thread's salt, which no other thread has, even if it takes the same id and key.
kept: Shelf[Replay] = Shelf(count=16, room=64_000_000)


def take(connection: Connection, row: rows.ThreadRow) -> Replay:
    """The thread as this transaction sees it. It is the caller's own, to change or to `put_back`."""
    return next(each for each in _beginnings(connection, row) if each and each.catch_up(connection, row.key))


def _beginnings(connection: Connection, row: rows.ThreadRow) -> Iterator[Replay | None]:
    if own := kept.take(row.salt):
        if own.is_ahead:
            own.seq, own.is_ahead = rows.next_end(connection, row.key, after=own.seq), False
        worth = _RECORDS_A_SNAPSHOT + least_weight(own.progress) // _WEIGHT_A_RECORD
        yield _from_snapshot(connection, row, own.seq + worth)  # another process has gone far since
        yield own
    yield _from_snapshot(connection, row, 0)
    yield Replay()


def _from_snapshot(connection: Connection, row: rows.ThreadRow, beyond: int) -> Replay | None:
    if (stored := snapshots.load(connection, row, beyond)) is None:
        return None
    progress = progress_from(stored[1])
    return Replay(progress, stored[0], saved=progress.origins)


def put_back(row: rows.ThreadRow, taken: Replay) -> None:
    kept.put(row.salt, taken, least_weight(taken.progress))


@contextmanager
def borrowed(connection: Connection, row: rows.ThreadRow) -> Iterator[Progress]:
    """The thread's progress, to be read within the block and not changed. Its states may outlive it."""
    taken = take(connection, row)
    try:
        yield taken.progress
    finally:
        put_back(row, taken)
