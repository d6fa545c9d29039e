"""Reading stored threads, without running user code. Every method blocks on the database."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from studio.engine.channels import Channels
from studio.engine.events import Event, events_of
from studio.engine.progress import Progress
from studio.engine.records import Record
from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime import answers, replays, versions, waiting_lists
from studio.runtime.answers import PauseEntry
from studio.runtime.bundle import Bundle
from studio.runtime.run import Pause, Run
from studio.runtime.trace.history import Replayer, Step
from studio.runtime.unpatching import Unpatcher
from studio.store import input_queue, lifecycle, listing, pauses, rows, turns
from studio.store.database import Connection, Database
from studio.store.listing import Filter, Summary
from studio.store.reach import EVERYTHING, Reach

_ALL = Filter()
_SETTLED = ("answered", "expired")


def _state_of(connection: Connection, row: rows.ThreadRow, channels: Channels | None) -> dict[str, Json]:
    with replays.borrowed(connection, row) as progress:
        state: dict[str, Json] = thaw(progress.readable(channels))
    return state


class ThreadReader:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, thread_id: str, channels: Channels | None = None) -> Run:
        """The thread as it stands. A runner's `channels` merge branches with their reducers in Python."""
        answers.enforce_deadlines(self.database, thread_id)
        with self.database.read() as connection:
            row = rows.require(connection, thread_id)
            output = rows.version(connection, row.version)[0]["graph"].get("output")
            state = _state_of(connection, row, channels)
            pending = waiting_lists.pending(self.database, connection, row)
            queued = input_queue.waiting(connection, row)
        result = None if output is None else state.get(output)
        return Run(
            row.id,
            lifecycle.status_of(row),
            row.reason,
            state,
            result,
            pending,
            row.detail,
            row.error,
            queued,
        )

    def state(self, thread_id: str, channels: Channels | None = None) -> dict[str, Json]:
        with self.database.read() as connection:
            return _state_of(connection, rows.require(connection, thread_id), channels)

    def summary(self, thread_id: str) -> Summary:
        with self.database.read() as connection:
            return listing.summary_of(rows.require(connection, thread_id))

    def summaries(self, wanted: Filter = _ALL, *, limit: int | None = None, offset: int = 0) -> list[Summary]:
        """The threads that match, newest first."""
        return listing.summaries(self.database, wanted, limit, offset)

    def count(self, wanted: Filter = _ALL) -> int:
        return listing.count(self.database, wanted)

    def pending(self, thread_id: str) -> list[Pause]:
        with self.database.read() as connection:
            return waiting_lists.pending(self.database, connection, rows.require(connection, thread_id))

    def queued(self, thread_id: str) -> list[dict[str, Json]]:
        with self.database.read() as connection:
            return input_queue.waiting(connection, rows.require(connection, thread_id))

    def inbox(
        self, *, settled: bool = False, limit: int | None = None, offset: int = 0, reach: Reach = EVERYTHING
    ) -> list[PauseEntry]:
        """What waits for a person, oldest first; or past answers and expiries, newest first."""
        states = _SETTLED if settled else ["open"]
        with self.database.read() as connection:
            return answers.entries(
                connection, *states, reach=reach, steps=False, newest=settled, limit=limit, offset=offset
            )

    def inbox_size(self, *, settled: bool = False, reach: Reach = EVERYTHING) -> int:
        with self.database.read() as connection:
            return pauses.count(connection, *(_SETTLED if settled else ["open"]), reach=reach)

    def home(self, thread_id: str) -> Path:
        """The folder whose files a thread runs on."""
        with self.database.read() as connection:
            return versions.home_of(self.database, connection, rows.require(connection, thread_id))

    def graph(self, thread_id: str, version: str | None = None) -> Graph:
        """The version that the thread runs on, or an earlier one: with its subgraphs, without a layout."""
        return self.bundle(thread_id, version).nested()

    def bundle(self, thread_id: str, version: str | None = None) -> Bundle:
        with self.database.read() as connection:
            row = rows.require(connection, thread_id)
            return versions.pinned(self.database, connection, row, version)

    def progress(self, thread_id: str) -> Progress:
        with self.database.read() as connection:
            return replays.take(connection, rows.require(connection, thread_id)).progress

    def records(
        self, thread_id: str, *, after: int = 0, kinds: Iterable[str] | None = None
    ) -> list[tuple[int, Record]]:
        with self.database.read() as connection:
            return list(
                rows.records(connection, rows.require(connection, thread_id).key, after=after, kinds=kinds)
            )

    def events(self, thread_id: str) -> list[tuple[int, list[Event]]]:
        """The events of each record, with its sequence number."""
        records = Unpatcher(thread_id).read(self.database, self.records(thread_id))
        return [(seq, events_of(record, thread_id)) for seq, record in records]

    def history(self, thread_id: str) -> list[Step]:
        with self.database.read() as connection:
            key = rows.require(connection, thread_id).key
            records = [record for _, record in rows.records(connection, key, kinds=rows.REPLAYED)]
            discarded = turns.discarded(connection, key)
        replayer = Replayer(records)
        return [Step.of(record, replayer.at, discarded) for record in records if "step" in record]
