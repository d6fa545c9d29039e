"""Driving threads on this machine, each in a process of its own. Past a limit they wait their turn."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event, Lock, Thread, Timer
from time import monotonic
from typing import Any

from studio.errors import InputError, StoreError
from studio.runtime.crash_output import record_exit
from studio.service.dispatcher import Dispatcher
from studio.service.workers.log import WorkersLog
from studio.service.workers.processes import end_tree, has_ended, how_it_ended
from studio.store import leases, lifecycle, listing
from studio.store.database import Database

DEFAULT_LIMIT = 8
GRACE_SECONDS = 0.5  # from a request to stop until the process is killed
_TICK_SECONDS = 0.05
_RETRY_SECONDS = 2.0  # until a run that was kept from starting gets another worker
_ORPHANED = "The run's process lost its parent"


@dataclass(eq=False)
class _Worker:
    thread_id: str
    pid: int
    born: int
    deadline: float | None = None


class WorkerPool(Dispatcher):
    """The server's dispatcher. One thread of its own does all the waiting, so the event loop does none."""

    def __init__(
        self, database: Database, *, limit: int | None = None, forks: bool = sys.platform == "linux"
    ) -> None:
        super().__init__(database, lifecycle.Assignment(server=True))
        self._forks = forks
        self.limit = limit or _limit_from_environment()
        self._queue: dict[str, None] = {}
        self._workers: list[_Worker] = []
        self._cancelled: set[str] = set()
        self._unrecorded: dict[str, Callable[[], None]] = {}  # exits that the store did not take
        self._lock, self._woken, self._closing = Lock(), Event(), False
        self._manager = Thread(target=self._manage, name="studio-workers", daemon=True)

    async def start(self) -> None:
        self._log = WorkersLog(self.database.folder)
        await asyncio.to_thread(self._start_supervisor)
        self._manager.start()

    async def dispatch(self, thread_id: str) -> None:
        self._enqueue(thread_id)

    def _enqueue(self, thread_id: str) -> None:
        with self._lock:
            self._queue[thread_id] = None
            self._cancelled.discard(thread_id)
        self._woken.set()

    async def cancel(self, thread_id: str) -> None:
        with self._lock:
            self._queue.pop(thread_id, None)
            self._cancelled.add(thread_id)
        self._woken.set()

    async def close(self) -> None:
        self._closing = True
        self._woken.set()
        await asyncio.to_thread(self._manager.join)

    def _start_supervisor(self) -> None:
        self._supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.supervisor", "fork" if self._forks else "spawn"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log.pipe,
            cwd=self.database.folder,
            env={name: value for name, value in os.environ.items() if name != "STUDIO_TOKEN"},
            encoding="utf-8",
            # Out of reach of the terminal's Ctrl-C, which would end it before its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def _ask(self, request: dict[str, Any]) -> Any:
        assert self._supervisor.stdin is not None and self._supervisor.stdout is not None
        print(json.dumps(request), file=self._supervisor.stdin, flush=True)
        if answer := self._supervisor.stdout.readline():
            return json.loads(answer)
        raise BrokenPipeError

    def _manage(self) -> None:
        while not self._closing:
            self._woken.clear()
            try:
                self._reap()
                self._record_late()
                self._launch()
            except OSError:
                self._end_all(_ORPHANED)  # the next run gets a new supervisor
            self._woken.wait(_TICK_SECONDS if self._workers or self._queue or self._unrecorded else None)
        self._end_all("The server was shut down")
        self._log.close()

    def _reap(self) -> None:
        with self._lock:
            stopping, self._cancelled = self._cancelled, set()
        if self._workers:
            with suppress(StoreError):  # the feed tells of it
                phases = listing.phases(self.database, [each.thread_id for each in self._workers])
                stopping |= {thread_id for thread_id, phase in phases.items() if phase == "stopping"}
        for worker in list(self._workers):
            if worker.deadline is None and worker.thread_id in stopping:
                worker.deadline = monotonic() + GRACE_SECONDS
            if has_ended(worker.pid) or self._is_overdue(worker):
                code, printed = self._ask({"end": worker.pid})
                self._workers.remove(worker)
                died = code != 0 and worker.deadline is None
                how = f"The run's process {how_it_ended(code)}"
                self._record(worker.thread_id, worker.pid, how, unstarted=died, printed=printed)

    def _is_overdue(self, worker: _Worker) -> bool:
        if worker.deadline is None or monotonic() < worker.deadline:
            return False
        with suppress(StoreError):
            # Stopped before this worker took it and resumed since, the thread may now be its own.
            phase = listing.phases(self.database, [worker.thread_id]).get(worker.thread_id)
            if phase in lifecycle.WAITING or phase == "running":
                worker.deadline = None
        return worker.deadline is not None

    def _launch(self) -> None:
        while self._queue and len(self._workers) < self.limit:
            try:
                self.database.check()
            except StoreError:  # the feed tells of it. A worker would make a lost store anew.
                return
            with self._lock:
                if (thread_id := next(iter(self._queue), None)) is None:
                    return
                del self._queue[thread_id]
            order = {
                "target": self.database.target,
                "folder": str(self.database.folder),
                "thread_id": thread_id,
                "server": leases.this_process(),
            }
            try:
                if self._supervisor.poll() is not None:
                    self._end_all(_ORPHANED)
                    self._start_supervisor()
                self._workers.append(_Worker(thread_id, *self._ask({"run": order})))
            except OSError:
                self._record(thread_id, 0, "No process could be started for the run", unstarted=True)
                raise

    def _end_all(self, how: str) -> None:
        if self._supervisor.poll() is not None:
            for worker in self._workers:
                end_tree(worker.pid, worker.born)
        elif not self._workers:
            self._supervisor.kill()  # it may still be loading; its spare exits when its orders close
        with suppress(OSError, ValueError):
            self._supervisor.communicate()
        self._supervisor.wait()
        while self._workers:
            worker = self._workers.pop()
            self._record(worker.thread_id, worker.pid, how, unstarted=False)
            self._try_again(worker.thread_id)

    def _record(self, thread_id: str, pid: int, how: str, *, unstarted: bool, printed: str = "") -> None:
        record = partial(record_exit, self.database, thread_id, pid, how, printed)
        try:
            record(unstarted=unstarted)
        except (StoreError, InputError) as error:
            logging.getLogger("studio").warning("%s", error)
            self._unrecorded[thread_id] = partial(record, unstarted=False)  # the store was at fault

    def _record_late(self) -> None:
        with suppress(StoreError, InputError):  # the feed tells of it
            for thread_id, record in list(self._unrecorded.items()):
                record()
                del self._unrecorded[thread_id]
                self._try_again(thread_id)

    def _try_again(self, thread_id: str) -> None:
        """Give a thread another worker, if its last one ended without having taken it."""
        with suppress(StoreError):
            if not self._closing and thread_id in listing.queued_for_server(self.database):
                again = Timer(_RETRY_SECONDS, self._enqueue, [thread_id])
                again.daemon = True
                again.start()


def _limit_from_environment() -> int:
    given = os.environ.get("STUDIO_WORKERS") or str(DEFAULT_LIMIT)
    if not (given.isdecimal() and int(given) > 0):
        raise InputError(f'STUDIO_WORKERS is "{given}". It is the number of runs at once: 1 or more.')
    return int(given)
