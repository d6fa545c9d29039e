"""A thread's steps, a page at a time.

A step's writes and state come from replaying all before it. The replays of the threads last read are kept,
so that the next page goes on where this one ended, and reading a whole history replays it once.
"""

from __future__ import annotations

from functools import lru_cache

from studio.runtime.trace.history import Step
from studio.runtime.trace.reader import JournalReader
from studio.store import rows, turns
from studio.store.database import Database

_REPLAYS_KEPT = 4


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        # With its time of creation, since a deleted thread's id may be used again.
        self._reader = lru_cache(_REPLAYS_KEPT)(lambda thread_id, created: JournalReader(database, thread_id))

    def page(self, thread_id: str, limit: int, offset: int) -> tuple[list[Step], int]:
        """Some steps, and the number of all. It blocks, and so does reading a step's updates or state."""
        with self._database.read() as connection:
            thread = rows.require(connection, thread_id)
            records = rows.steps(connection, thread.key, offset, limit)
            total = rows.last_step(connection, thread.key) + 1
            discarded = turns.discarded(connection, thread.key)
        reader = self._reader(thread_id, thread.created)
        return [Step.of(record, reader.change, discarded) for record in records], total
