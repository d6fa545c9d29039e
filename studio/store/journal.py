"""A thread's journal in the database, as its one driver writes it.

A background thread renews the lease, stores buffered events and looks for requests, so all of that goes
on while a node blocks the engine.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from threading import Event, RLock, Thread
from time import monotonic, sleep, time

from sqlalchemy import Connection, update

from studio.engine.journal import Journal, Outcome, Requests
from studio.engine.node_api import Charge
from studio.engine.records import CallRecord, EventRecord, Record, RunRecord, StartRecord, StepRecord
from studio.errors import StoreError, ThreadBusy
from studio.store import batches, leases, ledger, lifecycle, pauses, rows, totals
from studio.store.codec import dumps
from studio.store.database import Database
from studio.store.tables import THREADS

TICK_SECONDS = 0.1
TOKENS_KEPT_SECONDS = 600

_LAST = "SELECT max(seq) FROM studio_records WHERE thread = ?"
_CHECK = f"SELECT lease, signal, ({_LAST}) FROM studio_threads WHERE key = ?"
_APPEND = "INSERT INTO studio_records (thread, seq, kind, step, time, data) VALUES (?, ?, ?, ?, ?, ?)"


class StoredJournal(Journal):
    durable = True

    def __init__(self, database: Database, connection: Connection, row: rows.ThreadRow) -> None:
        """Made in the transaction in which `lifecycle.take` has given this process the row's lease."""
        super().__init__()
        self._database, self._key, self._id, self._graph = database, row.key, row.id, row.graph
        self._lease, self._signal = str(row.lease), row.signal
        self._batch, self.batch_budget = row.batch, row.batch_budget
        backend = database.backend
        self._check = _CHECK.replace("?", backend.placeholder) + backend.row_lock
        self._append = _APPEND.replace("?", backend.placeholder)
        self._lock, self._closed = RLock(), Event()
        self._notes: list[StartRecord | EventRecord] = []
        self._notes_lock = RLock()
        self._streamed = False
        self._passed_on = False  # a request that the engine may not have taken in yet
        self._renewed, self._lease_seconds = monotonic(), database.lease_seconds
        self._renew_seconds = self._lease_seconds / 5
        self._on_requests: Callable[[Requests], None] | None = None
        self._on_failure: Callable[[Exception], None] = lambda error: None
        self.requests = pauses.requests(connection, row)
        self._deadlines = pauses.next_deadline(connection, row.key)
        for total in totals.of(connection, row.id):
            self.count(total.agent, total.replies, total.spent)
        leases.held[self._lease] = self._look
        leases.by_thread[self._id] = self._lease

    def listen(
        self, on_requests: Callable[[Requests], None], on_failure: Callable[[Exception], None]
    ) -> None:
        with self._lock:
            self._on_requests, self._on_failure = on_requests, on_failure
        self._look()

    def keep_alive(self) -> None:
        Thread(target=self._watch, name="studio-lease", daemon=True).start()

    def begin_turn(self, record: StepRecord | None) -> None:
        """Store the input that waited for its reducers, or drop it."""
        with self._lock, self._database.write() as connection:
            self._write(connection, [record] if record else [])
            rows.change(connection, self._key, next_input=None)
        self._database.on_records(self._id)

    def note(self, record: StartRecord | EventRecord) -> None:
        with self._notes_lock:
            if record["type"] == "event" and record["event"] == "token":
                self._streamed = True
                for index in range(len(self._notes) - 1, -1, -1):
                    earlier = self._notes[index]
                    if earlier.get("iteration") == record["iteration"]:
                        if (
                            earlier["type"] == "event"
                            and earlier["event"] == "token"
                            and earlier["data"]["agent"] == record["data"]["agent"]
                        ):
                            joined = earlier["data"]["text"] + record["data"]["text"]
                            self._notes[index] = {**earlier, "data": {**earlier["data"], "text": joined}}
                            return
                        break
            self._notes.append(record)

    def commit(self, records: Sequence[Record]) -> None:
        for record in records:
            if record["type"] == "pause":
                with self._lock, self._database.write() as connection:
                    self._write(connection, records)
                self._database.on_records(self._id)
                return self._look()
        with self._lock:
            notes = self._take_notes()
            try:
                signal = self._commit_plain((*notes, *records) if notes else records)
            except self._database.failures as error:
                self._notes[:0] = notes
                raise self._database.failure(error) from error
        self._database.on_records(self._id)
        if monotonic() - self._renewed > 2 * self._renew_seconds:
            self._renew()  # commits may crowd the renewal out; and after a freeze the lease may be gone
        if signal != self._signal:
            self._look()
        return None

    def _commit_plain(self, records: Sequence[Record]) -> int:
        """The hot path, in the driver's own SQL: a statement through SQLAlchemy costs more than a step."""
        key = self._key
        with self._database.backend.cursor() as cursor:
            lease, signal, seq = cursor.execute(self._check, (key, key)).fetchone() or (None, 0, 0)
            if lease != self._lease:
                raise self._lost()
            cursor.executemany(
                self._append,
                [
                    (key, n, rows.kind_of(r), r.get("step"), r["time"], dumps(r))
                    for n, r in enumerate(records, seq + 1)
                ],
            )
        return int(signal)

    def _take_notes(self) -> list[StartRecord | EventRecord]:
        if not self._notes:
            return []
        with self._notes_lock:
            notes, self._notes = self._notes, []
        return notes

    def _write(self, connection: Connection, records: Sequence[Record]) -> rows.ThreadRow:
        row = self._own_row(connection)
        records = [*self._take_notes(), *records]
        first = rows.last_seq(connection, self._key) + 1
        rows.append(connection, self._key, records)
        if asked := [(seq, record) for seq, record in enumerate(records, first) if record["type"] == "pause"]:
            pauses.add(connection, self._key, asked)
            self._deadlines += [
                record["data"]["deadline"] for _, record in asked if record["data"]["deadline"]
            ]
            connection.execute(update(THREADS).where(THREADS.c.key == self._key).values(updated=time()))
        return row

    def _own_row(self, connection: Connection) -> rows.ThreadRow:
        row = rows.find(connection, self._id, lock=True)
        if row is None or row.lease != self._lease:
            raise self._lost()
        return row

    def _lost(self) -> ThreadBusy:
        return ThreadBusy(
            f'Thread "{self._id}" was taken over or deleted by another process, so this one has let it go.'
        )

    def charge(self, charge: Charge, node: str, key: int, call: CallRecord | None) -> None:
        self.count(charge.agent, charge.outcome == "ok", charge.cost)
        lost = None
        with self._lock, self._database.write() as connection:
            try:
                if call is not None:
                    self._write(connection, [call])
            except ThreadBusy as error:
                lost = error  # the money was spent all the same
            ledger.add(connection, [ledger.Entry.of(charge, self._id, self._graph, node, key)])
            if self._batch is not None and charge.cost:
                batches.charge(connection, self._batch, charge.cost)
        if lost is not None:
            raise lost
        self._database.on_records(self._id)

    def over_budget(self, budget: Decimal | None) -> str | None:
        if self._batch is not None and self.batch_budget is not None:
            with self._database.read() as connection:
                if batches.spent(connection, self._batch) >= self.batch_budget:
                    return batches.budget_advice(self.batch_budget)
        return super().over_budget(budget)

    def _look(self) -> None:
        with self._lock:
            if self._closed.is_set() or self._on_requests is None:
                return
            with self._database.read() as connection:
                row = rows.find(connection, self._id)
                if row is None or row.lease != self._lease or row.signal == self._signal:
                    return
                requests = pauses.requests(connection, row)
            self._signal, self._passed_on = row.signal, True
            self._on_requests(requests)

    def _watch(self) -> None:
        looked = monotonic()
        while not self._closed.wait(TICK_SECONDS):
            try:
                with suppress(StoreError):  # if it lasts, the next commit meets it and reports it
                    due = bool(self._deadlines) and min(self._deadlines) <= time()
                    if due or monotonic() - self._renewed > self._renew_seconds:
                        self._renew()
                    with self._lock:
                        if self._notes and not self._closed.is_set():
                            self.commit(())
                    if monotonic() - looked > self._database.backend.look_seconds:
                        looked = monotonic()
                        self._look()
            except ThreadBusy as error:
                return self._on_failure(error)
        return None

    def _renew(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            now, began = time(), monotonic()
            with self._database.write() as connection:
                lifecycle.expire(connection, self._own_row(connection))
                renewal = {"expires": now + self._lease_seconds}
                connection.execute(update(THREADS).where(THREADS.c.key == self._key).values(renewal))
                deadlines = self._deadlines and pauses.next_deadline(connection, self._key)
            self._renewed, self._deadlines = began, deadlines

    def close(self, outcome: Outcome, end: RunRecord, over: Collection[str] | None) -> bool:
        with self._lock:
            try:
                with self._database.write() as connection:
                    row = self._own_row(connection)
                    closing = over is None or (row.signal == self._signal and not self._passed_on)
                    self._passed_on = False
                    if closing:
                        self._write(connection, [end])
                        self._release(connection, row, outcome, over)
            except BaseException:
                self.let_go()
                raise
            if closing:
                self._end()
        self._database.on_records(self._id)
        self._look()
        return closing

    def let_go(self) -> None:
        """Give up the thread though that could not be stored. It then reads as crashed."""
        if not self._closed.is_set():
            self._end()
            Thread(target=self._drop_lease, name="studio-lease", daemon=True).start()

    def _end(self) -> None:
        self._closed.set()
        leases.held.pop(self._lease, None)
        leases.by_thread.pop(self._id, None)

    def _drop_lease(self) -> None:
        """As soon as the store works again. Until then, other processes take this live one to be driving."""
        ours = THREADS.c.key == self._key, THREADS.c.lease == self._lease
        while True:
            with suppress(StoreError):
                with self._database.write() as connection:
                    connection.execute(update(THREADS).where(*ours).values(lease=None))
                return
            sleep(self._renew_seconds)

    def _release(
        self, connection: Connection, row: rows.ThreadRow, outcome: Outcome, over: Collection[str] | None
    ) -> None:
        pauses.put_away(connection, self._key, over or ())
        if self._streamed:
            rows.drop_streamed_text(connection, time() - TOKENS_KEPT_SECONDS)
        lifecycle.release(connection, row, outcome)
