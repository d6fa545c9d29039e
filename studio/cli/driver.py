"""Getting a ready thread driven, and waiting until it rests: the one way of `run`, `resume` and `batch`."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.engine.events import Event
from studio.errors import ThreadBusy
from studio.runtime import driving
from studio.runtime.bundle import Bundle
from studio.runtime.planning import plan_of
from studio.runtime.run import Run
from studio.sdk.built import bundle_of
from studio.service.batch.batch import Drive
from studio.service.batch.local import LocalRows
from studio.service.cluster.batch import RemoteRows
from studio.service.cluster.client import Cluster
from studio.service.workers.processes import let_forks_be_terminated

_POLL_SECONDS = 0.2
_STOP_SECONDS = 5


class Driver:
    """Drives threads in this process."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def prepare(self, bundle: Bundle) -> None:
        """Import the graph's Python, so that a graph which cannot run leaves no thread behind."""
        plan_of(bundle)

    def drive(self, thread_id: str, on_event: Callable[[Event], object]) -> Run:
        """If another process has the thread, as when it was answered while it ran, wait for that one."""
        while True:
            try:
                return driving.drive(
                    self._project.database, thread_id, on_event=on_event, cancel_on_stop=True, built=bundle_of
                )
            except ThreadBusy:
                self.wait(thread_id)

    def for_rows(self, bundle: Bundle) -> Drive:
        """The same for the many threads of a batch, which share a graph and a budget."""
        return LocalRows(self._project.threads, bundle).drive

    def wait(self, thread_id: str, seconds: float = float("inf")) -> None:
        """Until no process drives the thread."""
        deadline = time.monotonic() + seconds
        while self._project.threads.summary(thread_id).status == "running" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


class RemoteDriver(Driver):
    """Has the workers drive them."""

    def __init__(self, project: Project, cluster: Cluster, terminal: Terminal) -> None:
        super().__init__(project)
        self._cluster, self._terminal = cluster, terminal

    def prepare(self, bundle: Bundle) -> None:
        """Only the workers need what the graph's Python imports."""

    def drive(self, thread_id: str, on_event: Callable[[Event], object]) -> Run:
        try:
            return self._cluster.drive(thread_id, on_event, lambda text: self._terminal.note(text, "yellow"))
        except KeyboardInterrupt:
            self._project.threads.stop(thread_id)
            self.wait(thread_id, _STOP_SECONDS)
            raise

    def for_rows(self, bundle: Bundle) -> Drive:
        return RemoteRows(self._cluster).drive


def driver_for(terminal: Terminal, project: Project, temporal: str | None) -> Driver:
    """With Temporal, all that the project's threads make ready from here on is left to the workers."""
    cluster = Cluster.configured(project.database, temporal)
    if cluster is None:
        return Driver(project)
    project.threads, project.temporal = cluster.threads, temporal
    return RemoteDriver(project, cluster, terminal)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a request to terminate end a run as Ctrl-C does."""

    def interrupt(*_: object) -> None:
        handler = signal.getsignal(signal.SIGINT)  # an event loop has its own
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)

    let_forks_be_terminated()
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
