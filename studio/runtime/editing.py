"""Changing an idle thread's state, and forking one."""

from __future__ import annotations

from dataclasses import replace
from time import time
from typing import Any

from sqlalchemy import Connection

from studio.engine.channels import Channels
from studio.engine.progress import Progress
from studio.engine.records import STEPS, Record
from studio.engine.replay import replayed
from studio.engine.writes import written
from studio.errors import Conflict, NotFound
from studio.runtime import versions
from studio.runtime.bundle import Bundle, Version
from studio.runtime.inputs import NO_OPTIONS, Options, checked, thread_name
from studio.runtime.queueing import NO_PROMISE, Promise
from studio.runtime.starting import idle_row, new_thread
from studio.store import ledger, rows
from studio.store.database import Database

_KEPT_BY_A_FORK = ("max_iterations", "budget", "interrupt_before", "interrupt_after")


def update_state(
    database: Database,
    thread_id: str,
    updates: object,
    reduce: bool = False,
    channels: Channels | None = None,
) -> None:
    """`channels` are those of a runner's own graph, with its reducers; else the pinned graph's serve."""
    with database.write() as connection:
        _edit(database, connection, idle_row(connection, thread_id), updates, reduce, channels)


def _edit(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    updates: object,
    reduce: bool,
    channels: Channels | None,
) -> None:
    channels = channels or Channels(versions.pinned(database, connection, row).graphs[0].state)
    progress = versions.progress_of(connection, row)
    state = progress.readable(channels)
    writes = checked(channels, "The update", updates, state, "reduce" if reduce else "replace")
    if writes:
        after = written(state, writes)
        replaced = [(write[0], "replace", after[write[0]], None) for write in writes]
        rows.append(
            connection,
            row.key,
            [{"type": "edit", "step": progress.steps, "time": time(), "writes": replaced}],
        )
        rows.change(connection, row.key, steps=progress.steps)


def fork(
    database: Database,
    thread_id: str,
    step: int,
    updates: object = None,
    *,
    bundle: Bundle | None = None,
    channels: Channels | None = None,
    new_id: str | None = None,
    options: Options = NO_OPTIONS,
    promise: Promise = NO_PROMISE,
) -> str:
    """The records are copied, so a fork outlives the thread that it came from."""
    name = thread_name(new_id)
    with database.write() as connection:
        parent = rows.require(connection, thread_id)
        records = _up_to(connection, parent, step)
        progress = replayed(records)
        records = [record for record in records if "key" not in record or _is_over(record["key"], progress)]
        digest = [record["version"] for record in records if record["type"] == "version"][-1]
        kept: Any = {key: value for key, value in parent.control.items() if key in _KEPT_BY_A_FORK}
        row = new_thread(
            connection,
            name,
            **{column: getattr(parent, column) for column in ("graph", "name", "folder", "input")},
            version=digest,
            runnable=versions.is_runnable(Version(versions.stored(connection, digest)), parent.graph),
            steps=step,
            parent=parent.id,
            parent_step=step,
            **promise.columns(kept | options.control()),
        )
        if row is None:
            raise Conflict(f'There is already a thread "{name}". Choose another id for the fork.')
        rows.append(connection, row.key, records)
        paid = [entry for entry in ledger.entries(connection, parent.id) if _is_over(entry.visit, progress)]
        ledger.add(connection, [replace(entry, thread=name, inherited=True) for entry in paid])
        if bundle is not None:
            versions.adopt(database, connection, row, bundle)
        if updates:
            _edit(database, connection, rows.require(connection, name), updates, False, channels)
    return name


def _is_over(visit: int, progress: Progress) -> bool:
    return visit <= progress.last_id and visit not in progress.tokens and visit not in progress.frames


def _up_to(connection: Connection, row: rows.ThreadRow, step: object) -> list[Record]:
    records = []
    for _, record in list(rows.records(connection, row.key)) if type(step) is int else ():
        if record.get("event") != "token":
            records.append(record)
        if record["type"] in STEPS and record.get("step") == step:
            return records
    last = rows.last_step(connection, row.key)
    raise NotFound(f'Thread "{row.id}" has no step {step!r}. Its steps are 0 to {last}.')
