"""Records and answers as their readers want them: with whole values where the store holds patches.

A patch needs the state that it was made against, so this replays the thread, but only once it meets one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from studio.engine.copies import with_copies
from studio.engine.progress import Progress
from studio.engine.records import STEPS, Record
from studio.engine.replay import replay, replayed
from studio.engine.snapshot import progress_from
from studio.engine.values import State
from studio.engine.writes import unpatched
from studio.runtime import replays
from studio.store import rows, snapshots
from studio.store.database import Connection, Database

Numbered = tuple[int, Record]

_PAGE = 1000


class Unpatcher:
    """Follows one thread. Given records in their order, it replays none of them twice."""

    def __init__(self, thread_id: str) -> None:
        self._thread_id = thread_id
        self._progress, self._seq = Progress(), 0

    def read(self, database: Database, records: Sequence[Numbered]) -> Sequence[Numbered]:
        if not any(_has_patch(record) for _, record in records):
            return records
        with database.read() as connection:
            return self.whole(connection, records)

    def whole(self, connection: Connection, records: Iterable[Numbered]) -> list[Numbered]:
        """The records, with the whole values of steps' writes and of what pauses show."""
        row = rows.require(connection, self._thread_id)
        return [
            (seq, self._whole(connection, row, seq, record) if _has_patch(record) else record)
            for seq, record in records
        ]

    def _whole(self, connection: Connection, row: rows.ThreadRow, seq: int, record: Record) -> Record:
        progress = self.progress_before(connection, row, seq)
        if record["type"] == "pause":
            return with_copies(record, progress.cursors[record["key"]].state)
        change, self._seq = replay(progress, record), seq
        assert change is not None and record["type"] in STEPS
        return {**record, "writes": [unpatched(write, change[0]) for write in record["writes"]]}

    def progress_before(self, connection: Connection, row: rows.ThreadRow, seq: int) -> Progress:
        if seq <= self._seq:  # a reader that failed asks again
            self._progress, self._seq = Progress(), 0
        if not self._seq and (stored := snapshots.load(connection, row)) and stored[0] < seq:
            self._progress, self._seq = progress_from(stored[1]), stored[0]
        while size := min(seq - 1 - self._seq, _PAGE):
            page = list(rows.records(connection, row.key, after=self._seq, kinds=rows.REPLAYED, limit=size))
            self._seq += size
            replayed((record for number, record in page if number <= self._seq), self._progress)
        return self._progress


def _has_patch(record: Record) -> bool:
    if record["type"] in STEPS:
        return any(write[1] == "patch" for write in record.get("writes", ()))
    return "copies" in record


def states_for(connection: Connection, found: Iterable[Any]) -> dict[str, State]:
    """For those rows of `pauses.find` whose record or answer has copies, the state that they come from."""
    by_thread = defaultdict(list)
    for pause in found:
        if "copies" in pause.data or "copies" in (pause.answer or ()):
            by_thread[pause.thread_id].append(pause)
    states = {}
    for thread_id, its in by_thread.items():
        row, past = rows.require(connection, thread_id), Unpatcher(thread_id)
        with replays.borrowed(connection, row) as now:
            for pause in sorted(its, key=attrgetter("seq")):
                progress = (
                    now if pause.visit in now.cursors else past.progress_before(connection, row, pause.seq)
                )
                states[pause.id] = progress.cursors[pause.visit].state
    return states
