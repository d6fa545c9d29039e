"""Reading back from the store what a trace does not keep: past states, and the records of one visit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from threading import Lock

from studio.engine.progress import Progress
from studio.engine.records import Record
from studio.engine.replay import replay
from studio.errors import NotFound
from studio.runtime.trace.history import Change, Replayer
from studio.runtime.trace.trace import Trace
from studio.store import ledger, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of

_PAGE = 1000


class JournalReader:
    """Reads one thread's journal. Every method blocks, and may be called from any thread."""

    def __init__(self, database: Database, thread_id: str) -> None:
        self._database, self._thread_id = database, thread_id
        self._replayer, self._folding = Replayer(self), Lock()

    def __iter__(self) -> Iterator[Record]:
        """The journal, read as far as it is wanted."""
        after = 0
        while True:
            with self._database.read() as connection:
                key = rows.require(connection, self._thread_id).key
                page = list(rows.records(connection, key, after=after, kinds=rows.REPLAYED, limit=_PAGE))
            if not page:
                raise NotFound(f'Thread "{self._thread_id}" has no such step.')
            after = page[-1][0]
            yield from (record for _, record in page)

    def change(self, step: int) -> Change:
        with self._folding:
            try:
                return self._replayer.at(step)
            except BaseException:
                self._replayer = Replayer(self)  # its reader has ended
                raise

    def progress_after(self, step: int) -> Progress:
        """Where a fork from that step would stand."""
        progress = Progress()
        for record in self:
            replay(progress, record)
            if record.get("step") == step:
                break
        return progress

    def records(self, numbers: Sequence[int]) -> list[Record]:
        with self._database.read() as connection:
            return rows.records_numbered(connection, rows.require(connection, self._thread_id).key, numbers)

    def charges(self, known: int) -> list[ledger.Entry]:
        """The thread's ledger, without its first `known` entries."""
        with self._database.read() as connection:
            return ledger.entries(connection, self._thread_id, skip=known)


def traced(database: Database, thread_id: str) -> tuple[Summary, Trace]:
    """The whole thread, read at one moment."""
    trace = Trace()
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        for seq, record in rows.records(connection, row.key):
            trace.add(seq, record)
        trace.charge(ledger.entries(connection, row.id))
    return summary_of(row), trace
