"""Group commit: the writes that wait for a SQLite database share one transaction, and so one sync.

A thread of the group's own begins and commits it, out of the reach of Ctrl-C. Each write has a savepoint, so
one that fails is undone alone. No writer hears anything before the commit, not even of its own failure,
since that may rest on what an earlier member wrote.
"""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from queue import Empty, SimpleQueue
from threading import Lock, RLock, Thread, get_ident
from time import monotonic
from typing import Any, TypeVar, cast
from weakref import WeakSet

T = TypeVar("T")

GROUP_SECONDS = 0.025  # after which a group takes no more members, so that other processes get their turn


class Writer(sqlite3.Connection):
    """The connection that all the writes of a process share."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *args: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*args))
        return cursor

    def close_cursors(self) -> None:
        """A traceback can keep a statement half read, and SQLite commits nothing while there is one."""
        for cursor in list(self._cursors):
            cursor.close()


class _Member:
    def __init__(self, work: Callable[[Writer], object]) -> None:
        self.work = work
        self.result: object = None
        self.error: BaseException | None = None
        # Unlike an event or a future, it has no lock that a Ctrl-C could leave held.
        self.replies: SimpleQueue[BaseException | None] = SimpleQueue()

    def wait(self) -> None:
        while True:
            try:
                error = self.replies.get(timeout=0.25)  # on Windows, Ctrl-C does not interrupt a wait
            except Empty:
                continue
            if error is None:
                return
            raise error


class GroupCommit:
    def __init__(self, transaction: Callable[[], AbstractContextManager[Writer]]) -> None:
        self._transaction = transaction
        self._waiting: deque[_Member] = deque()
        self._lock = RLock()
        self.is_busy = False
        self.inside: set[int] = set()  # the threads that would wait for themselves if they joined

    def run(self, work: Callable[[Writer], T]) -> T:
        """Call `work` in the next group's transaction, and give its result once that is durable."""
        self._add(member := _Member(work))
        member.wait()
        return cast(T, member.result)

    @contextmanager
    def joined(self) -> Iterator[None]:
        """As `run`, for a block that stays in the caller's thread."""
        in_block = Lock()
        failure: Exception | None = InterruptedError("The write was interrupted.")

        def wait_for_block(_: Writer) -> None:
            member.replies.put(None)
            with in_block:
                if failure is not None:
                    raise failure

        with in_block:
            self._add(member := _Member(wait_for_block))
            member.wait()
            try:
                self.inside.add(get_ident())
                yield
                failure = None
            except Exception as error:
                failure = error
            finally:
                self.inside.discard(get_ident())
        member.wait()

    def _add(self, member: _Member) -> None:
        with self._lock:
            if not self.is_busy:
                Thread(target=self._serve, name="studio-commits", daemon=True).start()
                self.is_busy = True
            self._waiting.append(member)

    def _serve(self) -> None:
        self.inside.add(get_ident())
        while due := self._count_waiting():
            group: list[_Member] = []
            failure = None
            try:
                with self._transaction() as writer:
                    self._fill(group, writer)
            except BaseException as error:
                failure = error
                # If it could not begin, those who came meanwhile have not yet waited their time.
                group = group or [self._waiting.popleft() for _ in range(min(due, len(self._waiting)))]
            for member in group:
                member.replies.put(failure or member.error)
        self.inside.discard(get_ident())

    def _count_waiting(self) -> int:
        with self._lock:
            self.is_busy = bool(self._waiting)
            return len(self._waiting)

    def _fill(self, group: list[_Member], writer: Writer) -> None:
        until = monotonic() + GROUP_SECONDS
        while self._waiting and (not group or monotonic() < until):
            group.append(member := self._waiting.popleft())
            writer.execute("SAVEPOINT member")
            try:
                member.result = member.work(writer)
            except BaseException as error:
                if not writer.in_transaction:  # a full disk can undo it all
                    raise
                member.error = error
                writer.close_cursors()
                writer.execute("ROLLBACK TO member")
            writer.execute("RELEASE member")
