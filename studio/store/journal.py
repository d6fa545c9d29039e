"""A thread's journal in the database, as its one driver writes it. Between commits, `watcher` tends it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from threading import RLock
from time import monotonic, time

from sqlalchemy import Connection, update

from studio.engine.journal import Journal, Outcome, Requests
from studio.engine.node_api import Charge
from studio.engine.records import CallRecord, EventRecord, Record, RunRecord, StartRecord, StepRecord
from studio.errors import ThreadBusy
from studio.store import (
    batches,
    input_queue,
    leases,
    ledger,
    lifecycle,
    outbox,
    pauses,
    rows,
    signals,
    totals,
)
from studio.store.appender import Appender
from studio.store.database import Database
from studio.store.files import ThreadFiles
from studio.store.tables import THREADS
from studio.store.watcher import Watcher

TOKENS_KEPT_SECONDS = 600


class StoredJournal(Journal):
    durable = True

    def __init__(self, database: Database, connection: Connection, row: rows.ThreadRow) -> None:
        """Made in the transaction in which `lifecycle.take` has given this process the row's lease."""
        super().__init__(files=ThreadFiles(database, row.key))
        self.key, self.thread_id, self.lease, self.signal = row.key, row.id, str(row.lease), row.signal
        self._database, self._graph, self._notifies = database, row.graph, row.notifies
        self._batch, self.batch_budget = row.batch, row.batch_budget
        self._appender = Appender(database, row)
        self._closed = False
        self.queued_inputs = row.queued_inputs  # as of the last try to close
        self._notes: list[Record] = []
        self._notes_lock = RLock()
        self._streamed = False
        self._passed_on = False  # a request that the engine may not have taken in yet
        self._missed = False  # a request that came before the engine listened
        self.renewed, self._overdue_seconds = monotonic(), 2 * database.lease_seconds / leases.RENEWALS
        self._watcher: Watcher | None = None
        self._on_requests: Callable[[Requests], None] | None = None
        self._on_failure: Callable[[Exception], None] = lambda error: None
        self.requests = pauses.requests(connection, row)
        for total in totals.of(connection, row.id):
            self.count(total.agent, total.replies, total.spent)
        leases.held[self.lease] = self

    def listen(
        self, on_requests: Callable[[Requests], None], on_failure: Callable[[Exception], None]
    ) -> None:
        with self._notes_lock:  # not `lock`, which the watcher may hold while it waits for the database
            self._on_requests, self._on_failure = on_requests, on_failure
        if self._missed:
            self.look()

    def keep_alive(self) -> None:
        self._watcher = Watcher.of(self._database, self)

    def begin_turn(self, record: StepRecord | None) -> None:
        """Store the input that waited for its reducers, or drop it."""
        with self._writing() as connection:
            self._write(connection, [record] if record else [])
            rows.change(connection, self.key, turn_input=None)

    @contextmanager
    def taking_input(self, records: Sequence[Record], over: Collection[str]) -> Iterator[Connection]:
        """A transaction that ends a turn, and stores these records in the place of the first queued input."""
        with self._writing() as connection:
            row = self._own_row(connection)
            self._write(connection, records)
            pauses.put_away(connection, self.key, over)
            input_queue.remove_first(connection, row)
            outbox.add_end(connection, row, "completed")
            yield connection

    def withdraw(self, ids: Collection[str]) -> None:
        with self._writing() as connection:
            self._own_row(connection)
            pauses.put_away(connection, self.key, ids)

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
                with self._writing() as connection:
                    self._write(connection, records)
                self.look()
                return
        database = self._database
        with self.lock:
            notes = self._take_notes()
            try:
                signal = self._appender.commit((*notes, *records) if notes else records, self.signal)
            except database.failures as error:
                self._put_back(notes)
                raise database.failure(error) from error
        database.on_records(self.thread_id)
        if monotonic() - self.renewed > self._overdue_seconds:
            self._renew()  # commits may crowd the renewal out; and after a freeze the lease may be gone
        if signal != self.signal:
            self.look()

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self.lock, self._database.write() as connection:
            yield connection
        self._database.on_records(self.thread_id)

    def _take_notes(self) -> list[Record]:
        if not self._notes:
            return []
        with self._notes_lock:
            notes, self._notes = self._notes, []
        return notes

    def _put_back(self, notes: list[Record]) -> None:
        with self._notes_lock:
            self._notes[:0] = notes

    def _write(self, connection: Connection, records: Sequence[Record]) -> None:
        records = [*self._take_notes(), *records]
        _, last = self._appender.append(records, connection.connection.cursor())
        if asked := [(seq, each) for seq, each in enumerate(records, last + 1) if each["type"] == "pause"]:
            pauses.add(connection, self.key, asked)
            if self._notifies:
                outbox.add_pauses(connection, self._own_row(connection), last)
            connection.execute(update(THREADS).where(THREADS.c.key == self.key).values(updated=time()))
            awaits_signal = any(each["data"]["kind"] == "signal" for _, each in asked)
            # The signal may be here already or, after a stop, its time may be up.
            if awaits_signal and signals.deliver(connection, self.key) + pauses.expire(connection, self.key):
                rows.change(connection, self.key)

    def _own_row(self, connection: Connection) -> rows.ThreadRow:
        row = rows.find(connection, self.thread_id, lock=True)
        if row is None or row.lease != self.lease:
            raise self._appender.lost()
        return row

    def charge(self, charge: Charge, node: str, key: int, call: CallRecord | None) -> None:
        lost = None
        with self._writing() as connection:
            if (row := rows.find(connection, self.thread_id, lock=True)) and row.key == self.key:
                self._graph = row.graph  # It may have been renamed since this run began.
            entry = ledger.Entry.of(charge, self.thread_id, self._graph, node, key)
            try:
                if call is not None:
                    self._write(connection, [call])
            except ThreadBusy as error:
                lost = error  # the money was spent all the same
            ledger.add(connection, [entry])
            if self._batch is not None and charge.cost:
                batches.charge(connection, self._batch, charge.cost)
        if lost is not None:
            raise lost

    def over_budget(self, budget: Decimal | None) -> str | None:
        if self._batch is not None and self.batch_budget is not None:
            with self._database.read() as connection:
                if batches.is_spent(connection, self._batch, self.batch_budget):
                    return batches.budget_advice(self.batch_budget, self._batch)
        return super().over_budget(budget)

    def _renew(self) -> None:
        with self.lock:
            if not self._closed:
                began = monotonic()
                with self._database.write() as connection:
                    self._own_row(connection)
                    leases.renew(connection, [self], self._database.lease_seconds)
                self.renewed = began

    def look(self, *, wait: bool = True) -> bool:
        with self._notes_lock:
            if (on_requests := self._on_requests) is None:
                self._missed = True
                return True
        with self.lock if wait else self._if_idle() as has_lock:
            if has_lock and not self._closed:
                with self._database.read() as connection:
                    row = rows.find(connection, self.thread_id)
                    if row is None or row.lease != self.lease or row.signal == self.signal:
                        return True
                    requests = pauses.requests(connection, row)
                self.signal, self._passed_on = row.signal, True
                on_requests(requests)
        return has_lock

    def look_soon(self) -> None:
        self._missed = True
        if self._watcher is not None:
            self._watcher.look_now()

    @contextmanager
    def _if_idle(self) -> Iterator[bool]:
        """Take the lock unless that means waiting. The watcher has other runs to look after."""
        has_lock = self.lock.acquire(blocking=False)
        try:
            yield has_lock
        finally:
            if has_lock:
                self.lock.release()

    def has_notes(self) -> bool:
        return bool(self._notes)

    @contextmanager
    def lend_notes(self) -> Iterator[list[Record]]:
        """No record overtakes them meanwhile. Those that are left in the list count as not stored."""
        with self._if_idle() as is_idle:
            notes = self._take_notes() if is_idle and not self._closed else []
            if notes:
                self._appender.last = None
            try:
                yield notes
            finally:
                self._put_back(notes)

    def lose(self) -> bool:
        """Tell the run that its lease is gone. False if it is busy, perhaps with giving the lease up."""
        with self._if_idle() as is_idle:
            if is_idle and not self._closed:
                self._on_failure(self._appender.lost())
        return is_idle

    def close(self, outcome: Outcome, end: RunRecord, over: Collection[str] | None) -> bool:
        with self.lock:
            try:
                with self._database.write() as connection:
                    row = self._own_row(connection)
                    closing = over is None or (row.signal == self.signal and not self._passed_on)
                    if row.queued_inputs and outcome.status == "completed":
                        closing = False
                    self._passed_on, self.queued_inputs = False, row.queued_inputs
                    if closing:
                        self._write(connection, [end])
                        self._release(connection, row, outcome, over)
            except BaseException:
                self.let_go()
                raise
            if closing:
                self._end()
        if not closing:
            self.look()
            return False
        self._database.on_records(self.thread_id)
        if self._watcher is not None:
            self._watcher.forget(self)
        return True

    def let_go(self) -> None:
        """Give up the thread though that could not be stored. It then reads as crashed."""
        if not self._closed:
            self._end()
            Watcher.abandon(self._database, self)

    def _end(self) -> None:
        self._closed = True
        leases.held.pop(self.lease, None)

    def _release(
        self, connection: Connection, row: rows.ThreadRow, outcome: Outcome, over: Collection[str] | None
    ) -> None:
        pauses.put_away(connection, self.key, over or ())
        if self._streamed:
            rows.drop_streamed_text(connection, time() - TOKENS_KEPT_SECONDS)
        lifecycle.release(connection, row, outcome)
