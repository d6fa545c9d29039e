"""What new input does to a thread whose turn is not over: it is refused, queued, or replaces that turn."""

from __future__ import annotations

from collections.abc import Mapping
from time import time

from studio.engine.channels import Channels
from studio.engine.records import StepRecord
from studio.engine.writes import packed
from studio.errors import Conflict, InputError, ThreadBusy
from studio.graph.fields import Json
from studio.runtime import replays, versions
from studio.runtime.inputs import checked, dropped_input, storable
from studio.runtime.unpatching import Unpatcher
from studio.store import input_queue, pauses, rows, turns
from studio.store.database import Connection, Database
from studio.store.lifecycle import DRIVEN, busy


def refusal(row: rows.ThreadRow) -> InputError | ThreadBusy:
    if row.phase in DRIVEN:
        return ThreadBusy(
            f'{busy(row)} With if_unfinished "queue", this input is taken after the present turn. '
            'Once the thread has stopped, "discard" drops that turn.'
        )
    return InputError(
        f'Thread "{row.id}" is {"ready" if row.phase == "queued" else row.phase}, '
        "and this input is not the one that it was started with. Give no input to resume it, "
        "use update_state to change its state, or start another thread. Or set if_unfinished: "
        '"queue" takes this input after the unfinished turn, and "discard" drops that turn.'
    )


def queue(
    database: Database,
    connection: Connection,
    row: rows.ThreadRow,
    values: Mapping[str, Json],
    own: Channels | None,
    keeps_pins: bool,
) -> None:
    """Check the input as far as can be done without the state that it will meet, and store it."""
    channels = own or Channels(versions.pinned(database, connection, row).graphs[0].state)
    plain = {name: value for name, value in values.items() if not channels.is_custom(name)}
    checked(channels, "The input", plain, {}, "turn")
    input_queue.add(connection, row, storable(values), keeps_pins)


def check_seen(connection: Connection, row: rows.ThreadRow, seen: int) -> None:
    if row.phase in (*DRIVEN, "queued") or rows.last_seq(connection, row.key) > seen:
        raise Conflict(f'Thread "{row.id}" has gone on elsewhere, so nothing was dropped. Look at it again.')


def discard(connection: Connection, row: rows.ThreadRow) -> None:
    """Take an idle thread back to before its unfinished turn."""
    pauses.put_away(connection, row.key, [pause.id for pause in pauses.unused(connection, row.key)])
    if row.turn_input is not None:  # its turn has no step yet
        rows.append(connection, row.key, [dropped_input(row.turn_input, "It was discarded.")])
    elif turn := turns.unfinished(connection, row.key):
        rows.append(connection, row.key, [_undoing(connection, row, *turn)])


def _undoing(connection: Connection, row: rows.ThreadRow, seq: int, step: int) -> StepRecord:
    before = Unpatcher(row.id).progress_before(connection, row, seq).overall().state
    with replays.borrowed(connection, row) as progress:
        now, last = progress.overall().state, progress.steps - 1
    # By their texts, since 1 equals 1.0, and objects are equal in any order.
    writes = [(name, "replace", old, None) for name, old in before.items() if repr(old) != repr(now[name])]
    return {
        "type": "discard",
        "time": time(),
        "undoes": (step, last),
        "writes": packed(writes, now),
        "drops": [name for name in now if name not in before],
    }
