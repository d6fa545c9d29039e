"""A driver's way of adding records to its thread, which checks its lease in the same transaction.

This is on every step's path, so it is in the database driver's own SQL.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from studio.engine.records import Record
from studio.errors import ThreadBusy
from studio.store import file_uses, rows
from studio.store.codec import dumps
from studio.store.database import Database
from studio.store.sqlite import Sqlite

_FEW = 10  # records, which one statement can store

_LAST = "SELECT max(seq) FROM studio_records WHERE thread = ?"
_CHECK = f"SELECT signal, ({_LAST}) FROM studio_threads WHERE key = ? AND lease = ?"


@cache
def _insert_if_unchanged(count: int) -> str:
    """With another lease or signal the first record has no thread, so that all of them are refused."""
    thread = "(SELECT key FROM studio_threads WHERE lease = ? AND signal = ? AND key = ?)"
    return rows.insert_sql("?", count).replace("?", thread, 1)


class Appender:
    """Its caller holds the journal's lock."""

    def __init__(self, database: Database, row: rows.ThreadRow) -> None:
        self._backend = backend = database.backend
        self._sqlite = backend if isinstance(backend, Sqlite) else None
        self._key, self._thread_id, self._lease = row.key, row.id, row.lease
        self._check = _CHECK.replace("?", backend.placeholder) + backend.row_lock
        self.last: int | None = None  # the last record's number, if it was stored by `commit`

    def commit(self, records: Sequence[Record], signal: int) -> int:
        """Gives the thread's signal, which is mostly still the one given."""
        last, self.last = self.last, None
        if last is None or not self._commit_alone(records, last, signal):
            signal, last = self._backend.write(partial(self.append, records))
        self.last = last + len(records)
        return signal

    def _commit_alone(self, records: Sequence[Record], last: int, signal: int) -> bool:
        """The usual step of a lone run takes one statement instead of four."""
        if self._sqlite is None or not 0 < len(records) <= _FEW or not self._sqlite.is_at_hand():
            return False
        values: list[object] = [self._lease, signal]
        for seq, record in enumerate(records, last + 1):
            if file_uses.may_mention(text := dumps(record)):
                return False
            values += self._key, seq, rows.kind_of(record), record.get("step"), record["time"], text
        return self._sqlite.execute_alone(_insert_if_unchanged(len(records)), values)

    def append(self, records: Sequence[Record], cursor: Any) -> tuple[int, int]:
        """Within a transaction. Gives the thread's signal, and the number of the record before these."""
        self.last = None
        if (found := cursor.execute(self._check, (self._key, self._key, self._lease)).fetchone()) is None:
            raise self.lost()
        rows.insert_records(cursor, self._backend.placeholder, rows.numbered(self._key, found[1], records))
        return found[0], found[1]

    def lost(self) -> ThreadBusy:
        return ThreadBusy(
            f'Thread "{self._thread_id}" was taken over or deleted by another process, '
            "so this one has let it go."
        )
