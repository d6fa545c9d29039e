"""Giving a SQLite database's free pages back to the disk, while other processes may be using it.

A database is made so that it can give them back a few at a time. One of an earlier release has to be
rewritten once, which keeps every writer waiting, so a large one is rewritten only while nobody else has it
open. Each of these steps is a transaction. PostgreSQL's own vacuum reuses its space.
"""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress
from time import monotonic, sleep

from studio.errors import StoreError
from studio.store import leases
from studio.store.database import Database
from studio.store.sqlite import BUSY_SECONDS, MEMORY, SLICE_SECONDS, YIELD_SECONDS, Sqlite

QUICKLY_REWRITTEN = 100_000_000  # bytes: a few seconds on a slow disk, and a writer waits for thirty
READERS_SECONDS = 5.0  # for which a read may keep the log from being emptied

_INCREMENTAL = 2


def disk_size(database: Database) -> int | None:
    """The bytes of the database and its log. `None` if it is not a file."""
    if (file := _file_of(database)) is None:
        return None
    size = 0
    for name in (file.shown, f"{file.shown}-wal"):
        with suppress(OSError):
            size += os.path.getsize(name)
    return size


def trim(database: Database) -> None:
    """Give back the free pages, if that needs no rewrite. Do it often: the more there are, the slower."""
    if (file := _file_of(database)) is not None:
        with suppress(sqlite3.Error):  # `shrink` will meet it again, and tell
            _trim(file)


def shrink(database: Database) -> None:
    """Make the files as small as their contents, or raise a `StoreError` that says why not."""
    if (file := _file_of(database)) is None:
        return
    with database.read() as connection:
        is_idle = not leases.alive(connection)
    try:
        try:
            _trim(file)
            _rewrite(file, is_idle)
        finally:  # a rewrite that failed has filled the log too
            is_emptied = _empty_log(file)
    except sqlite3.Error as error:
        cause = str(error).rstrip(".")
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise StoreError(f"{cause.capitalize()}. Free some space, and prune again.") from error
        raise database.failure(error) from error
    if not is_emptied:
        raise StoreError("Another process is in the middle of reading it. Prune again later.")


def _file_of(database: Database) -> Sqlite | None:
    backend = database.backend
    return backend if isinstance(backend, Sqlite) and backend.shown != MEMORY else None


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _trim(file: Sqlite) -> None:
    while True:
        with file.upkeep() as connection:
            deadline = monotonic() + SLICE_SECONDS
            while monotonic() < deadline:
                if not _pragma(connection, "freelist_count") or not _is_incremental(connection):
                    return
                connection.executescript("PRAGMA incremental_vacuum(256)")  # `execute` would free one page
        sleep(YIELD_SECONDS)


def _is_incremental(connection: sqlite3.Connection) -> bool:
    return _pragma(connection, "auto_vacuum") == _INCREMENTAL


def _rewrite(file: Sqlite, is_idle: bool) -> None:
    with file.upkeep() as connection:
        if not (free := _pragma(connection, "freelist_count")) or _is_incremental(connection):
            return
        used = (_pragma(connection, "page_count") - free) * _pragma(connection, "page_size")
        if used > QUICKLY_REWRITTEN and (not is_idle or file.is_shared()):
            raise StoreError(
                "An earlier release made it, so it has to be rewritten once, and that would hold up the "
                "other processes that have it open. Stop the server and any runs, and prune again."
            )
        connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")


def _empty_log(file: Sqlite) -> bool:
    """The database's own file is cut short only now. Writers wait meanwhile, so each try is brief."""
    deadline = monotonic() + READERS_SECONDS
    while True:
        with file.upkeep() as connection:
            connection.execute(f"PRAGMA busy_timeout={SLICE_SECONDS * 1000:.0f}")
            try:
                is_held_up = _pragma(connection, "wal_checkpoint(TRUNCATE)")
            finally:
                connection.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000:.0f}")
        if not is_held_up or monotonic() > deadline:
            return not is_held_up
        sleep(SLICE_SECONDS)
