"""How a driver takes queued input. Under the same lease, one transaction ends a turn and begins the next."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from studio.engine.failures import describe
from studio.engine.journal import Outcome, Requests
from studio.engine.plan import Plan
from studio.engine.records import RunRecord, StepRecord
from studio.engine.replay import replay
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.runtime import replays
from studio.runtime.inputs import LIMITS, checked, digest, dropped_input, input_record
from studio.runtime.keeping import StoredKeeper
from studio.secrets import in_brief, redact
from studio.store import input_queue, pauses, rows
from studio.store.database import Database
from studio.store.journal import StoredJournal


def turn_record(plan: Plan, taken: replays.Replay, values: object) -> StepRecord:
    """The step that begins another turn. This runs the reducers that are written in Python."""
    state = taken.progress.overall().state
    writes = checked(plan.channels, "The input", values, state, "turn")
    return input_record(plan.graph, taken.progress.steps, writes, state)


def settings_of(
    database: Database, row: rows.ThreadRow, taken: replays.Replay, requests: Requests
) -> dict[str, Any]:
    """The fields of `Settings` that come from the store."""
    settings = {name: getattr(row, name) for name in (*LIMITS, "step", "ask_again")}
    settings["skips_timers"] = row.experiment is not None
    return settings | {"requests": requests, "keeper": StoredKeeper(database, row, taken)}


def next_turn(
    database: Database,
    journal: StoredJournal,
    plan: Plan,
    taken: replays.Replay,
    end: RunRecord,
    over: Collection[str],
) -> dict[str, Any] | Outcome | None:
    """With its first arguments given, this is the engine's `NextTurn`."""
    if not journal.queued_inputs:
        return None
    with database.read() as connection:
        (values,) = input_queue.waiting(connection, rows.require(connection, journal.thread_id), 1)
    replay(taken.progress, end)
    try:
        record = turn_record(plan, taken, values)
    except StudioError as error:
        return _refuse(journal, values, error, end, over)
    with journal.taking_input([end, record], over) as connection:
        rows.change(
            connection, journal.key, input_digest=digest(values), step=False, ask_again=False, recordings=None
        )
        row = rows.require(connection, journal.thread_id)
        seq, requests = rows.last_seq(connection, row.key), pauses.requests(connection, row)
    replay(taken.progress, record)
    taken.seq, taken.last, taken.standstill = seq, record, None
    given = settings_of(database, row, taken, requests) | {"opening": [record]}
    return {name: value for name, value in given.items() if value is not None} | {"recorder": None}


def _refuse(
    journal: StoredJournal, values: dict[str, Json], error: StudioError, end: RunRecord, over: Collection[str]
) -> Outcome:
    """Drop input that no longer fits, or the thread would meet it at every resume. The run fails."""
    why = redact(str(error))
    described = describe("", error.__cause__ or error, redact) | {"node": None}
    outcome = Outcome("failed", f"The queued input {in_brief(values)} was dropped. {why}", None, described)
    with journal.taking_input([end, dropped_input(values, why)], over):
        pass
    journal.close(outcome, outcome.record(), None)
    return outcome
