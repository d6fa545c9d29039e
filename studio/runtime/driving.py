"""Taking a stored thread's lease and driving it. This is where user code runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from studio.engine.drivers import INTERRUPTED
from studio.engine.events import Event
from studio.engine.failures import describe
from studio.engine.journal import Outcome, Requests
from studio.engine.plan import Plan
from studio.engine.progress import Progress
from studio.engine.records import StepRecord
from studio.engine.replay import replay
from studio.engine.settings import Observers
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.runtime import replays, versions, waiting_lists
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import LIMITS, checked, input_record
from studio.runtime.keeping import StoredKeeper, terms_of
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.reading import ThreadReader
from studio.runtime.run import Pause, Run
from studio.runtime.session import Session
from studio.secrets import redact
from studio.store import lifecycle, pauses, rows
from studio.store.database import Connection, Database
from studio.store.journal import StoredJournal


def take(loader: PlanLoader, thread_id: str, server: Json = None) -> Session | None:
    """Take the lease of a thread that is ready or has crashed. `None` if there is nothing to drive.

    A server's worker names its `server`, as `leases.this_process` does. Raises `ThreadBusy` if the thread has
    a driver.
    """
    database, latest = loader.database, loader.latest(thread_id)
    if (leased := _take_lease(database, thread_id, latest, server)) is None:
        return None
    row, journal = leased

    def pending() -> list[Pause]:
        with database.read() as connection:
            return waiting_lists.pending(database, connection, row)

    try:
        journal.keep_alive()
        plan = loader.plan(row, latest)  # under the lease, so that the thread shows a failure to load
        with database.read() as connection:
            taken, requests = _catch_up(connection, row, journal.requests)
        progress, last = taken.progress, taken.last
        if row.next_input is not None:
            last = _begin_turn(journal, plan, progress, row.next_input)
    except BaseException as error:
        _give_back(journal, error)
        raise
    settings = {name: getattr(row, name) for name in (*LIMITS, "step", "ask_again")}
    settings["requests"], settings["keeper"] = requests, StoredKeeper(database, row, taken)
    settings["opening"] = [last] if last and last["type"] == "input" else []
    return Session(plan, progress, journal, row.id, row.salt, settings, pending)


def _take_lease(
    database: Database, thread_id: str, latest: object, server: Json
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
            row = lifecycle.take(connection, row, database.lease_seconds, server)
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


def _begin_turn(journal: StoredJournal, plan: Plan, progress: Progress, values: object) -> StepRecord:
    state = progress.overall().state
    try:
        writes = checked(plan.channels, "The input", values, state, "turn")
    except Exception:
        journal.begin_turn(None)  # or the thread would meet the same input at every resume
        raise
    record = input_record(plan.graph, progress.steps, writes, state)
    journal.begin_turn(record)
    replay(progress, record)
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
