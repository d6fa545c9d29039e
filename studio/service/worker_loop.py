"""How a worker drives threads, whether a server or Temporal has handed them over."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future
from threading import RLock
from typing import TypeVar

from studio.engine.background import start_thread
from studio.engine.journal import Outcome
from studio.engine.settings import Observers
from studio.errors import GraphError, InputError
from studio.graph.fields import Json
from studio.runtime.driving import take
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.session import Session, Sharing
from studio.secrets import redact
from studio.store import lifecycle, rows

T = TypeVar("T")

log = logging.getLogger("studio.worker")


def take_or_give_up(
    loader: PlanLoader, thread_id: str, server: Json = None, *, uses_pins: bool = True
) -> Session | Outcome | None:
    """As `driving.take`. A thread whose graph or input is at fault ends here, or it would be tried again."""
    try:
        return take(loader, thread_id, server, uses_pins=uses_pins)
    except (GraphError, InputError) as error:
        message = redact(str(error))
    with loader.database.write() as connection:
        row = rows.find(connection, thread_id, lock=True)
        if row is not None and row.phase in lifecycle.WAITING:
            lifecycle.give_up(connection, row, message)
            return Outcome("crashed", message)
    return Outcome("failed", message)


def finish(session: Session | Outcome | None, sharing: Sharing | None) -> Outcome | None:
    """Drive what was taken until it ends or pauses. A request to stop does not wait for its nodes."""
    if not isinstance(session, Session):
        return session
    for _ in session.blocking(Observers(cancel_on_stop=True), sharing):
        pass
    return session.outcome


def described(outcome: Outcome) -> str:
    """How a run has ended, for one line of a log."""
    status = "passed on" if outcome.status == "ready" else outcome.status
    return " ".join(f"{status}: {outcome.reason}".split())[:500] if outcome.reason else status


class SharedRuns:
    """The runs that share a process, each on a thread of its own. With `one_loop`, see `Sharing`."""

    def __init__(self, *, one_loop: bool) -> None:
        self._one_loop, self._lock = one_loop, RLock()
        self._leaves: set[Future[None]] = set()
        self.is_draining = False

    def __len__(self) -> int:
        return len(self._leaves)

    def start(self, drive: Callable[[Sharing], T]) -> Future[T]:
        leave: Future[None] = Future()
        with self._lock:
            self._leaves.add(leave)
            if self.is_draining:
                leave.set_result(None)
        driving = start_thread(lambda: drive(Sharing(leave, self._one_loop)))
        driving.add_done_callback(lambda _: self._leaves.discard(leave))
        return driving

    def drain(self) -> None:
        """Let the running nodes finish, and leave each thread queued for another worker."""
        with self._lock:
            leaves = () if self.is_draining else self._leaves.copy()
            self.is_draining = True
        for leave in leaves:
            leave.set_result(None)
