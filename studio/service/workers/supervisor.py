"""The parent of a server's workers. It runs no user code, so it can always end them, and does when its
input closes: that is, however the server dies.

Requests and answers are lines of JSON.

| Request | Does | Answer |
|---|---|---|
| `{"start": setup}` | Starts a worker | Its process id and birth mark, or null if the system refuses |
| `{"end": pid}` | Ends one with all it started | Its exit code, and what its nodes had printed |
| `{"warm": providers}` | Loads SDKs for the workers that it will fork | |
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO

from studio.service.workers.processes import end_tree
from studio.store.processes import birth

_CHILD = "studio.service.workers.worker"


class Child:
    """A worker process. On Linux, where that is safe, it is a fork and so has the engine loaded already."""

    def __init__(self, setup: str, forks: bool, answers: IO[str]) -> None:
        self._spawned: subprocess.Popen[str] | None = None
        self._crash_output = _nameless_file()
        self.pid = self._fork(setup, answers) if forks else self._spawn(setup)
        self.born = birth(self.pid)

    def _spawn(self, setup: str) -> int:
        self._spawned = subprocess.Popen(
            [sys.executable, "-P", "-m", _CHILD],
            stdin=subprocess.PIPE,
            stdout=self._crash_output,
            encoding="utf-8",
            start_new_session=True,
        )
        assert self._spawned.stdin is not None
        with suppress(OSError), self._spawned.stdin as given:  # if it has died, the server finds that out
            print(setup, file=given)
        return self._spawned.pid

    def _fork(self, setup: str, answers: IO[str]) -> int:
        child = importlib.import_module(_CHILD)
        child.load_engine()
        gc.freeze()  # or a worker's first collection would copy every page
        if (pid := os.fork()) == 0:
            os.setsid()
            answers.close()
            os.dup2(self._crash_output.fileno(), 1)
            child.work(setup)
        return pid

    def end(self) -> tuple[int, str]:
        end_tree(self.pid, self.born)
        if self._spawned is not None:
            code = self._spawned.wait()
        else:
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._crash_output as file:
            file.seek(0)
            return code, file.readline().decode(errors="replace")


def _nameless_file() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError:  # runs can do without
        return open(os.devnull, "r+b")


def _warm(providers: list[str]) -> None:
    with suppress(Exception):  # a run will meet it too
        importlib.import_module(_CHILD).warm_up(providers)
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(1)  # a fork would keep any lock that one holds


def supervise(forks: bool) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)  # what is printed must not be taken for an answer
    pid = os.getpid()
    children: dict[int, Child] = {}

    def start(setup: object) -> tuple[int, int] | None:
        with suppress(OSError):
            child = Child(json.dumps(setup), forks, answers)
            children[child.pid] = child
            return child.pid, child.born
        return None

    try:
        while line := sys.stdin.readline():
            match json.loads(line):
                case {"start": setup}:
                    print(json.dumps(start(setup)), file=answers)
                case {"end": ended}:
                    print(json.dumps(children.pop(ended).end()), file=answers)
                case {"warm": providers}:
                    _warm(providers)
    except BrokenPipeError:
        pass
    finally:
        for child in children.values() if os.getpid() == pid else ():  # a fork exits through here
            child.end()


if __name__ == "__main__":
    # A service manager may send SIGTERM to all of a server's processes, and the server is to drain first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    supervise(sys.argv[1] == "fork")
    os._exit(0)
