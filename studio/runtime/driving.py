"""Taking a stored thread's lease and driving it. This is where user code runs."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future

from studio.engine.drivers import INTERRUPTED
from studio.engine.events import Event
from studio.engine.failures import describe
from studio.engine.journal import Outcome
from studio.engine.plan import Plan
from studio.engine.progress import Progress
from studio.engine.records import Record
from studio.engine.replay import replay
from studio.engine.writes import packed
from studio.errors import StudioError
from studio.runtime import answers, versions
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import checked, input_record
from studio.runtime.planning import plan_of
from studio.runtime.run import Pause, Run
from studio.runtime.session import Observers, Session
from studio.runtime.starting import idle_row
from studio.runtime.threads import Threads
from studio.secrets import redact
from studio.store import pauses, rows
from studio.store.database import Database
from studio.store.journal import StoredJournal
from studio.store.listing import refuse_unrunnable

Load = Callable[[rows.ThreadRow], Plan]


def take(database: Database, thread_id: str, load: Load, bundle: Bundle | None = None) -> Session | None:
    """Take the lease of a thread that is ready or has crashed. `None` if there is nothing to drive.

    With a `bundle`, the thread goes on with that graph. Raises `ThreadBusy` if it has a driver.
    """
    with database.write() as connection:
        row = idle_row(connection, thread_id)
        pauses.expire(connection, row)
        if rows.require(connection, thread_id).status not in ("ready", "crashed"):
            return None
        if bundle is not None:
            versions.adopt(database, connection, row, bundle)
        row = rows.require(connection, thread_id)
        journal = StoredJournal(database, connection, row)

    def pending() -> list[Pause]:
        with database.read() as connection:
            return answers.pending(connection, row.key)

    try:
        journal.keep_alive()
        plan = load(row)
        progress, last = Progress(), None
        with database.read() as connection:
            for _, last in rows.records(connection, row.key, kinds=rows.REPLAYED):
                replay(progress, last)
        if "turn" in row.control:
            last = _begin_turn(journal, plan, progress, row.control["turn"])
    except BaseException as error:
        _give_back(journal, error)
        raise
    opening = [last] if last and last["type"] == "input" else []
    return Session(plan, progress, journal, row.id, row.salt, row.control, journal.requests, pending, opening)


def _begin_turn(journal: StoredJournal, plan: Plan, progress: Progress, values: object) -> Record:
    state = progress.overall().state
    try:
        writes = checked(plan.channels, "The input", values, state, "turn")
    except Exception:
        journal.begin_turn(None)  # or the thread would meet the same input at every resume
        raise
    record = input_record(plan.graph, progress.steps, packed(writes, state))
    journal.begin_turn(record)
    replay(progress, record)
    return record


def _give_back(journal: StoredJournal, error: BaseException) -> None:
    """The run could not begin, as when its Python no longer imports. Once mended, it can be resumed."""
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
    leave: Future[None] | None = None,
    on_taken: Callable[[Session], object] = lambda session: None,
) -> Run:
    """Drive a thread on its pinned graph until it ends or pauses. A failed run is returned, not raised.

    `built` imports a graph that is built in Python, given its `file.py:name`. A process that drives many
    threads gives each a `leave`. Once that is done, the running nodes finish and the thread is left `ready`.
    """

    def load(row: rows.ThreadRow) -> Plan:
        if bundle is not None:
            return plan_of(bundle)
        if failure is not None:
            raise failure
        with database.read() as connection:
            pinned = versions.pinned(database, connection, row)
        return plan_of(pinned)

    threads = Threads(database)
    summary = threads.summary(thread_id)
    refuse_unrunnable(summary)
    bundle = failure = None
    if built is not None and ".py:" in summary.graph:
        with database.read() as connection:
            home = versions.home_of(database, rows.require(connection, thread_id))
        try:
            bundle = built(str(home / summary.graph))
        except StudioError as error:
            failure = error  # raised under the lease, so that the thread shows it
    session = take(database, thread_id, load, bundle)
    if session is None:
        return threads.get(thread_id)
    on_taken(session)
    for _ in session.blocking(
        Observers([on_event] if on_event else [], cancel_on_stop=cancel_on_stop), leave
    ):
        pass
    return session.result()
