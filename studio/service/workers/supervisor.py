"""The parent of a server's workers. It runs no user code, so it can always end them, and does when its
input closes: that is, however the server dies.

It answers each line of JSON with one. `{"run": order}` hands the order to the spare worker and gives its
process id and birth mark; `{"end": pid}` ends that worker with all it started, and gives its exit code
and what its nodes had printed.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO

from studio.service.workers.processes import end_tree, has_ended
from studio.store.processes import birth

_CHILD = "studio.service.workers.worker"


class Worker:
    """A worker process. On Linux, where that is safe, it is a fork and so has the engine loaded already."""

    def __init__(self, forks: bool, answers: IO[str]) -> None:
        self._spawned: subprocess.Popen[str] | None = None
        self._crash_output = _nameless_file()
        self.pid, self.orders = self._fork(answers) if forks else self._spawn()
        self.born = birth(self.pid)

    def _spawn(self) -> tuple[int, IO[str]]:
        self._spawned = subprocess.Popen(
            [sys.executable, "-P", "-m", _CHILD],
            stdin=subprocess.PIPE,
            stdout=self._crash_output,
            encoding="utf-8",
            start_new_session=True,
        )
        assert self._spawned.stdin is not None
        return self._spawned.pid, self._spawned.stdin

    def _fork(self, answers: IO[str]) -> tuple[int, IO[str]]:
        child = importlib.import_module(_CHILD)
        gc.freeze()  # or a worker's first collection would copy every page
        reading, writing = os.pipe()
        if (pid := os.fork()) == 0:
            os.setsid()
            os.close(writing)
            answers.close()
            os.dup2(self._crash_output.fileno(), 1)
            child.work(os.fdopen(reading, encoding="utf-8"))
        os.close(reading)
        return pid, os.fdopen(writing, "w", encoding="utf-8")

    def end(self) -> tuple[int, str]:
        end_tree(self.pid, self.born)
        with suppress(OSError):
            self.orders.close()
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


def supervise(forks: bool) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)  # what is printed must not be taken for an answer
    pid, spare = os.getpid(), Worker(forks, answers)
    workers = {spare.pid: spare}
    try:
        while line := sys.stdin.readline():
            request = json.loads(line)
            if "end" in request:
                print(json.dumps(workers.pop(request["end"]).end()), file=answers)
                continue
            if has_ended(spare.pid):
                workers.pop(spare.pid).end()
                spare = Worker(forks, answers)
                workers[spare.pid] = spare
            with suppress(OSError), spare.orders:  # if it has died, the server finds that out as usual
                print(json.dumps(request["run"]), file=spare.orders)
            print(json.dumps([spare.pid, spare.born]), file=answers)
            spare = Worker(forks, answers)
            workers[spare.pid] = spare
    except BrokenPipeError:
        pass
    finally:
        for worker in workers.values() if os.getpid() == pid else ():  # a fork exits through here
            worker.end()


if __name__ == "__main__":
    supervise(sys.argv[1] == "fork")
    os._exit(0)
