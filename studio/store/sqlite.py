"""SQLite: a write-ahead log, synced at every commit, with short transactions that take the lock at once."""

from __future__ import annotations

import logging
import os
import socket
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import RLock, get_ident
from typing import Any, TypeVar

from sqlalchemy import Connection, QueuePool, StaticPool, create_engine, event
from sqlalchemy.engine import ExceptionContext

from studio.store import processes
from studio.store.file_locks import FileLocks, opening
from studio.store.group_commit import GroupCommit, Writer

T = TypeVar("T")
C = TypeVar("C", bound=sqlite3.Connection)

MEMORY = ":memory:"
READERS = 16  # connections of one process, beside the one that writes
BUSY_SECONDS = 30.0
FILES_SECONDS = 0.01  # for how long steps trust that the files are still in place
SLICE_SECONDS = 0.2  # after which a long job lets other writers have a turn
YIELD_SECONDS = 0.025  # and for how long: they try at least this often
_TELL_SECONDS = 2.0
_LOG_PAGES = 400  # after which the log is reused. While it still grows, a sync takes twice as long.
_MOVED = "SQLITE_READONLY_DBMOVED"

_ADVICE = {
    _MOVED: "Put it back, or start Graph Studio again where the project is now.",
    "SQLITE_FULL": "The disk is full. Free some space and resume: every finished step is kept.",
    "SQLITE_BUSY": "Another program has kept it locked. Close that program and resume.",
    "SQLITE_READONLY": "It or its folder is read-only. Allow writing, or choose another database.",
    "SQLITE_CANTOPEN": "Check that its folder may be written to, or choose another database.",
    "SQLITE_NOTADB": "It is damaged, or not a database, and was left as it is. Restore it, or move it away.",
    "SQLITE_CORRUPT": "It is damaged, and was left as it is. Restore it from a backup, or move it away.",
    "SQLITE_IOERR": "The disk refused a write and may be full. Free some space. Every finished step is kept.",
}


def _make_folder(folder: Path) -> None:
    """A new database holds prompts and replies, so in a project's own folder it is kept out of git."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.name == ".studio":
        with suppress(OSError), (folder / ".gitignore").open("x", encoding="utf-8") as file:
            file.write("*\n")


def _failure(name: str, message: str) -> sqlite3.Error:
    error = sqlite3.OperationalError(message)
    error.sqlite_errorname = name
    return error


def _shared(writer: Writer) -> Connection:
    """The writer as SQLAlchemy sees it: in one endless transaction, since it must not end the real ones."""

    def stay_connected(context: ExceptionContext) -> None:
        context.is_disconnect = False  # or a Ctrl-C in one statement would close it for the whole group

    engine = create_engine(
        "sqlite://", creator=lambda: writer, poolclass=StaticPool, pool_reset_on_return=None
    )
    event.listen(engine, "handle_error", stay_connected)
    connection = engine.connect()
    connection.begin()
    return connection


_inherited: list[object] = []  # a parent's connections, which a forked process must neither use nor close


class Sqlite:
    errors: tuple[type[Exception], ...] = (sqlite3.Error,)
    placeholder = "?"
    row_lock = ""
    look_seconds = 0.0

    def __init__(self, path: str, may_create: bool = True) -> None:
        self.shown = path
        self._may_create = may_create
        self._given_up_on: int | None = None
        if may_create and path != MEMORY and not os.path.exists(path):
            _make_folder(Path(path).parent)
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._writing = RLock()
        self._in_turn: int | None = None  # the thread that has `_writing`
        self._group = GroupCommit(self._transaction)
        self._writer: Writer | None = None
        self._connection: Connection | None = None  # the same one, through SQLAlchemy
        self._locks: FileLocks | None = None
        self._looked = 0.0  # when its files were last found in place
        self._readers = create_engine(
            "sqlite://",
            creator=lambda: self._connect(sqlite3.Connection),
            poolclass=QueuePool,
            pool_size=READERS,
            max_overflow=0,
            pool_timeout=4 * BUSY_SECONDS,
            pool_use_lifo=True,
        )

    def _connect(self, factory: type[C]) -> C:
        connection = sqlite3.connect(
            self.shown, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=factory
        )
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                if self._may_create and connection.execute("PRAGMA page_count").fetchone() == (0,):
                    connection.execute("PRAGMA auto_vacuum=INCREMENTAL")  # so that the file can shrink
                connection.execute("PRAGMA journal_mode=WAL")
                break
            except sqlite3.Error as error:  # two processes that create one file do not wait for each other
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    connection.close()
                    raise
                time.sleep(0.01)
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA fullfsync=ON")  # macOS's plain fsync leaves the data in the drive's cache
        connection.execute(f"PRAGMA wal_autocheckpoint={_LOG_PAGES}")
        return connection

    def _leave_a_parents_connections(self) -> None:
        if self._pid != os.getpid() and self.shown != MEMORY:
            _inherited.append((self._writer, self._connection, self._readers))
            self._reset()

    def _open(self) -> FileLocks:
        """Connect if need be, and refuse a database whose files are no longer those that were opened."""
        self._leave_a_parents_connections()
        if (locks := self._locks) is None:
            with opening():
                locks = self._locks = self._locks or self._join()
        if name := locks.missing():
            raise self._moved(name)
        self._looked = time.monotonic()
        return locks

    def _join(self) -> FileLocks:
        if not (self._may_create or self.shown == MEMORY or os.path.exists(self.shown)):
            raise self._moved(self.shown)
        writer = self._connect(Writer)
        try:
            writer.execute("PRAGMA schema_version")  # a first read opens the log
            connection = _shared(writer)
            locks = FileLocks(self.shown) if self.shown == MEMORY else FileLocks.join(self.shown)
        except BaseException as error:
            writer.close()
            if isinstance(error, OSError):
                raise _failure("SQLITE_CANTOPEN", error.strerror or str(error)) from error
            raise
        self._writer, self._connection, self._may_create = writer, connection, False
        return locks

    def _moved(self, name: str) -> sqlite3.Error:
        what = "it" if name == self.shown else f"its file {os.path.basename(name)}"
        if not os.path.isdir(os.path.dirname(name)):
            return _failure(_MOVED, "its folder was deleted, moved or renamed while it was open")
        fate = "replaced" if os.path.exists(name) else "deleted or moved"
        return _failure(_MOVED, f"{what} was {fate} while it was open")

    def _tries(self, locks: FileLocks) -> Iterator[None]:
        """Yields for each try at the turn, and waits in between."""
        began, told = time.monotonic(), False
        while True:
            yield
            locks.set_waiting(True)
            waited = time.monotonic() - began
            if waited > BUSY_SECONDS or (self._given_up_on and self._given_up_on == self._suspended(locks)):
                self._given_up_on = self._suspended(locks)  # or each queued writer would wait as long again
                raise _failure("SQLITE_BUSY", "database is locked")
            if waited > _TELL_SECONDS and not told and (holder := self._holder()):
                told = True
                logging.getLogger("studio").warning("Waiting for the database %s. %s", self.shown, holder)
            time.sleep(min(0.0005 + waited / 10, 0.02))

    def _suspended(self, locks: FileLocks) -> int | None:
        pid = locks.writer()
        return pid if pid and processes.state_of(pid) == "suspended" else None

    def _holder(self) -> str | None:
        if (locks := self._locks) is None or (pid := locks.writer()) is None:
            return None
        if processes.state_of(pid) == "suspended":
            remedy = f"Continue it with `fg` or `kill -CONT {pid}`, or end it."
            return f"It is held by {processes.described(pid)}, which is suspended. {remedy}"
        return f"It is held by {processes.described(pid)}. Wait for that process, or end it."

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        if writes or self.shown == MEMORY:
            with self._group.joined() if self._is_crowded() else self._transaction():
                assert self._connection is not None
                yield self._connection
        else:
            locks = self._open()
            with self._readers.connect() as connection, locks.reading(), connection.begin():
                connection.connection.cursor().execute("BEGIN")
                yield connection

    def write(self, work: Callable[[Any], T]) -> T:
        """Call `work` with the driver's own connection, in a transaction, and perhaps in another thread."""
        if self._is_crowded():
            return self._group.run(work)
        with self._transaction(for_step=True) as writer:
            return work(writer)

    def is_at_hand(self) -> bool:
        """Whether no other thread is writing, and the files were found in place just now."""
        is_idle = self._in_turn is None and not self._group.is_busy
        return is_idle and time.monotonic() - self._looked < FILES_SECONDS and self._pid == os.getpid()

    def execute_alone(self, statement: str, values: Sequence[object]) -> bool:
        """Commit one statement, if `is_at_hand`. False if it would have to wait, or breaks a constraint."""
        with self._writing:
            if (locks := self._locks) is None or (writer := self._writer) is None or writer.in_transaction:
                return False
            with locks.turn:
                try:
                    self._in_turn = get_ident()
                    if has_turn := locks.take_turn():
                        writer.execute(statement, values)
                    return has_turn
                except sqlite3.IntegrityError:
                    return False
                finally:
                    self._in_turn = None
                    locks.end_turn()

    def _is_crowded(self) -> bool:
        """Whether a write would have to wait for another of this process. If so, it joins a group."""
        self._leave_a_parents_connections()
        if self._in_turn is None and not self._group.is_busy:
            return False
        if (thread := get_ident()) == self._in_turn or thread in self._group.inside:
            raise _failure("SQLITE_MISUSE", "a write was begun within another")
        return True

    @contextmanager
    def _transaction(self, *, for_step: bool = False, begins: bool = True) -> Iterator[Writer]:
        with self._writing:
            has_waited = False
            try:
                self._in_turn = get_ident()
                locks = self._before_turn(for_step)
                for _ in self._tries(locks):
                    with locks.turn:
                        try:
                            if locks.take_turn():
                                yield from self._commit(begins)
                                return
                            has_waited = True
                        finally:
                            locks.end_turn()
            finally:
                self._in_turn = None
                if has_waited:
                    locks.set_waiting(False)

    def _before_turn(self, for_step: bool) -> FileLocks:
        """A look at the files slows the next sync, so steps in quick succession share one."""
        if for_step and self._locks and time.monotonic() - self._looked < FILES_SECONDS:
            return self._locks
        locks = self._open()
        locks.give_way()
        return locks

    def _commit(self, begins: bool) -> Iterator[Writer]:
        writer = self._writer
        assert writer is not None
        if not begins:
            yield writer
            return
        try:
            writer.execute("BEGIN IMMEDIATE")
            yield writer
            writer.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                writer.close_cursors()
                writer.rollback()
            raise

    def upkeep(self) -> AbstractContextManager[Writer]:
        """The turn to write, for statements that cannot run within a transaction."""
        return self._transaction(begins=False)

    def is_shared(self) -> bool:
        return self._open().is_shared()

    def check(self) -> None:
        if self._suspended(self._open()):
            raise _failure("SQLITE_BUSY", "database is locked")

    def lock_schema(self, connection: Connection) -> None:
        """A writing transaction already excludes every other."""

    def writer(self) -> int | None:
        """The id of another process that keeps all others from writing just now."""
        return self._locks.writer() if self._locks else None

    def evict_frozen(self) -> None:
        """The lock is the system's, and only the end of its process frees it."""

    def identity(self, connection: Connection) -> str:
        return f"{socket.gethostname()} {self.shown}"

    def advice(self, error: BaseException) -> str:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY") and (holder := self._holder()):
            return f"{holder} Every finished step is kept."
        return next((advice for name, advice in _ADVICE.items() if code.startswith(name)), "")

    def close(self) -> None:
        self._leave_a_parents_connections()
        with self._writing, opening():
            locks, writer, self._locks, self._writer = self._locks, self._writer, None, None
            if locks is not None:
                locks.leave()
            self._readers.dispose()
            if writer is not None:
                writer.close()
            self._connection = None
