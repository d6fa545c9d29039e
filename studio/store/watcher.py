"""One thread that looks after all the runs that this process drives on a database.

It renews their leases, stores their notes, enforces their deadlines and looks for requests, so all of that
goes on while nodes block the engine. Each duty takes one transaction however many runs there are, and passes
over a run that is busy or locked. The thread ends when no run is left.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Event, RLock, Thread
from time import monotonic
from typing import Protocol

from studio.engine.records import Record
from studio.errors import StoreError
from studio.store import leases, lifecycle, pauses, rows
from studio.store.database import Database

TICK_SECONDS = 0.1


class Watched(leases.Driver, Protocol):
    """A run's journal, as the watcher sees it. None of its methods waits for the run."""

    signal: int  # the last one whose requests it has read
    renewed: float  # by the monotonic clock

    def has_notes(self) -> bool: ...

    def lend_notes(self) -> AbstractContextManager[list[Record]]: ...

    def lose(self) -> bool: ...


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._journals: set[Watched] = set()
        self._abandoned: set[Watched] = set()  # whose leases are yet to be given up
        self._woken, self._in_round = Event(), RLock()
        self._renewed = self._looked = monotonic()
        self._must_look = False
        self._drop_after = 0.0

    @classmethod
    def of(cls, database: Database, journal: Watched) -> Watcher:
        """The database's watcher, which from now on watches this journal too."""
        with _starting:
            if (watcher := _watchers.get(database)) is None:
                watcher = cls(database)
                Thread(target=watcher._run, name="studio-leases", daemon=True).start()
                _watchers[database] = watcher
            watcher._journals.add(journal)
        return watcher

    def forget(self, journal: Watched) -> None:
        """The last to go waits for the round's end, or that could reopen a database that is then closed."""
        self._journals.discard(journal)
        if not self._journals:
            with self._in_round:
                pass

    @classmethod
    def abandon(cls, database: Database, journal: Watched) -> None:
        """Give up its lease as soon as the store works. Until then, others take this process to drive it."""
        with _starting:
            watcher = cls.of(database, journal)
            watcher._abandoned.add(journal)
            watcher._journals.discard(journal)
        watcher._drop_after = 0.0
        watcher._woken.set()

    def look_now(self) -> None:
        self._must_look = True
        self._woken.set()

    def _run(self) -> None:
        while self._is_needed():
            self._woken.wait(TICK_SECONDS)
            self._woken.clear()
            with self._in_round:
                for duty in (self._drop_leases, self._renew, self._look, self._store_notes):
                    with _going_on():
                        duty(list(self._journals))

    def _is_needed(self) -> bool:
        with _starting:
            if self._journals or self._abandoned:
                return True
            if _watchers.get(self._database) is self:
                del _watchers[self._database]
            return False

    def _drop_leases(self, _: list[Watched]) -> None:
        if (abandoned := list(self._abandoned)) and monotonic() >= self._drop_after:
            self._drop_after = monotonic() + self._database.lease_seconds / leases.RENEWALS
            with self._database.write() as connection:
                ours = leases.standing(connection, abandoned)
                locked = leases.standing(connection, ours, lock=True)
                leases.drop(connection, locked)
            self._abandoned -= {each for each in abandoned if each in locked or each not in ours}

    def _renew(self, journals: Collection[Watched]) -> None:
        began, seconds = monotonic(), self._database.lease_seconds
        if not journals or began - self._renewed < seconds / leases.RENEWALS:
            return
        with self._database.write() as connection:
            ours = leases.standing(connection, journals, lock=True)
            leases.renew(connection, ours, seconds)
        self._renewed = began
        for journal in ours:
            journal.renewed = began

    def _look(self, journals: Collection[Watched]) -> None:
        is_time = monotonic() - self._looked >= self._database.backend.look_seconds
        if not journals or not (is_time or self._must_look):
            return
        self._looked, self._must_look = monotonic(), False
        with self._database.read() as connection:
            ours = leases.standing(connection, journals)
            due = pauses.overdue_among(connection, [journal.key for journal in journals])
        for journal in journals:
            if journal not in ours:
                if journal.lose():
                    self._journals.discard(journal)
            elif ours[journal].signal != journal.signal:
                with _going_on():
                    if not journal.look(wait=False):
                        self._must_look = True
        if due:
            self._expire([journal for journal in ours if journal.key in due])

    def _expire(self, journals: Collection[Watched]) -> None:
        with self._database.write() as connection:
            for journal in leases.standing(connection, journals, lock=True):
                if lifecycle.expire(connection, rows.require(connection, journal.thread_id)):
                    self.look_now()

    def _store_notes(self, journals: Sequence[Watched]) -> None:
        with ExitStack() as lent:
            noted = {each: lent.enter_context(each.lend_notes()) for each in journals if each.has_notes()}
            if not any(noted.values()):
                return
            with self._database.write() as connection:
                ours = leases.standing(connection, [each for each in noted if noted[each]], lock=True)
                new = [row for each in ours for row in rows.numbered(each.key, ours[each].seq, noted[each])]
                rows.insert_records(connection.connection.cursor(), self._database.backend.placeholder, new)
            for journal in ours:
                noted[journal].clear()
        for journal in ours:
            self._database.on_records(journal.thread_id)


@contextmanager
def _going_on() -> Iterator[None]:
    try:
        yield
    except StoreError:
        pass  # if it lasts, each run's next commit meets it and reports it
    except Exception:
        logging.getLogger("studio").exception("Looking after the running threads failed. They go on.")


_watchers: dict[Database, Watcher] = {}
_starting = RLock()


def _forget_in_a_fork() -> None:
    """A child has none of its parent's threads, and must not renew its parent's leases."""
    global _starting
    _starting = RLock()
    _watchers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_a_fork)
