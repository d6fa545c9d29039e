"""Records as their readers want them: with whole values where the journal holds patches.

A patch needs the state that its step saw, so this replays the thread, but only once it meets one.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from studio.engine.progress import Progress
from studio.engine.records import STEPS, Record
from studio.engine.replay import replay
from studio.engine.writes import unpatched
from studio.store import rows
from studio.store.database import Connection, Database

Numbered = tuple[int, Record]


class Unpatcher:
    """Follows one thread. Give it records in their order, and it replays none of them twice."""

    def __init__(self, thread_id: str) -> None:
        self._thread_id = thread_id
        self._progress, self._seq = Progress(), 0

    def read(self, database: Database, records: Sequence[Numbered]) -> Sequence[Numbered]:
        if not any(_has_patch(record) for _, record in records):
            return records
        with database.read() as connection:
            return self.whole(connection, records)

    def whole(self, connection: Connection, records: Sequence[Numbered]) -> list[Numbered]:
        found = {seq: record for seq, record in records if _has_patch(record)}
        if found and min(found) <= self._seq:  # a reader that failed asks again
            self._progress, self._seq = Progress(), 0
        for seq, record in self._journal(connection, max(found)) if found else ():
            change, self._seq = replay(self._progress, record), seq
            if seq in found and change and record["type"] in STEPS:
                found[seq] = {**record, "writes": [unpatched(each, change[0]) for each in record["writes"]]}
        return [(seq, found.get(seq, record)) for seq, record in records]

    def _journal(self, connection: Connection, last: int) -> list[Numbered]:
        key = rows.require(connection, self._thread_id).key
        read = list(
            rows.records(connection, key, after=self._seq, kinds=rows.REPLAYED, limit=last - self._seq)
        )
        return list(takewhile(lambda each: each[0] <= last, read))


def _has_patch(record: Record) -> bool:
    return record["type"] in STEPS and any(write[1] == "patch" for write in record.get("writes", ()))
