"""Changing an idle thread's state, forking a thread, and removing one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from time import time
from typing import Any

from sqlalchemy import Connection, delete, update

from studio.engine.channels import Channels
from studio.engine.gates import address
from studio.engine.progress import Progress, Scope
from studio.engine.records import ENDED, STEPS, Path, Record
from studio.engine.replay import replayed
from studio.engine.writes import written
from studio.errors import Conflict, NotFound
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime import revisions, versions
from studio.runtime.bundle import Bundle, Version
from studio.runtime.inputs import NO_OPTIONS, BadValue, Options, as_values, checked, thread_name
from studio.runtime.queueing import NO_PROMISE, Promise
from studio.runtime.starting import idle_row, new_thread
from studio.store import ledger, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.tables import LEDGER, PAUSES, RECORDS, THREADS

_KEPT_BY_A_FORK = ("max_iterations", "budget", "interrupt_before", "interrupt_after")


def parts_of(progress: Progress) -> dict[Path, Scope]:
    """What has values of its own to edit: the thread, and its unfinished subgraph calls and map items."""
    parts: dict[Path, Scope] = {}
    for scope in progress.root.within(calls=True):
        is_live = scope.frames or any(cursor.stage != ENDED for cursor in scope.cursors.values())
        if scope.frame is None or (is_live and scope.path != scope.frame.scope.path):
            parts.setdefault(scope.path, scope)
    return parts


def own_values(progress: Progress, part: Scope) -> dict[str, Json]:
    """A map item shares all but its variable and the map's `locals` with the graph around it."""
    state, frame = progress.state_in(part), part.frame
    if frame is None or frame.kind != "map":
        return dict(state)
    return {
        name: state.get(name)
        for name, mark in part.private.items()
        if mark is not frame.scope.private.get(name)
    }


def update_state(
    database: Database,
    thread_id: str,
    updates: object,
    reduce: bool = False,
    channels: Channels | None = None,
    within: Path = (),
    seen: Mapping[str, Json] | None = None,
) -> list[str]:
    """Gives the ids of the pauses that now show something else.

    `channels` are those of a runner's own graph, with its reducers; else the pinned graph's serve.
    `within` is the path of a subgraph call or a map item, whose own values are then the ones edited.
    `seen` are the values that the editor showed: a channel that holds another by now is not overwritten.
    """
    with database.write() as connection:
        row = idle_row(connection, thread_id)
        return _edit(database, connection, row, updates, reduce, channels, within, seen)


def _edit(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    updates: object,
    reduce: bool,
    channels: Channels | None,
    within: Path,
    seen: Mapping[str, Json] | None = None,
) -> list[str]:
    progress = versions.progress_of(connection, row)
    if (part := parts_of(progress).get(within) if within else progress.root) is None:
        raise Conflict(
            f'That subgraph call or map item of "{row.id}" has finished. Fork from one of its steps instead.'
        )
    bundle = versions.pinned(database, connection, row)
    if channels is None or within:
        channels = Channels(bundle.graph_at(address(within, "")[:-1]).state)
    record: Record = {"type": "edit", "step": progress.steps, "time": time()}
    if part.frame is not None:
        record["frame"], record["path"] = part.frame.id, within
    if part.frame is not None and part.frame.kind == "map":
        record["item"], own = int(within[-1]), own_values(progress, part)
        if shared := [name for name in as_values(updates, "The update") if name not in own]:
            raise BadValue(f'"{shared[0]}" is not this map item\'s own. Edit it in the graph around the map.')
    state = progress.state_in(part) if within else progress.readable(channels)
    writes = checked(channels, "The update", updates, state, "reduce" if reduce else "replace", part.private)
    if not writes:
        return []
    for name, *_ in writes:
        if seen is not None and not same(seen.get(name), state.get(name)):
            raise Conflict(f'"{name}" was changed elsewhere, so nothing was saved.')
    after = written(state, writes)
    record["writes"] = [(write[0], "replace", after[write[0]], None) for write in writes]
    rows.append(connection, row.key, [record])
    rows.change(connection, row.key, steps=progress.steps)
    return revisions.follow_edit(connection, row.key, progress, bundle, record)


def fork(
    database: Database,
    thread_id: str,
    step: int,
    updates: object = None,
    *,
    bundle: Bundle | None = None,
    channels: Channels | None = None,
    new_id: str | None = None,
    within: Path = (),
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
            _edit(database, connection, rows.require(connection, name), updates, False, channels, within)
    return name


def _is_over(visit: int, progress: Progress) -> bool:
    return visit <= progress.last_id and visit not in progress.cursors and visit not in progress.frames


def _up_to(connection: Connection, row: rows.ThreadRow, step: object) -> list[Record]:
    records = []
    for _, record in list(rows.records(connection, row.key)) if type(step) is int else ():
        if record.get("event") != "token":
            records.append(record)
        if record["type"] in STEPS and record.get("step") == step:
            return records
    last = rows.last_step(connection, row.key)
    raise NotFound(f'Thread "{row.id}" has no step {step!r}. Its steps are 0 to {last}.')


def remove(database: Database, thread_id: str, seen: Summary | None = None) -> None:
    """What the thread spent stays in the ledger. Its forks have their own copies of its steps.

    With the summary that a person has `seen`, a thread that has changed since is kept.
    """
    with database.write() as connection:
        now = summary_of(rows.require(connection, thread_id, lock=True))
        row = idle_row(connection, thread_id)
        if seen and (now.updated, now.status) != (seen.updated, seen.status):
            raise Conflict(f'Thread "{row.id}" was not deleted, because it changed while you were asked.')
        connection.execute(delete(RECORDS).where(RECORDS.c.thread == row.key))
        connection.execute(delete(PAUSES).where(PAUSES.c.thread == row.key))
        connection.execute(delete(THREADS).where(THREADS.c.key == row.key))
        connection.execute(delete(LEDGER).where(LEDGER.c.thread == row.id, LEDGER.c.inherited))
        connection.execute(
            update(LEDGER).where(LEDGER.c.thread == row.id).values(thread=f"{row.id} (deleted)")
        )
