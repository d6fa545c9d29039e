"""Reading a journal back into a `Progress`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from studio.engine.copies import with_copies
from studio.engine.progress import Cursor, Progress, UnfinishedVisit
from studio.engine.records import STEPS, Record, StepRecord
from studio.engine.values import State, restored
from studio.engine.writes import Write, packed, unpacked, updates_of, written
from studio.graph.fields import Json


def replayed(records: Iterable[Record], progress: Progress | None = None) -> Progress:
    """The progress after all the records: a new one, or the given one taken further.

    Copying a growing list at each step would be quadratic. So while one branch runs alone, and nothing reads
    the states in between, its appends are deferred and then applied at once.
    """
    progress = progress or Progress()
    deferred: dict[str, list[Json]] = {}
    for record in records:
        if record["type"] in STEPS:
            record = _defer_appends(progress, record, deferred)
        elif "reduced" in record:
            _apply_appends(progress, deferred)
        replay(progress, record)
    _apply_appends(progress, deferred)
    return progress


def _defer_appends(progress: Progress, record: StepRecord, deferred: dict[str, list[Json]]) -> StepRecord:
    """Move the record's appends to `deferred`, after applying the earlier ones if it needs them."""
    writes = record.get("writes", ())
    if not (deferred or any(map(_is_append, writes))):
        return record
    is_alone, others = _runs_alone(progress, record), [write for write in writes if not _is_append(write)]
    if not is_alone or any(channel in deferred for channel, _, _, _ in others):
        _apply_appends(progress, deferred)
    if not is_alone:
        return record
    for channel, operation, value, _ in filter(_is_append, writes):
        deferred.setdefault(channel, []).extend([value] if operation == "append" else value)
    return {**record, "writes": others}


def _is_append(stored: Sequence[Any]) -> bool:
    _, operation, value, keep = stored
    return keep is None if operation in ("append", "extend") else operation == "grow" and type(value) is list


def _runs_alone(progress: Progress, record: StepRecord) -> bool:
    """Whether the step moves the newest cursor, which is its graph's only one, to one place in that graph."""
    cursor = progress.cursors.get(progress.last_id)
    if cursor is None or cursor.scope.call.cursors > 1 or cursor.scope.private or "reduced" in record:
        return False
    frame = cursor.scope.frame
    returns = frame is not None and frame.kind != "subgraph" and record.get("closes") == frame.id
    opens = record.get("opens", {}).get("kind")
    takes = returns or record.get("took") == [cursor.id]
    return takes and len(record["next"]) == 1 and opens not in ("map", "subgraph")


def _apply_appends(progress: Progress, deferred: dict[str, list[Json]]) -> None:
    if deferred:
        cursor = progress.cursors[progress.last_id]
        origin, _ = cursor.link
        writes = [(channel, "extend", restored(items), None) for channel, items in deferred.items()]
        cursor.state = origin.state = written(cursor.state, writes)
        deferred.clear()


def replay(progress: Progress, record: Record) -> tuple[State, Sequence[Write], State] | None:
    """Apply one stored record. For a step, give the state that it saw, its writes and the state after it."""
    if record["type"] in STEPS:
        return _replay_step(progress, record)
    if record["type"] == "start":
        visit = progress.unfinished.setdefault(record["key"], UnfinishedVisit())
        visit.iteration, visit.started = record["iteration"], record["time"]
        progress.iterations = max(progress.iterations, visit.iteration)
    elif record["type"] == "call":
        visit = progress.unfinished.setdefault(record["key"], UnfinishedVisit())
        visit.calls[tuple(record["name"])] = restored(record["result"])
    elif record["type"] == "failure":
        progress.unfinished.setdefault(record["key"], UnfinishedVisit()).fail(record)
    elif record["type"] == "end" and "reduced" in record:
        progress.reduced = unpack_reduced(record["reduced"], [progress.oldest()])
    return None


def _replay_step(progress: Progress, record: StepRecord) -> tuple[State, Sequence[Write], State]:
    if "took" not in record and "closes" not in record:
        scope = progress.edited_by(record)
        seen = progress.state_in(scope)
        writes = unpacked(record.get("writes", ()), seen)
        if record["type"] == "input":
            return seen, writes, progress.begin_turn(record, seen, writes)
        if record["type"] == "discard":
            return seen, writes, progress.discard_turn(record, seen, writes)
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
    if "copies" in record:
        record = with_copies(record, seen)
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
