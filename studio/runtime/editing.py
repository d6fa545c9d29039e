"""Changing an idle thread's state, and copying a thread up to a step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import time
from typing import NamedTuple

from studio.engine.channels import Channels
from studio.engine.progress import Progress, Scope
from studio.engine.records import ENDED, STEPS, Path, Record, StepRecord
from studio.engine.replay import replayed
from studio.engine.values import State
from studio.engine.writes import packed, written
from studio.errors import Conflict, NotFound
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime import replays, revisions, versions
from studio.runtime.bundle import Version
from studio.runtime.inputs import LIMITS, BadValue, as_values, checked
from studio.store import file_uses, ledger, lifecycle, rows
from studio.store.database import Connection, Database

_KEPT_BY_A_FORK = ("graph", "source", "name", "folder", "input_digest", "trial", *LIMITS)


class Edit(NamedTuple):
    """New values for one part of a thread. `seen` are the values that the editor showed."""

    updates: object
    within: Path = ()
    seen: Mapping[str, Json] | None = None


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


def edit(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    edits: Sequence[Edit],
    reduce: bool,
    channels: Channels | None,
) -> list[str]:
    """Store each edit of the state as a step. Gives the ids of the pauses that now show something else."""
    progress = replays.take(connection, row).progress
    # An outer edit shows in the items within it. So all are checked first, and an item's own comes last.
    for updates, within, seen in edits:
        if seen is not None:
            state = _state_of(progress, _part(progress, row, within), channels)
            for name in as_values(updates, "The update"):
                if not same(seen.get(name), state.get(name)):
                    raise Conflict(f'"{name}" was changed elsewhere, so nothing was saved.')
    revised: list[str] = []
    for each in sorted(edits, key=lambda each: len(each.within)):
        revised += _store(database, connection, row, progress, each, reduce, channels)
    return list(dict.fromkeys(revised))


def _part(progress: Progress, row: rows.ThreadRow, within: Path) -> Scope:
    if (part := parts_of(progress).get(within) if within else progress.root) is None:
        raise Conflict(
            f'That subgraph call or map item of "{row.id}" has finished. Fork from one of its steps instead.'
        )
    return part


def _state_of(progress: Progress, part: Scope, channels: Channels | None) -> State:
    return progress.readable(channels) if part is progress.root else progress.state_in(part)


def _store(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    progress: Progress,
    given: Edit,
    reduce: bool,
    channels: Channels | None,
) -> list[str]:
    """Store one edit, and take `progress` past it."""
    updates, within, _ = given
    part = _part(progress, row, within)
    bundle = versions.pinned(database, connection, row)
    if channels is None or within:
        channels = Channels(bundle.graph_at(within).state)
    record: StepRecord = {"type": "edit", "step": progress.steps, "time": time()}
    if part.frame is not None:
        record["frame"], record["path"] = part.frame.id, within
    if part.frame is not None and part.frame.kind == "map":
        record["item"], own = int(within[-1]), own_values(progress, part)
        if shared := [name for name in as_values(updates, "The update") if name not in own]:
            raise BadValue(f'"{shared[0]}" is not this map item\'s own. Edit it in the graph around the map.')
    state = _state_of(progress, part, channels)
    writes = checked(channels, "The update", updates, state, "reduce" if reduce else "replace", part.private)
    if not writes:
        return []
    after = written(state, writes)
    replaced = [(name, "replace", after[name], None) for name, *_ in writes]
    record["writes"] = packed(replaced, progress.state_in(part))
    rows.append(connection, row.key, [record])
    rows.change(connection, row.key, steps=progress.steps)
    return revisions.follow_edit(connection, row.key, progress, bundle, record)


def copy(
    connection: Connection, thread_id: str, step: int, new_id: str, given: rows.Changes
) -> rows.ThreadRow:
    """A new thread with its own copies of the records up to `step`, so that it outlives its parent."""
    file_uses.keep_all(connection)  # The parent may be deleted meanwhile.
    parent = rows.require(connection, thread_id)
    records = _up_to(connection, parent, step)
    progress = replayed(records)
    records = [record for record in records if "key" not in record or _is_over(record["key"], progress)]
    digest = [record["version"] for record in records if record["type"] == "version"][-1]
    version = Version(rows.version(connection, digest))
    kept = {name: getattr(parent, name) for name in _KEPT_BY_A_FORK}
    row = lifecycle.create(
        connection,
        new_id,
        lifecycle.UNASSIGNED,
        version=digest,
        runnable=versions.is_runnable(version, parent.source),
        notifies=version.notifies,
        steps=step,
        parent=parent.id,
        parent_step=step,
        **kept | given,
    )
    if row is None:
        raise Conflict(f'There is already a thread "{new_id}". Choose another id for the fork.')
    rows.append(connection, row.key, records)
    paid = [entry for entry in ledger.entries(connection, parent.id) if _is_over(entry.visit, progress)]
    ledger.add(connection, [replace(entry, thread=new_id, inherited=True) for entry in paid])
    return row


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
