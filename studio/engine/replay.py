"""Reading a journal back into a `Progress`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from studio.engine.progress import Cursor, Progress, Unfinished
from studio.engine.records import STEPS, Record
from studio.engine.values import State, restored
from studio.engine.writes import Write, packed, unpacked, updates_of, written
from studio.graph.fields import Json


def replayed(records: Iterable[Record]) -> Progress:
    progress = Progress()
    for record in records:
        replay(progress, record)
    return progress


def replay(progress: Progress, record: Record) -> tuple[State, Sequence[Write], State] | None:
    """Apply one stored record. For a step, give the state that it saw, its writes and the state after it."""
    kind = record["type"]
    if kind in STEPS:
        return _replay_step(progress, record)
    if kind == "start":
        visit = progress.unfinished.setdefault(record["key"], Unfinished())
        visit.iteration, visit.started = record["iteration"], record["time"]
        progress.iterations = max(progress.iterations, visit.iteration)
    elif kind == "call":
        visit = progress.unfinished.setdefault(record["key"], Unfinished())
        visit.calls[tuple(record["name"])] = restored(record["result"])
    elif kind == "failure":
        progress.unfinished.setdefault(record["key"], Unfinished()).fail(record)
    elif kind == "end" and "reduced" in record:
        progress.reduced = unpack_reduced(record["reduced"], progress.root.all_cursors())
    return None


def _replay_step(progress: Progress, record: Record) -> tuple[State, Sequence[Write], State]:
    if "took" not in record and "closes" not in record:
        scope = progress.edited_by(record)
        seen = progress.state_in(scope)
        writes = unpacked(record.get("writes", ()), seen)
        if record["type"] == "input":
            return seen, writes, progress.begin_turn(record, seen, writes)
        progress.edit(record, writes)
        return seen, writes, progress.state_in(scope)

    if "closes" in record:
        frame = progress.frames[record["closes"]]
        cursors, scope = frame.cursors(), frame.scope
    else:
        cursors = [progress.cursors[cursor] for cursor in record["took"]]
        scope = cursors[0].scope
    merged = progress.view(cursors, scope)
    seen = merged.state
    if "reduced" in record:
        seen = seen.changed(unpack_reduced(record["reduced"], cursors))
    writes = unpacked(record.get("writes", ()), seen)
    after = written(seen, writes)
    progress.advance(record, scope, [cursors[place] for place in merged.order], writes, after)
    if "finish" in record:
        progress.finish(*record["finish"])
    return seen, writes, after


def pack_reduced(reduced: dict[str, Json], cursors: Sequence[Cursor]) -> list[Write]:
    return packed([(name, "replace", value, None) for name, value in reduced.items()], _oldest(cursors))


def unpack_reduced(stored: Sequence[Any], cursors: Sequence[Cursor]) -> dict[str, Json]:
    return updates_of(unpacked(stored, _oldest(cursors)))


def _oldest(cursors: Sequence[Cursor]) -> State:
    return min(cursors, key=lambda cursor: cursor.id).state
