"""Leases say which process drives a thread. Every commit checks one, so a replaced driver stores nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from time import time
from typing import Any, NamedTuple, Protocol, TypeVar

from sqlalchemy import Connection, Text, cast, func, select, update

from studio.errors import InputError
from studio.graph.fields import Json
from studio.store import processes, rows
from studio.store.tables import THREADS

RENEWALS = 5  # within the length of a lease


class Driver(Protocol):
    key: int
    thread_id: str
    lease: str

    def look(self, *, wait: bool = True) -> bool:
        """Pass the thread's new requests on to its run. False if the run is busy, and not waited for."""

    def look_soon(self) -> None: ...


D = TypeVar("D", bound=Driver)

held: dict[str, Driver] = {}  # the leases of this process


class Standing(NamedTuple):
    signal: int
    seq: int  # of its last record


_AMONG = THREADS.c.key.in_(rows.KEYS)
_ROW = THREADS.c.lease + " " + cast(THREADS.c.signal, Text) + " " + cast(rows.LAST_SEQ, Text)
_ROWS = select(_ROW.label("text")).where(_AMONG)
# As one text, since Python's SQLite driver has to win the interpreter's lock back for every value.
_STANDING = {
    lock: select(func.aggregate_strings(query.subquery().c.text, ","))
    for lock, query in ((False, _ROWS), (True, _ROWS.with_for_update(skip_locked=True)))
}
_CHANGE = update(THREADS).where(_AMONG)


def lease_seconds() -> float:
    """How long a lease holds without being renewed."""
    text = os.environ.get("STUDIO_LEASE_SECONDS") or "10"
    with suppress(ValueError):
        if 1 <= float(text) <= 86_400:
            return float(text)
    raise InputError(f'STUDIO_LEASE_SECONDS is "{text}". It must be a number of seconds from 1 to 86400.')


def this_process() -> dict[str, Json]:
    pid = os.getpid()
    return {"machine": processes.machine(), "pid": pid, "birth": processes.birth(pid)}


def is_supervised(row: Any) -> bool:
    """Whether a running server started the lease's holder, and so will store how that process ended."""
    server = row.lease and row.holder.get("server")
    if not server or server["machine"] != processes.machine():
        return False
    return processes.state_of(server["pid"], server["birth"]) == "running"


def is_alive(row: Any, state_of: Callable[[int, int | None], str] = processes.state_of) -> bool:
    """Whether a thread's lease holds.

    On this machine the process decides: a dead one has lost it, and a running one keeps it however late its
    renewal is. A process that is suspended, or on another machine, keeps it until it expires.
    """
    if row.lease is None:
        return False
    holder = row.holder
    if holder["machine"] == processes.machine():
        if holder["pid"] == os.getpid():
            return row.lease in held
        state = state_of(holder["pid"], holder.get("birth"))
        if state == "gone" or (state == "running" and "birth" in holder):
            return state == "running"
    return bool(row.expires > time())


def lapsed(driven: Iterable[Any]) -> list[Any]:
    """The rows whose leases do not hold. A process may have hundreds, and is looked up once."""
    state_of = cache(processes.state_of)
    return [row for row in driven if not is_alive(row, state_of)]


def alive(connection: Connection) -> list[tuple[str, int]]:
    """The threads whose leases hold, each with its driver's process id. It works on every revision."""
    column = THREADS.c
    query = select(column.id, column.lease, column.holder, column.expires).where(column.lease.is_not(None))
    return [(row.id, row.holder["pid"]) for row in connection.execute(query) if is_alive(row)]


def standing(connection: Connection, drivers: Collection[D], *, lock: bool = False) -> dict[D, Standing]:
    """The drivers that still have their leases. With `lock`, only those whose rows it can lock at once."""
    by_lease = {driver.lease: driver for driver in drivers}
    text = connection.scalar(_STANDING[lock], {"keys": [driver.key for driver in drivers]})
    found = map(str.split, text.split(",") if text else ())
    return {
        by_lease[lease]: Standing(int(signal), int(seq)) for lease, signal, seq in found if lease in by_lease
    }


def renew(connection: Connection, locked: Collection[Driver], seconds: float) -> None:
    connection.execute(_CHANGE, {"keys": [driver.key for driver in locked], "expires": time() + seconds})


def drop(connection: Connection, locked: Collection[Driver]) -> None:
    connection.execute(_CHANGE, {"keys": [driver.key for driver in locked], "lease": None})


def nudge(lease: str | None) -> None:
    """Have the driver look for requests at once, if it is in this process."""
    if lease is not None and (driver := held.get(lease)):
        driver.look()


def nudge_thread(thread_id: str) -> None:
    """As `nudge`, for a request that another process has stored. It does not block."""
    for driver in list(held.values()):
        if driver.thread_id == thread_id:
            driver.look_soon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=held.clear)
