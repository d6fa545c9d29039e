"""The workers that a server has: which one gets a run, which is kept warm, and which has to go."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event, Thread
from time import monotonic

from studio.service.workers.launcher import Launcher
from studio.service.workers.link import Message, ServerEnd
from studio.service.workers.needs import Needs
from studio.store import leases
from studio.store.database import Database

CROWD = 100  # runs in one shared worker, beyond which another is started if there is a core for it
MAX_IDLE = 8
_IDLE_SECONDS = 300.0  # after which a worker goes, if another serves its folder
_EXIT_SECONDS = 1.5
_THREADS_KEPT = 1000


@dataclass(eq=False)
class WorkerHandle:
    pid: int
    link: ServerEnd
    folder: str | None = None  # whose Python it has run. Until it has, any run may have it.
    runs: dict[str, Needs] = field(default_factory=dict)
    providers: frozenset[str] = frozenset()
    libraries: int = 0  # how many of the roster's it has been told to load
    is_warming: bool = False
    is_retiring: bool = False
    has_served: bool = False
    has_answered: bool = False
    is_stalled: bool = False  # it has not answered for a while
    used: float = field(default_factory=monotonic)
    exit_by: float | None = None
    pinged: float | None = None  # when it was sent a ping that it has not answered
    gone: Event = field(default_factory=Event)

    @property
    def is_taken(self) -> bool:
        """Whether one run has it alone."""
        return bool(self.runs) and next(iter(self.runs.values())).alone

    def can_take(self, needs: Needs) -> bool:
        if self.is_retiring:
            return False
        if not self.runs:
            return self.folder in (None, needs.folder)
        other = next(iter(self.runs.values()))
        is_alike = (self.folder, other.group) == (needs.folder, needs.group)
        return is_alike and not (needs.alone or other.alone or self.is_stalled)

    def silence(self) -> float:
        """For how many seconds it has not answered, as when a node holds the interpreter's lock."""
        if (pinged := self.pinged) is None:
            pinged = self.pinged = monotonic()
            self.link.send("ping")
        return monotonic() - pinged

    def dismiss(self) -> None:
        """Let an idle worker exit as Python does, with its `atexit` handlers."""
        self.is_retiring, self.exit_by = True, self.exit_by or monotonic() + _EXIT_SECONDS
        self.link.close()

    def wait(self) -> None:
        self.gone.wait(max(0, (self.exit_by or 0) - monotonic()))


class Roster:
    """`on_message` is called on each worker's own thread, at last with `["gone"]`."""

    def __init__(
        self,
        database: Database,
        launcher: Launcher,
        unattended: bool,
        on_message: Callable[[WorkerHandle, Message], None],
    ) -> None:
        self._database, self._launcher, self._unattended = database, launcher, unattended
        self._on_message = on_message
        self._workers: list[WorkerHandle] = []
        self._last_pids: dict[str, int] = {}  # by thread, since that worker may hold its MCP servers
        self._libraries: dict[str, None] | None = {}
        self._providers: frozenset[str] = frozenset()

    def __iter__(self) -> Iterator[WorkerHandle]:
        return iter(list(self._workers))

    def remove(self, worker: WorkerHandle) -> None:
        self._workers.remove(worker)
        worker.link.close()

    def assign(self, thread_id: str, needs: Needs) -> WorkerHandle:
        """Send a thread to the best worker for it. Raises `OSError` if that had to be started, and wasn't."""
        worker = self._choose(needs, self._last_pids.pop(thread_id, None)) or self._start()
        self._last_pids[thread_id] = worker.pid
        if len(self._last_pids) > _THREADS_KEPT:
            del self._last_pids[next(iter(self._last_pids))]
        worker.runs[thread_id], worker.folder = needs, needs.folder
        worker.providers |= needs.providers
        self.expect(needs.providers)
        inline = needs.alone and not self._unattended
        worker.link.send("run", thread_id, str(needs.home), needs.folder, inline)
        return worker

    def _choose(self, needs: Needs, last_pid: int | None) -> WorkerHandle | None:
        able = [worker for worker in self._workers if worker.can_take(needs)]
        if not (self._unattended or needs.providers or (needs.folder and self._libraries)):
            able = [worker for worker in able if not worker.is_warming]  # a new one is ready sooner
        if len(able) < (os.cpu_count() or 1):
            able = [worker for worker in able if len(worker.runs) < CROWD]

        def rank(worker: WorkerHandle) -> tuple[bool, bool, bool, int, bool]:
            lacks_sdk, is_other = not needs.providers <= worker.providers, worker.folder != needs.folder
            return worker.pid != last_pid, lacks_sdk, is_other, len(worker.runs) // CROWD, not worker.runs

        return min(able, key=rank, default=None)

    def expect(self, providers: frozenset[str]) -> None:
        """Have spare workers load these providers' SDKs too."""
        self._providers |= providers

    def learn(self, libraries: list[str] | None) -> None:
        """Have spare workers load these too. `None` says that they may load no library ahead of time."""
        if libraries is None:
            self._libraries = None
            for worker in self._workers:
                worker.is_retiring |= worker.folder is None and worker.libraries > 0
        elif self._libraries is not None:
            self._libraries |= dict.fromkeys(libraries)

    def keep_spare(self) -> None:
        """Have a warm worker for the next run. The editor's has run no Python, so an edit is no loss."""
        serving = [worker for worker in self._workers if not worker.is_retiring]
        spare = next((worker for worker in serving if worker.folder is None and not worker.runs), None)
        if spare is None and self._unattended and serving:
            return
        spare = spare or self._start()
        if not (self._unattended or any(worker.runs for worker in self._workers)):  # it would delay a Stop
            self._launcher.warm(self._providers)
        libraries = list(self._libraries or ())[spare.libraries :]
        if not spare.is_warming and (libraries or not self._providers <= spare.providers):
            spare.link.send("warm", sorted(self._providers), libraries)
            spare.is_warming, spare.providers = True, self._providers
            spare.libraries += len(libraries)

    def dismiss_surplus(self) -> None:
        idle = [worker for worker in self._workers if not worker.runs and worker.exit_by is None]
        folders: list[str | None] = []
        for worker in sorted(idle, key=lambda each: (each.folder is not None, -each.used)):
            is_second = worker.folder in folders and monotonic() - worker.used > _IDLE_SECONDS
            if worker.is_retiring or is_second or len(folders) > MAX_IDLE:
                worker.dismiss()
            else:
                folders.append(worker.folder)

    def _start(self) -> WorkerHandle:
        link, database = ServerEnd(), self._database
        setup = {
            "link": link.address,
            "target": database.target,
            "folder": str(database.folder),
            "server": leases.this_process(),
            "unattended": self._unattended,
        }
        worker = WorkerHandle(self._launcher.start(setup), link, providers=self._launcher.providers)
        self._workers.append(worker)
        Thread(target=self._listen, args=(worker,), name="studio-worker", daemon=True).start()
        return worker

    def _listen(self, worker: WorkerHandle) -> None:
        for message in worker.link.messages():
            self._on_message(worker, message)
        worker.gone.set()
        self._on_message(worker, ["gone"])
