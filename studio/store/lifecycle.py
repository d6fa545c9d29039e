"""A thread's life: its phases, the transitions between them, and the status that users see.

Nothing else changes a phase. A function that takes a row needs it locked, and gives it back as it now is.
"""

from __future__ import annotations

from dataclasses import dataclass
from time import time
from typing import Any, Unpack, cast
from uuid import uuid4

from sqlalchemy import Connection, bindparam, update

from studio.engine.execution import STOPPED
from studio.engine.journal import Outcome
from studio.errors import ThreadBusy
from studio.graph.fields import Json
from studio.store import file_uses, leases, outbox, pauses, rows
from studio.store.rows import Changes, ThreadRow
from studio.store.tables import THREADS, Phase

STATUSES = ("ready", "running", "paused", "completed", "stopped", "failed", "crashed")

WAITING: set[Phase] = {"ready", "queued"}
DRIVEN: set[Phase] = {"running", "stopping"}
RESTING: set[Phase] = {"paused", "completed", "stopped", "failed", "crashed"}

# For each transition, the phases that it may leave and those that it may enter. A new thread is waiting.
TRANSITIONS: dict[str, tuple[set[Phase], set[Phase]]] = {
    "resume": (WAITING | RESTING, WAITING),
    "enqueue": (WAITING, {"queued"}),
    "expire": ({"paused"}, WAITING),
    "take": (WAITING | {"crashed"}, {"running"}),
    "release": (DRIVEN, WAITING | RESTING),
    "request stop": ({"running"}, {"stopping"}),
    "stop": (WAITING | {"stopping", "paused", "crashed"}, {"stopped"}),
    "crash": (WAITING | {"running", "crashed"}, {"crashed"}),
    "retry": ({"crashed"}, {"queued"}),
}

_REPORT_SECONDS = 5  # the least time that a server has to store how its worker ended
MAX_CRASHES = 5  # with no step in between, after which a thread is not tried again by itself
_CRASH_SECONDS = 5  # in which a server may resume a crashed thread before anyone is notified
_NO_LEASE = {"lease": None, "holder": None, "expires": None}
_AS_READ = THREADS.c.key == bindparam("thread"), THREADS.c.phase == bindparam("was")
_MOVE = update(THREADS).where(*_AS_READ).values(signal=THREADS.c.signal + 1).returning(THREADS)


@dataclass(frozen=True)
class Assignment:
    """Who will drive a thread. It is stored in the transaction that makes the thread ready."""

    queue: str | None = None  # the Temporal workers of this queue
    server: bool = False  # a server's own workers, also after a restart

    def phase(self, runnable: bool) -> Phase:
        return "queued" if runnable and (self.server or self.queue is not None) else "ready"


UNASSIGNED = Assignment()


def has_crashed(row: ThreadRow) -> bool:
    return row.phase == "crashed" or (row.phase in DRIVEN and not leases.is_alive(row))


def status_of(row: ThreadRow) -> str:
    """One of `STATUSES`. A Temporal thread whose worker has died is ready, since another will take it."""
    if has_crashed(row) and not _awaits_report(row):
        return "crashed" if row.queue is None else "ready"
    return "running" if row.phase in DRIVEN else "ready" if row.phase in WAITING else row.phase


def _awaits_report(row: ThreadRow) -> bool:
    """A server is about to store that its dead worker was stopped, or why it crashed. It may fail to."""
    return leases.is_supervised(row) and time() < max(row.expires or 0, row.updated + _REPORT_SECONDS)


def may(transition: str, row: ThreadRow) -> bool:
    return row.phase in TRANSITIONS[transition][0]


def _move(connection: Connection, row: ThreadRow, transition: str, phase: Phase, **columns: Any) -> ThreadRow:
    leaves, enters = TRANSITIONS[transition]
    columns |= {"thread": row.key, "was": row.phase, "phase": phase, "updated": time()}
    if (
        row.phase not in leaves
        or phase not in enters
        or not (moved := connection.execute(_MOVE, columns).first())
    ):
        raise RuntimeError(f'Thread "{row.id}" cannot {transition} from {row.phase} to {phase}.')
    if moved.notifies:
        _notify(connection, row.phase, cast(ThreadRow, moved))
    return cast(ThreadRow, moved)


def _notify(connection: Connection, was: Phase, row: ThreadRow) -> None:
    if was == "crashed":
        outbox.take_back_crash(connection, row)
    if row.phase in ("completed", "failed", "stopped"):
        outbox.add_end(
            connection, row, row.phase, None if row.phase == "completed" else row.detail or row.reason
        )
    elif row.phase == "crashed" and row.queue is None:  # Temporal's workers resume theirs
        delay = _CRASH_SECONDS if row.lost_workers < MAX_CRASHES else 0
        outbox.add_end(connection, row, "crashed", row.detail or "Its process has died.", delay)


def create(
    connection: Connection, thread_id: str, assignment: Assignment, **columns: Any
) -> ThreadRow | None:
    """Store a new thread. `None` if the id is taken."""
    now, phase = time(), assignment.phase(columns["runnable"])
    columns |= {"salt": uuid4().hex, "signal": 0, "created": now, "updated": now, "queue": assignment.queue}
    query = rows.insert_new(connection, THREADS, returning=True)
    row = connection.execute(query, {"id": thread_id, "phase": phase, **columns}).first()
    if row is not None:
        file_uses.note_pinned(connection, row.key, row.pins)
    return cast(ThreadRow | None, row)


def lock(connection: Connection, thread_id: str) -> ThreadRow:
    """Lock a thread's row. If its driver has died, it has crashed, or has stopped if it was asked to."""
    row = rows.require(connection, thread_id, lock=True)
    if row.phase not in DRIVEN or leases.is_alive(row):
        return row
    if row.phase == "stopping":
        return end_stopped(connection, row)
    return lose_driver(connection, row)


def lock_idle(connection: Connection, thread_id: str) -> ThreadRow:
    """As `lock`, but raises `ThreadBusy` if the thread has a driver."""
    if (row := lock(connection, thread_id)).phase in DRIVEN:
        raise busy(row)
    return row


def busy(row: ThreadRow) -> ThreadBusy:
    return ThreadBusy(
        f'Thread "{row.id}" is running in process {row.holder["pid"]}. Wait for it, or stop it.'
    )


def resume(
    connection: Connection, row: ThreadRow, assignment: Assignment, **changes: Unpack[Changes]
) -> ThreadRow:
    """Make an idle thread wait for a driver. One that a server has queued keeps its place there.

    It loses its pinned outputs unless they are given again, which only the editor does.
    """
    file_uses.note_pinned(connection, row.key, changes.setdefault("pins", None))
    if assignment.queue is None:  # Temporal's workers go on with a row as its batch left it
        changes.setdefault("batch_budget", None)
    is_queued = row.phase == "queued" and row.queue is None and row.runnable
    phase: Phase = "queued" if is_queued else assignment.phase(row.runnable)
    afresh = {"queue": assignment.queue, "reason": None, "detail": None, "lost_workers": 0}
    return _move(connection, row, "resume", phase, **afresh, **changes)


def enqueue(connection: Connection, row: ThreadRow, queue: str | None) -> bool:
    """Give a waiting thread to Temporal's `queue`, or else to the server. False if they cannot have it."""
    if not may("enqueue", row) or not row.runnable or row.queue not in (None, queue):
        return False
    if (row.phase, row.queue) != ("queued", queue):
        _move(connection, row, "enqueue", "queued", queue=queue)
    return True


def expire(connection: Connection, row: ThreadRow) -> ThreadRow | None:
    """Enforce the deadlines of the thread's pauses. `None` if none has passed."""
    if not pauses.expire(connection, row.key):
        return None
    if may("expire", row):
        return _move(
            connection, row, "expire", Assignment(row.queue).phase(row.runnable), reason=None, detail=None
        )
    rows.change(connection, row.key)
    return rows.require(connection, row.id)


def take(
    connection: Connection, row: ThreadRow, seconds: float, server: Json, uses_pins: bool = False
) -> ThreadRow:
    """Make this process the thread's driver, with a new lease for so many seconds.

    `server` is the process that started this one as its worker, if any. Unless this driver `uses_pins`, the
    thread loses its pinned outputs.
    """
    holder = leases.this_process() | {"server": server}
    lease = {"lease": uuid4().hex, "holder": holder, "expires": time() + seconds}
    afresh = {"reason": None, "detail": None, "error": None} | ({} if uses_pins else {"pins": None})
    return _move(connection, row, "take", "running", **afresh, **lease)


def release(connection: Connection, row: ThreadRow, outcome: Outcome) -> ThreadRow:
    """Store how a run has ended, and give up its lease."""
    if outcome.reason == STOPPED.reason:
        pauses.withdraw(connection, row.key)
    # Another worker takes over from one that drains or crashes, and is held to the same budget.
    budget = row.batch_budget if outcome.status in ("ready", "crashed") else None
    successor = Assignment(row.queue, server=bool(row.lease and row.holder.get("server")))
    return _move(
        connection,
        row,
        "release",
        successor.phase(row.runnable) if outcome.status == "ready" else outcome.status,
        reason=outcome.reason,
        detail=outcome.detail,
        error=outcome.error,
        step=False,
        ask_again=False,
        batch_budget=budget,
        **({"pins": None} if outcome.status == "completed" else {}),
        steps=rows.last_step(connection, row.key),
        **_NO_LEASE,
    )


def stop(connection: Connection, row: ThreadRow) -> ThreadRow:
    """Ask a thread's driver to stop. An idle thread that could go on is stopped at once."""
    if may("request stop", row):
        return _move(connection, row, "request stop", "stopping")
    return end_stopped(connection, row) if may("stop", row) and row.phase != "stopping" else row


def end_stopped(connection: Connection, row: ThreadRow) -> ThreadRow:
    pauses.withdraw(connection, row.key)
    return _end(connection, row, "stop", STOPPED)


def lose_driver(connection: Connection, row: ThreadRow) -> ThreadRow:
    """Store that a thread's driver has died, with no word of why."""
    return _move(connection, row, "crash", "crashed", **_NO_LEASE)


def crash(connection: Connection, row: ThreadRow, detail: str) -> ThreadRow:
    """Store why a thread has lost its driver, or never got one."""
    return _end(connection, row, "crash", Outcome("crashed", None, detail), queue=None)


def give_up(connection: Connection, row: ThreadRow, detail: str) -> ThreadRow:
    """As `crash`, and the thread waits until a person resumes it."""
    outcome = Outcome("crashed", None, detail)
    return _end(connection, row, "crash", outcome, queue=None, lost_workers=MAX_CRASHES)


def _end(connection: Connection, row: ThreadRow, transition: str, outcome: Outcome, **more: Any) -> ThreadRow:
    """End a run in the place of its driver."""
    rows.append(connection, row.key, [outcome.record()])
    more |= {"reason": outcome.reason, "detail": outcome.detail, "steps": rows.last_step(connection, row.key)}
    return _move(connection, row, transition, outcome.status, **more, **_NO_LEASE)


def retry(connection: Connection, row: ThreadRow, cause: str = "") -> ThreadRow:
    """Queue a crashed thread again, unless it keeps crashing: a node could kill every worker in turn."""
    step = rows.last_step(connection, row.key)
    count = row.lost_workers + 1 if row.crash_step == step else 1
    if count < MAX_CRASHES:
        return _move(connection, row, "retry", "queued", detail=None, crash_step=step, lost_workers=count)
    detail = (
        f"It lost its worker {count} times after step {step}, so it is not tried again. "
        "Look for a node that ends its process or runs out of memory, then resume."
    )
    return give_up(connection, row, f"{cause} {detail}".strip())
