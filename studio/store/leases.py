"""Leases say which process drives a thread. Every commit checks one, so a replaced driver stores nothing."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from time import time
from typing import Any

from sqlalchemy import Connection, select

from studio.errors import InputError
from studio.graph.fields import Json
from studio.store import processes
from studio.store.tables import THREADS

# The leases of this process, each with a way to make its driver look for requests at once.
held: dict[str, Callable[[], None]] = {}
by_thread: dict[str, str] = {}  # the same leases, by the id of their thread


def lease_seconds() -> float:
    """How long a lease holds without being renewed. Its driver renews it five times as often."""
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


def is_alive(row: Any) -> bool:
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
        state = processes.state_of(holder["pid"], holder.get("birth"))
        if state == "gone" or (state == "running" and "birth" in holder):
            return state == "running"
    return bool(row.expires > time())


def alive(connection: Connection) -> list[tuple[str, int]]:
    """The threads whose leases hold, each with its driver's process id. It works on every revision."""
    column = THREADS.c
    query = select(column.id, column.lease, column.holder, column.expires).where(column.lease.is_not(None))
    return [(row.id, row.holder["pid"]) for row in connection.execute(query) if is_alive(row)]


def nudge(lease: str | None) -> None:
    """Have the driver look for requests at once, if it is in this process."""
    if lease is not None and (look := held.get(lease)):
        look()


def nudge_thread(thread_id: str) -> None:
    """As `nudge`, for a request that another process has stored."""
    nudge(by_thread.get(thread_id))
