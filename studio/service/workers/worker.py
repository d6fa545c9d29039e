"""A worker: a process that stays warm, and drives the threads that its server names.

It serves one working directory. A run that has it alone runs on the main thread, as under `invoke`.

| From the server | From the worker |
|---|---|
| `warm`: load these providers and libraries | `warmed` |
| `ping` | `pong` |
| `run`: drive this thread | `changed` as it stores records, then `done`; or `declined` |
| `look`: a request is stored for this thread | `retire`: it should get no more runs |
| `drain`: leave the threads to other workers | `loaded`: its runs have imported these libraries |
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic, sleep
from typing import NoReturn

from studio import telemetry
from studio.agents.remote.warm import warm_up
from studio.engine import hosts
from studio.engine.journal import Outcome
from studio.errors import NotFound, StudioError, ThreadBusy
from studio.graph.fields import Json
from studio.graph.files.graph_file import graph_from_data
from studio.graph.kinds import KINDS
from studio.graph.python.projects import open_project
from studio.runtime.crash_output import CrashOutput
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.printing import keeping_prints
from studio.runtime.redirects import keep_redirects_apart
from studio.runtime.session import Sharing
from studio.runtime.stdio import use_utf8
from studio.sdk.built import bundle_of
from studio.secrets import redact
from studio.service.worker_loop import SharedRuns, described, finish, take_or_give_up
from studio.service.workers.imports import Imports
from studio.service.workers.leftovers import Leftovers, surroundings
from studio.service.workers.link import Message, WorkerEnd
from studio.service.workers.processes import exit_promptly, let_forks_be_terminated
from studio.store import leases, rows
from studio.store.database import Database

_SIGNAL_SECONDS = 0.05  # between two `changed` for one thread. The server's polling finds the rest.
_ORPHAN_SECONDS = 2.0  # for which a worker whose server has gone waits for the supervisor to end it
_IDLE_SECONDS = 1.0
_STUCK_SECONDS = 10.0  # for which a sync node may go on in a shared worker, once it was stopped or timed out


class Worker:
    def __init__(self, link: WorkerEnd, database: Database, server: Json, crash_output: CrashOutput) -> None:
        self._link, self._database, self._server, self._crash_output = link, database, server, crash_output
        self._orders: SimpleQueue[Message | None] = SimpleQueue()
        self._imports, self._shared = Imports(), SharedRuns(one_loop=True)
        self._signalled: dict[str, float] = {}
        self._is_retiring = self._has_preloaded = self._uses_pins = False
        database.on_records = self._signal

    def serve(self, is_unattended: bool) -> None:
        """Carry out orders until the server closes the link."""
        self._uses_pins = not is_unattended
        if is_unattended:
            keep_redirects_apart()
            let_forks_be_terminated()
            signal.signal(signal.SIGTERM, lambda *_: self._orders.put(["drain"]))
        else:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        Thread(target=self._listen, name="studio-orders", daemon=True).start()
        while True:
            try:
                order = self._orders.get(timeout=_IDLE_SECONDS)
            except Empty:
                order = []
            match order:
                case None:
                    return
                case ["warm", providers, libraries]:
                    self._warm(providers, libraries)
                case ["run", thread_id, home, folder, inline]:
                    self._run(thread_id, Path(home), folder, inline)
                case ["drain"]:
                    self._retire()
                    self._shared.drain()
            if hosts.longest_abandoned() > _STUCK_SECONDS:
                self._retire()  # only the end of the process can end it

    def _listen(self) -> None:
        for message in self._link.messages():
            if message[0] == "look":
                leases.nudge_thread(message[1])
            elif message[0] == "ping":
                self._link.send("pong")
            else:
                self._orders.put(message)
        self._orders.put(None)
        sleep(_ORPHAN_SECONDS)
        os._exit(1)

    def _signal(self, thread_id: str) -> None:
        if (now := monotonic()) - self._signalled.get(thread_id, 0) > _SIGNAL_SECONDS:
            self._signalled[thread_id] = now
            self._link.send("changed", thread_id)

    def _retire(self) -> None:
        if not self._is_retiring:
            self._is_retiring = True
            self._link.send("retire")

    def _warm(self, providers: list[str], libraries: list[str]) -> None:
        warm_up(providers)
        self._imports.preload(libraries)
        self._has_preloaded |= bool(libraries)
        gc.freeze()  # or each full collection would scan them
        self._link.send("warmed")

    def _run(self, thread_id: str, home: Path, folder: str | None, inline: bool) -> None:
        loader = PlanLoader(self._database, bundle_of)
        open_project(home)
        if folder is not None:
            self._enter(folder)
            for place in (home, Path(folder)):
                self._imports.watch(place / ".env")  # which a module may have looked for in vain
        if self._is_retiring or self._imports.have_changed() or (folder and self._is_late(loader, thread_id)):
            self._retire()
            self._link.send("declined", thread_id)
        elif inline:
            self._drive(loader, thread_id, None)
        else:
            self._shared.start(partial(self._drive, loader, thread_id))

    def _enter(self, folder: str) -> None:
        with suppress(OSError):
            if not self._shared:
                os.chdir(folder)
            elif not os.path.samefile(os.curdir, folder):
                self._retire()  # a node has gone elsewhere, and may still need to be there

    def _is_late(self, loader: PlanLoader, thread_id: str) -> bool:
        """Whether the graph's Python sets up what its libraries were to find, now that they are loaded."""
        if not self._has_preloaded:
            return False
        self._has_preloaded, before = False, surroundings()
        with suppress(StudioError):  # it is met again under the lease, so that the thread shows it
            with self._database.read() as connection:
                row = rows.require(connection, thread_id)
            loader.plan(row, loader.latest(thread_id))
        if is_late := surroundings() != before:
            self._link.send("loaded", None)
        return is_late

    def _drive(self, loader: PlanLoader, thread_id: str, sharing: Sharing | None) -> None:
        outcome: Outcome | None = None
        leftovers = error = None
        try:
            session = take_or_give_up(loader, thread_id, self._server, uses_pins=self._uses_pins)
            leftovers = None if sharing else Leftovers()
            outcome = finish(session, sharing)
        except (ThreadBusy, NotFound):
            pass
        except BaseException as raised:
            is_plain = isinstance(raised, StudioError)
            print(redact(str(raised) if is_plain else traceback.format_exc()), file=sys.stderr)
            error = redact(str(raised).rstrip(".") if is_plain else f"The run's worker raised {raised!r}")
        telemetry.flush()
        self._signalled.pop(thread_id, None)
        self._crash_output.forget(thread_id)
        self._link.send("done", thread_id, outcome and described(outcome), error)
        if sharing is None:
            if libraries := self._imports.new_libraries():
                self._link.send("loaded", libraries)
            was_stopped = outcome is not None and outcome.reason == "requested"
            if error or was_stopped or (leftovers is not None and leftovers.exist()):
                self._retire()


@cache
def load_engine() -> None:
    """Pay for what the first run would otherwise wait for."""
    for kind in KINDS.values():
        if executor := getattr(kind, "executor", None):
            resolve_name(executor)
    graph_from_data({"nodes": {name: {"kind": name} for name in KINDS}}, Path("graph"))


def work(setup: str) -> NoReturn:
    """Be a worker. The process's first stdout is the file for `CrashOutput`."""
    code = 1
    try:
        crash_output = CrashOutput(os.fdopen(os.dup(1), "wb", buffering=0))
        os.dup2(2, 1)
        sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", closefd=False)  # the old one would seek
        use_utf8()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)  # so that `input()` fails, and does not wait for ever
        given = json.loads(setup)
        link = WorkerEnd(*given["link"])
        importlib.invalidate_caches()  # a package may have been installed since the supervisor began
        load_engine()
        database = Database(given["target"], Path(given["folder"]), may_create=False)
        with keeping_prints(crash_output.note):
            Worker(link, database, given["server"], crash_output).serve(given["unattended"])
        code = 0
    except ConnectionError:  # the server has gone, or has no more use for it
        code = 0
    except StudioError as error:
        print(redact(str(error)), file=sys.stderr)
    except BaseException:
        print(redact(traceback.format_exc()), file=sys.stderr)
    finally:
        exit_promptly(code)


if __name__ == "__main__":
    work(sys.stdin.readline())
