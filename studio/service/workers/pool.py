"""Driving a server's threads in warm workers on this machine. Past a limit they wait their turn."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic

from studio.errors import InputError, StoreError
from studio.service.dispatcher import Dispatcher
from studio.service.worker_loop import log
from studio.service.workers.launcher import Launcher, SupervisorLost
from studio.service.workers.link import Message
from studio.service.workers.needs import Needs, NeedsReader
from studio.service.workers.processes import allow_open_files, has_ended, how_it_ended
from studio.service.workers.recovery import Recovery
from studio.service.workers.roster import Roster, WorkerHandle
from studio.store import lifecycle, listing
from studio.store.database import Database

MAX_RUNS = 500
MAX_ALONE = 8  # runs with a process each
GRACE_SECONDS = 0.5  # from a request to stop until the process is killed, if it has no other run
SHARED_GRACE_SECONDS = 10.0  # the same on an unattended server, whatever other runs it has
HUNG_SECONDS = 10.0  # for which a worker that does not answer may keep all others from writing
STALL_SECONDS = 2.0  # after which a shared worker that does not answer gets no more runs
STALLED_GRACE_SECONDS = 30.0  # and for how long it may hold up the runs that it has
_TICK_SECONDS = 0.1
_IDLE_TICK_SECONDS = 1.0
_SPARE_SECONDS = 5.0  # until the next spare, once one could not start


@dataclass(eq=False)
class _Run:
    worker: WorkerHandle
    began: float = field(default_factory=monotonic)
    stopped: float | None = None  # when it was asked to
    again: bool = False  # its thread has been handed over anew


class WorkerPool(Dispatcher):
    """The server's dispatcher. One thread of its own holds its state, and all others post actions to that."""

    def __init__(
        self,
        database: Database,
        *,
        limit: int | None = None,
        unattended: bool = False,
        forks: bool = sys.platform == "linux",
    ) -> None:
        super().__init__(database, lifecycle.Assignment(server=True))
        limit = limit or _limit_from_environment()
        self.limit, self._alone_limit = limit or MAX_RUNS, MAX_ALONE if unattended else limit or MAX_ALONE
        self._unattended, self._forks = unattended, forks
        self._needs, self._recovery = NeedsReader(database, unattended), Recovery(database, unattended)
        self._queue: dict[str, None] = {}
        self._parked: dict[str, Needs] = {}  # their turn has come, but each waits for a process to itself
        self._runs: dict[str, _Run] = {}
        self._actions: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._draining = self._closing = False
        self._drained, self._next_spare = Event(), 0.0
        self._manager = Thread(target=self._manage, name="studio-workers", daemon=True)

    async def start(self) -> None:
        allow_open_files(max(self.limit, MAX_RUNS) * 8)  # for each run: its client, and its calls
        self._loop, self._launcher = asyncio.get_running_loop(), Launcher(self.database.folder, self._forks)
        self._roster = Roster(self.database, self._launcher, self._unattended, self._hear)
        # Now, so that no client sees a thread as crashed which is about to be resumed.
        self._enqueue(*await asyncio.to_thread(self._recovery.undriven, self._has))
        self._manager.start()

    async def dispatch(self, thread_id: str) -> None:
        self._actions.put(partial(self._enqueue, thread_id))

    def places(self, has_python: bool) -> int:
        return min(self.limit, self._alone_limit) if has_python and not self._unattended else self.limit

    def signal(self, thread_id: str) -> None:
        super().signal(thread_id)
        if run := self._runs.get(thread_id):
            run.worker.link.send("look", thread_id)

    async def cancel(self, thread_id: str) -> None:
        self.signal(thread_id)
        self._actions.put(partial(self._stop, thread_id))

    def expect(self, providers: Iterable[str]) -> None:
        self._actions.put(partial(self._roster.expect, frozenset(providers)))

    async def drain(self) -> None:
        self._actions.put(self._drain)
        while not self._drained.is_set():
            await asyncio.sleep(_TICK_SECONDS)

    async def close(self) -> None:
        self._closing = True
        self._actions.put(lambda: None)
        self._launcher.interrupt()
        await asyncio.to_thread(self._manager.join)

    def _hear(self, worker: WorkerHandle, message: Message) -> None:
        """On the worker's own thread, so that nobody waits while the pool's is held up."""
        worker.pinged, worker.has_answered = None, True
        if message[0] in ("changed", "done"):
            self._wake(message[1], records_only=message[0] == "changed")
        if message[0] not in ("changed", "pong"):
            self._actions.put(partial(self._handle, worker, message))

    def _wake(self, thread_id: str, records_only: bool = False) -> None:
        with suppress(RuntimeError):  # the server has shut down
            self._loop.call_soon_threadsafe(self.feed.wake, thread_id, records_only)

    def _manage(self) -> None:
        due = 0.0
        while not self._closing:
            try:
                with suppress(Empty):
                    self._actions.get(timeout=max(0, due - monotonic()))()
                self._launcher.check()
                self._launch()
                if monotonic() >= due:
                    self._tick()
                    due = monotonic() + _IDLE_TICK_SECONDS
                if self._runs or self._queue:
                    due = min(due, monotonic() + _TICK_SECONDS)
            except SupervisorLost:
                self._end_all("The run's process lost its parent")
            except Exception:  # or no run would ever start again
                log.exception("The server failed to look after its workers.")
                due = monotonic() + _IDLE_TICK_SECONDS
        self._shut_down()

    def _has(self, thread_id: str) -> bool:
        return thread_id in self._runs or thread_id in self._queue or thread_id in self._parked

    def _enqueue(self, *thread_ids: str) -> None:
        for thread_id in thread_ids:
            if run := self._runs.get(thread_id):
                run.again = True
            elif thread_id not in self._parked:
                self._queue[thread_id] = None

    def _launch(self) -> None:
        with suppress(StoreError):  # the feed tells of it
            while len(self._runs) < self.limit and not self._draining and (chosen := self._next()):
                self.database.check()  # or a new worker would make a lost store anew
                thread_id, needs = chosen
                try:
                    self._runs[thread_id] = _Run(self._roster.assign(thread_id, needs))
                except OSError:
                    self._lose(thread_id, 0, "No process could be started for the run", unstarted=True)
                self._queue.pop(thread_id, None)
                self._parked.pop(thread_id, None)

    def _next(self) -> tuple[str, Needs] | None:
        if not (self._parked or self._queue):
            return None
        has_room = sum(worker.is_taken for worker in self._roster) < self._alone_limit
        if self._parked and has_room:
            return next(iter(self._parked.items()))
        while (thread_id := next(iter(self._queue), None)) is not None:
            if (needs := self._needs.of(thread_id)) is not None:
                if has_room or not needs.alone:
                    return thread_id, needs
                self._parked[thread_id] = needs
            del self._queue[thread_id]
        return None

    def _handle(self, worker: WorkerHandle, message: Message) -> None:
        if worker not in self._roster:
            return
        match message:
            case ["done", thread_id, ending, error]:
                needs, run = worker.runs[thread_id], self._release(thread_id)
                if error is not None:
                    self._lose(thread_id, worker.pid, error, unstarted=True)
                elif ending is not None:
                    log.info("%s (%s, %.2f s): %s", thread_id, needs.graph, monotonic() - run.began, ending)
            case ["declined", thread_id]:
                self._release(thread_id)
                self._queue = {thread_id: None} | self._queue
            case ["retire"]:
                worker.is_retiring = True
            case ["warmed"]:
                worker.is_warming = False
            case ["loaded", libraries]:
                self._roster.learn(libraries)
            case ["gone"]:
                self._end(worker)
        if worker.is_retiring and not worker.runs:
            worker.dismiss()

    def _release(self, thread_id: str) -> _Run:
        run = self._runs.pop(thread_id)
        del run.worker.runs[thread_id]
        run.worker.used, run.worker.has_served = monotonic(), True
        if run.again:
            self._enqueue(thread_id)
        return run

    def _lose(self, thread_id: str, pid: int, how: str, printed: str = "", *, unstarted: bool) -> None:
        self._recovery.record(thread_id, pid, how, printed, unstarted=unstarted)
        self._wake(thread_id)

    def _stop(self, thread_id: str) -> None:
        if run := self._runs.get(thread_id):
            run.stopped = run.stopped or monotonic()

    def _drain(self) -> None:
        self._draining = True
        for worker in self._roster:
            worker.link.send("drain")

    def _tick(self) -> None:
        """Polling, for all that no message tells of."""
        with suppress(StoreError):  # the feed tells of it
            for thread_id in listing.stopping(self.database) if self._runs else ():
                self._stop(thread_id)
        writer = self.database.backend.writer()
        for worker in self._roster:
            if has_ended(worker.pid) or monotonic() > (worker.exit_by or float("inf")):
                self._end(worker)
            elif self._is_overdue(worker):
                self._end(worker, "The run's process was ended to stop another run")
            elif worker.pid == writer and worker.silence() > HUNG_SECONDS:
                self._end(worker, "The run's process hung with the database locked, and was ended")
            elif self._unattended:
                self._watch_for_stall(worker)
        if self._draining:
            if not self._runs:
                self._drained.set()
            return
        self._enqueue(*self._recovery.undriven(self._has))
        self._roster.dismiss_surplus()
        if monotonic() >= self._next_spare:
            try:
                self.database.check()
                self._roster.keep_spare()
            except (OSError, StoreError):  # a run will meet it too
                self._next_spare = monotonic() + _SPARE_SECONDS

    def _watch_for_stall(self, worker: WorkerHandle) -> None:
        """A node that holds the interpreter's lock stops every run in its process."""
        silence = worker.silence() if worker.runs else 0
        was_stalled, worker.is_stalled = worker.is_stalled, worker.has_answered and silence > STALL_SECONDS
        if worker.is_stalled and not was_stalled:
            log.info("Worker %d does not answer. New runs go to another until it does.", worker.pid)
        if worker.is_stalled and len(worker.runs) > 1 and silence > STALLED_GRACE_SECONDS:
            self._end(worker, "The run's process did not answer, and was ended for the sake of other runs")

    def _is_overdue(self, worker: WorkerHandle) -> bool:
        """Whether a run has not stopped when asked, and may be ended together with its process."""
        asked = {each: at for each in worker.runs if (at := self._runs[each].stopped) is not None}
        harms_others = len(asked) < len(worker.runs)
        if not asked or (harms_others and not self._unattended):
            return False
        if monotonic() - min(asked.values()) < (SHARED_GRACE_SECONDS if harms_others else GRACE_SECONDS):
            return False
        with suppress(StoreError):
            for thread_id, phase in listing.phases(self.database, asked).items():
                # Stopped before the worker took it and resumed since, the thread may now be its own.
                if phase in lifecycle.WAITING or phase == "running":
                    self._runs[thread_id].stopped = None
                    return False
        return True

    def _end(self, worker: WorkerHandle, why: str | None = None) -> None:
        code, printed = self._launcher.end(worker.pid)
        if worker.folder is None and worker.exit_by is None:
            self._next_spare = monotonic() + _SPARE_SECONDS
        # A thread that a used worker had yet to take is not to blame, and gets another.
        unstarted = why is None and not worker.has_served
        self._drop(worker, why or f"The run's process {how_it_ended(code)}", printed, unstarted=unstarted)

    def _drop(self, worker: WorkerHandle, how: str, printed: str = "", *, unstarted: bool = False) -> None:
        self._roster.remove(worker)
        for thread_id in list(worker.runs):
            self._release(thread_id)
            self._lose(thread_id, worker.pid, how, printed, unstarted=unstarted)

    def _end_all(self, how: str) -> None:
        self._launcher.end_all()
        for worker in self._roster:
            self._drop(worker, how)

    def _shut_down(self) -> None:
        busy = set(self._runs)
        with suppress(StoreError):  # A run's end is stored before its worker tells of it.
            phases = listing.phases(self.database, busy) if busy else {}
            busy = {each for each in phases if phases[each] in lifecycle.DRIVEN | lifecycle.WAITING}
        leaving = [each for each in self._roster if each.folder is not None and busy.isdisjoint(each.runs)]
        for worker in leaving:
            worker.dismiss()
        for worker in leaving:
            worker.wait()
        self._end_all("The server was shut down")
        self._launcher.close()


def _limit_from_environment() -> int | None:
    given = os.environ.get("STUDIO_WORKERS")
    if given and not (given.isdecimal() and int(given) > 0):
        raise InputError(f'STUDIO_WORKERS is "{given}". It is the number of runs at once: 1 or more.')
    return int(given) if given else None
