"""Taking a stored thread's lease and driving it. This is where user code runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from studio.engine.drivers import INTERRUPTED
from studio.engine.events import Event
from studio.engine.failures import describe
from studio.engine.journal import Outcome, Requests
from studio.engine.plan import Plan
from studio.engine.records import StepRecord
from studio.engine.replay import replay
from studio.engine.settings import Observers
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.runtime import replays, versions, waiting_lists
from studio.runtime.bundle import Bundle
from studio.runtime.keeping import terms_of
from studio.runtime.next_turns import next_turn, settings_of, turn_record
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.reading import ThreadReader
from studio.runtime.recorded_calls import recorder_for
from studio.runtime.run import Pause, Run
from studio.runtime.session import Session
from studio.secrets import redact
from studio.store import input_queue, lifecycle, pauses, rows
from studio.store.database import Connection, Database
from studio.store.journal import StoredJournal


def take(
    loader: PlanLoader, thread_id: str, server: Json = None, *, uses_pins: bool = False
) -> Session | None:
    """Take the lease of a thread that is ready or has crashed. `None` if there is nothing to drive.

    A server's worker names its `server`, as `leases.this_process` does. Raises `ThreadBusy` if the thread has
    a driver. Only the workers that the editor hands threads to set `uses_pins`.
    """
    database, latest = loader.database, loader.latest(thread_id)
    if (leased := _take_lease(database, thread_id, latest, server, uses_pins)) is None:
        return None
    row, journal = leased

    def pending() -> list[Pause]:
        with database.read() as connection:
            return waiting_lists.pending(database, connection, row)

    def queued() -> list[dict[str, Json]]:
        if not journal.queued_inputs:
            return []
        with database.read() as connection:
            return input_queue.waiting(connection, rows.require(connection, thread_id))

    try:
        journal.keep_alive()
        plan = loader.plan(row, latest)  # under the lease, so that the thread shows a failure to load
        recorder = row.recordings and recorder_for(database, row, fenced=server is not None)
        with database.read() as connection:
            taken, requests = _catch_up(connection, row, journal.requests)
        last = taken.last
        if row.turn_input is not None:
            last = _begin_turn(journal, plan, taken, row.turn_input)
    except BaseException as error:
        _give_back(journal, error)
        raise
    settings = settings_of(database, row, taken, requests)
    settings["opening"] = [*filter(None, [taken.discard]), last] if last and last["type"] == "input" else []
    is_woken = server is not None or row.queue is not None
    # A batch's row keeps its place, or the batch would send further rows at a service that asked for rest.
    settings["frees_worker"] = is_woken and (row.batch, row.experiment, row.trial) == (None, None, None)
    settings["recorder"] = recorder
    settings["next_turn"] = partial(next_turn, database, journal, plan, taken)
    return Session(plan, taken.progress, journal, row.id, row.salt, settings, pending, queued)


def _take_lease(
    database: Database, thread_id: str, latest: object, server: Json, uses_pins: bool
) -> tuple[rows.ThreadRow, StoredJournal] | None:
    journal = None
    try:
        with database.write() as connection:
            row = lifecycle.lock_idle(connection, thread_id)
            row = lifecycle.expire(connection, row) or row
            if not lifecycle.may("take", row):
                return None
            if isinstance(latest, Bundle):
                row = versions.adopt(database, connection, row, latest)
            row = lifecycle.take(connection, row, database.lease_seconds, server, uses_pins)
            journal = StoredJournal(database, connection, row)
    except BaseException:
        if journal is not None:  # after a Ctrl-C, the lease may be committed all the same
            journal.let_go()
        raise
    return row, journal


def _catch_up(
    connection: Connection, row: rows.ThreadRow, requests: Requests
) -> tuple[replays.Replay, Requests]:
    """The thread's progress, and the requests with all the pauses that its standstill does not know."""
    taken = replays.take(connection, row)
    is_unchanged = (
        taken.standstill is not None
        and taken.terms == terms_of(row)
        and not (row.step or row.ask_again)
        and taken.seq == rows.last_seq(connection, row.key)
    )
    if is_unchanged:
        return taken, requests
    taken.standstill = None
    return taken, replace(requests, pauses=pauses.unused(connection, row.key))


def _begin_turn(journal: StoredJournal, plan: Plan, taken: replays.Replay, values: object) -> StepRecord:
    try:
        record = turn_record(plan, taken, values)
    except Exception:
        journal.begin_turn(None)  # or the thread would meet the same input at every resume
        raise
    journal.begin_turn(record)
    replay(taken.progress, record)
    return record


def _give_back(journal: StoredJournal, error: BaseException) -> None:
    """Release a thread whose run could not begin, as when its Python fails to import. It can be resumed."""
    if isinstance(error, Exception):
        described = describe("", error.__cause__ or error, redact) | {"node": None}
        outcome = Outcome("failed", redact(str(error)), None, described)
    else:
        outcome = INTERRUPTED
    try:
        journal.close(outcome, outcome.record(), None)
    except StudioError:
        journal.let_go()


def drive(
    database: Database,
    thread_id: str,
    *,
    on_event: Callable[[Event], object] | None = None,
    cancel_on_stop: bool = False,
    built: Callable[[str], Bundle] | None = None,
) -> Run:
    """Drive a thread on its pinned graph until it ends or pauses. A failed run is returned, not raised.

    `built` imports a graph that is built in Python, given its `file.py:name`.
    """
    session = take(PlanLoader(database, built), thread_id)
    if session is None:
        return ThreadReader(database).get(thread_id)
    observers = Observers([on_event] if on_event else [], cancel_on_stop=cancel_on_stop)
    for _ in session.blocking(observers):
        pass
    return session.result()
