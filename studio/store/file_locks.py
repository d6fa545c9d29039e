"""Locks on a SQLite database that user code cannot drop.

SQLite's own are POSIX locks, and a process loses all of those on a file when it closes any descriptor of
it, as a node does that zips or indexes the project folder. So each lock that matters has a twin here, which
belongs to one open file and outlasts such a close. The offsets are in https://sqlite.org/walformat.html.

| Twin | Keeps other processes from |
|---|---|
| The database's shared lock, while it is open | deleting the write-ahead log |
| The index's "in use" lock, likewise | rebuilding the index |
| The index's first read lock, during a read | checkpointing, and so from overwriting what is being read |
| A turn, from a write's beginning to its commit | writing or checkpointing at the same time |

The turn also rules out the WAL-reset fault of SQLite before 3.51.3, which needs a write during a checkpoint.
"""

from __future__ import annotations

import errno
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from threading import RLock
from time import monotonic, sleep

_SHARED, _SHARED_BYTES = 0x4000_0002, 510  # in the database
_WRITE, _FIRST_READ, _IN_USE = 120, 123, 128  # in the index
_OPEN = 1022  # there too, shared by our processes alone
_TURN = 1024  # there too, past SQLite's own locks. Its length is the holder's process id.
_WAITING = 1023  # shared by the processes that wait for the turn
_CHECKPOINT_SECONDS = 1.0
_GIVE_WAY_SECONDS = 0.01

if sys.platform != "win32":
    import fcntl

    _READING, _WRITING, _FREE = fcntl.F_RDLCK, fcntl.F_WRLCK, fcntl.F_UNLCK
    _SET, _GET, _control = getattr(fcntl, "F_OFD_SETLK", 0), getattr(fcntl, "F_OFD_GETLK", 0), fcntl.fcntl
else:  # where a lock belongs to its handle anyway
    _READING = _WRITING = _FREE = _SET = _GET = 0
    _control = None

# C's `struct flock`.
_FLOCK, _FIELDS = (
    (struct.Struct("qqihh"), ("start", "length", "pid", "kind", "whence"))
    if sys.platform == "darwin"
    else (struct.Struct("hhqqi0q"), ("kind", "whence", "start", "length", "pid"))
)


@cache
def _flock(kind: int, start: int, length: int) -> bytes:
    values = {"kind": kind, "start": start, "length": length}
    return _FLOCK.pack(*(values.get(field, 0) for field in _FIELDS))


def _lock(file: int, kind: int, start: int, length: int = 1) -> bool:
    """False if another lock is in the way. Where there are no such locks, SQLite's own must do."""
    try:
        if file >= 0:
            _control(file, _SET, _flock(kind, start, length))
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


def _lock_at(file: int, start: int) -> dict[str, int] | None:
    """Another's lock on this byte."""
    with suppress(OSError):
        if file >= 0:
            told = _FLOCK.unpack(_control(file, _GET, _flock(_WRITING, start, 1)))
            found = dict(zip(_FIELDS, told, strict=True))
            return None if found["kind"] == _FREE else found
    return None


def _open(path: str) -> int:
    try:
        return os.open(path, os.O_RDWR)
    except OSError:  # it may still be read
        return os.open(path, os.O_RDONLY)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


_opened: dict[tuple[int, int] | None, FileLocks] = {}
_opening = RLock()


def opening() -> AbstractContextManager[object]:
    """Keeps other threads from closing descriptors while a connection has only SQLite's own locks."""
    return _opening


class FileLocks:
    """One for each database in a process, since closing its descriptors drops SQLite's locks too."""

    @classmethod
    def join(cls, path: str) -> FileLocks:
        """For a caller that has connected under `opening`, and stays connected until it has left."""
        if (
            (shared := _opened.get(identity := _identity(path)))
            and shared._path == path
            and not shared.missing()
        ):
            shared._users += 1
            if _opened.get(identity) is shared:  # or the collector has just closed its last user
                return shared
        locks = _opened[identity] = cls(path)
        return locks

    def __init__(self, path: str) -> None:
        self._path, self.pid = path, os.getpid()
        names = (path, f"{path}-wal", f"{path}-shm")
        self._files = {name: identity for name in names if (identity := _identity(name))}
        self._users = 1
        self._reads: set[object] = set()  # not a count, which a Ctrl-C could leave too high
        self.turn, self._counting = RLock(), RLock()
        self._pins: list[int] = []  # which keep the log and its index in place
        self._index = -1  # for the locks that come and go
        if _SET and names[2] in self._files:  # one in memory has no index
            self._pins, self._index = [_open(path), _open(names[2])], _open(names[2])
            _lock(self._pins[0], _READING, _SHARED, _SHARED_BYTES)
            _lock(self._pins[1], _READING, _IN_USE)
            _lock(self._pins[1], _READING, _OPEN)

    def leave(self) -> None:
        """For a caller that is about to disconnect under `opening`. The last of all may tidy the log away."""
        self._users -= 1
        if not self._users:
            with self._counting:
                self._forget()
            while self._pins:
                os.close(self._pins.pop())

    def _forget(self) -> None:
        index, self._index = self._index, -1
        if index >= 0:
            os.close(index)
        if _opened.get(identity := self._files.get(self._path)) is self:
            del _opened[identity]

    def missing(self) -> str | None:
        """One of the database's files that is no longer where it was opened."""
        for name, identity in self._files.items():
            if _identity(name) != identity:
                return name
        return None

    def is_shared(self) -> bool:
        """Whether another process has the database open. False where that cannot be told."""
        return bool(self._pins and _lock_at(self._pins[1], _OPEN))

    def take_turn(self) -> bool:
        """False if another process has it. Hold `turn` from before this until after `end_turn`."""
        return _lock(self._index, _WRITING, _TURN, self.pid)

    def end_turn(self) -> None:
        _lock(self._index, _FREE, _TURN, self.pid)

    def set_waiting(self, is_waiting: bool) -> None:
        _lock(self._index, _READING if is_waiting else _FREE, _WAITING)

    def give_way(self) -> None:
        """Let waiting processes go first. They poll, so they could miss every gap between our writes."""
        deadline = monotonic() + _GIVE_WAY_SECONDS
        while _lock_at(self._index, _WAITING) and monotonic() < deadline:
            sleep(0.0005)

    def writer(self) -> int | None:
        """The id of the other process that is writing, whether it is one of ours or not."""
        if (write := _lock_at(self._index, _WRITE)) and write["pid"] > 0 and write["pid"] != self.pid:
            return write["pid"]
        return turn["length"] if (turn := _lock_at(self._index, _TURN)) else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Waits for a checkpoint that is under way, but not for one whose process is suspended."""
        read, deadline = object(), monotonic() + _CHECKPOINT_SECONDS
        try:
            with self._counting:
                self._reads.add(read)
            while not _lock(self._index, _READING, _FIRST_READ) and monotonic() < deadline:
                sleep(0.001)
            yield
        finally:
            with self._counting:
                self._reads.discard(read)
                if not self._reads:
                    _lock(self._index, _FREE, _FIRST_READ)


@contextmanager
def between_writes() -> Iterator[None]:
    """While the block lasts, this process has no database's turn, so it can be suspended at nobody's cost."""
    with ExitStack() as turns:
        for locks in list(_opened.values()):
            turns.enter_context(locks.turn)
        yield


def _forget_in_a_fork() -> None:
    """A child must not keep the turn of a parent that is killed. It keeps the pins, as SQLite assumes."""
    global _opening
    _opening = RLock()
    for locks in list(_opened.values()):
        locks._forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_a_fork)
