"""Deleting many threads, in short transactions so that runs go on. Each goes whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from time import monotonic, sleep
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, bindparam, delete, select

from studio.store import files, leases, lifecycle, rows
from studio.store.database import Database
from studio.store.listing import Summary
from studio.store.sqlite import SLICE_SECONDS, YIELD_SECONDS, Sqlite
from studio.store.tables import RECORDS, THREADS, VERSIONS

Fate: TypeAlias = Literal["deleted", "missing", "running", "changed"]

_MOST_AT_ONCE = 1000
_ITS_RECORDS = delete(RECORDS).where(RECORDS.c.thread == bindparam("key"))
_NOT_RUN_ON = select(VERSIONS.c.digest).except_(select(THREADS.c.version))


def delete_unchanged(database: Database, seen: Sequence[Summary]) -> Iterator[dict[str, Fate]]:
    """Delete the idle threads that are still as they were seen. Yields their fates after each commit."""
    done = 0
    while done < len(seen):
        if done:
            sleep(YIELD_SECONDS)
        with database.write() as connection:
            fates = _delete_some(connection, seen[done : done + _MOST_AT_ONCE])
        files.sweep(database)
        done += len(fates)
        yield dict(fates)


def _delete_some(connection: Connection, seen: Sequence[Summary]) -> list[tuple[str, Fate]]:
    """Deal with as many of the threads as the time allows, and at least with the first."""
    # Locked in one order, so that two of these cannot wait for each other.
    query = select(THREADS).where(THREADS.c.id.in_([each.thread_id for each in seen])).order_by(THREADS.c.key)
    found: dict[str, Any] = {row.id: row for row in connection.execute(query.with_for_update())}
    deadline = monotonic() + SLICE_SECONDS
    fates, removed = [], []
    for thread in seen:
        row = found.get(thread.thread_id)
        fate = "missing" if row is None else _fate(row, thread)
        fates.append((thread.thread_id, fate))
        if row is not None and fate == "deleted":
            connection.execute(_ITS_RECORDS, {"key": row.key})  # one by one, since any may be long
            removed.append(row)
        if monotonic() > deadline:
            break
    rows.remove(connection, removed)
    return fates


def _fate(row: rows.ThreadRow, seen: Summary) -> Fate:
    if row.phase in lifecycle.DRIVEN and leases.is_alive(row):
        return "running"
    return "deleted" if (row.updated, lifecycle.status_of(row)) == (seen.updated, seen.status) else "changed"


def drop_unused_versions(database: Database) -> None:
    """Delete the graphs that no thread runs on, or ever ran on.

    PostgreSQL keeps them: there, a thread that is being made may need one, and cannot be seen yet.
    """
    if not isinstance(database.backend, Sqlite):
        return
    # The journals are searched while others may write, and then again those that have changed meanwhile.
    with database.read() as connection:
        if not (unused := set(connection.scalars(_NOT_RUN_ON))):
            return
        searched = _signals(connection)
        unused -= _versions_in_journals(connection)
    if unused:
        with database.write() as connection:
            for key, _ in _signals(connection) - searched:
                unused -= _versions_in_journals(connection, key)
            for digest in unused.intersection(connection.scalars(_NOT_RUN_ON)):
                connection.execute(delete(VERSIONS).where(VERSIONS.c.digest == digest))


def _signals(connection: Connection) -> set[tuple[int, int]]:
    return {(key, signal) for key, signal in connection.execute(select(THREADS.c.key, THREADS.c.signal))}


def _versions_in_journals(connection: Connection, key: int | None = None) -> set[str]:
    query = select(RECORDS.c.data).where(RECORDS.c.kind == "version")
    found = connection.scalars(query if key is None else query.where(RECORDS.c.thread == key))
    return {record["version"] for record in found}
