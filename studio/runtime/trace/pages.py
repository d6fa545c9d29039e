"""A thread's steps, a page at a time.

A step's writes and state come from replaying all before it. The replays of the threads last read are kept,
so that the next page goes on where this one ended, and reading a whole history replays it once.
"""

from __future__ import annotations

from functools import lru_cache

from studio.engine.values import thaw
from studio.engine.writes import updates_of
from studio.graph.fields import START, Json
from studio.runtime.trace.reader import JournalReader
from studio.store import rows
from studio.store.database import Database

_REPLAYS_KEPT = 4


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        # With its time of creation, since a deleted thread's id may be used again.
        self._reader = lru_cache(_REPLAYS_KEPT)(lambda thread_id, created: JournalReader(database, thread_id))

    def page(
        self, thread_id: str, limit: int, offset: int, *, with_state: bool
    ) -> tuple[list[dict[str, Json]], int]:
        """Some steps, with the fields of a `Step`, and the number of all. It blocks."""
        with self._database.read() as connection:
            thread = rows.require(connection, thread_id)
            last, records = (
                rows.last_step(connection, thread.key),
                rows.steps(connection, thread.key, offset, limit),
            )
        reader, found = self._reader(thread_id, thread.created), []
        for record in records:
            _, writes, after = reader.change(record["step"])
            found.append(
                {
                    "step": record["step"],
                    "kind": record["type"],
                    "node": START if record["type"] == "input" else record.get("node"),
                    "path": record.get("path", []),
                    "iteration": record.get("iteration"),
                    "time": record["time"],
                    "error": record.get("error"),
                    "updates": thaw(updates_of(writes)),
                    "state": thaw(after) if with_state else None,
                }
            )
        return found, last + 1
