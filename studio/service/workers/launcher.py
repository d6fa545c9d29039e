"""The server's side of the supervisor, through which it starts and ends its workers."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from studio.service.workers.log import WorkersLog
from studio.service.workers.processes import end_tree


class SupervisorLost(Exception):
    """The supervisor has died, so its workers are to be ended and another is to be started."""


class Launcher:
    def __init__(self, folder: Path, forks: bool) -> None:
        self._folder, self._forks = folder, forks
        self._log = WorkersLog(folder)
        self._supervisor: subprocess.Popen[str] | None = None
        self._births: dict[int, int] = {}
        self.providers: frozenset[str] = frozenset()  # whose SDKs a new worker has loaded from its start

    def start(self, setup: dict[str, Any]) -> int:
        """Start a worker, and give its process id. Raises `OSError` if none can be started."""
        is_new = self._supervisor is None
        self._supervisor = self._supervisor or self._start_supervisor()
        try:
            started = self._ask({"start": setup})
        except SupervisorLost:
            if not is_new:
                raise
            self.end_all()
            started = None
        if started is None:
            raise ChildProcessError
        pid, self._births[started[0]] = started
        return int(pid)

    def warm(self, providers: frozenset[str]) -> None:
        """Where workers are forks, have them start with these SDKs. Other requests wait for the loading."""
        if self._forks and self._supervisor is not None and not providers <= self.providers:
            self._tell({"warm": sorted(providers)})
            self.providers = providers

    def end(self, pid: int) -> tuple[int, str]:
        """End a worker with all that it started. Gives its exit code and its `CrashOutput`."""
        code, printed = self._ask({"end": pid})
        del self._births[pid]
        return code, printed

    def check(self) -> None:
        if self._supervisor is not None and self._supervisor.poll() is not None:
            raise SupervisorLost

    def interrupt(self) -> None:
        """Do not wait for a supervisor that is still loading. Any thread may call this."""
        if (supervisor := self._supervisor) is not None and not self._births:
            supervisor.kill()

    def end_all(self) -> None:
        while self._births:
            end_tree(*self._births.popitem())
        if (supervisor := self._supervisor) is not None:
            with suppress(OSError, ValueError):
                supervisor.communicate()
            supervisor.wait()
        self._supervisor, self.providers = None, frozenset()

    def close(self) -> None:
        self.end_all()
        self._log.close()

    def _start_supervisor(self) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.supervisor", "fork" if self._forks else "spawn"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log.pipe,
            cwd=self._folder,
            env={name: value for name, value in os.environ.items() if name != "STUDIO_TOKEN"},
            encoding="utf-8",
            # Out of reach of the terminal's Ctrl-C, which would end it before its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def _tell(self, request: dict[str, Any]) -> None:
        assert self._supervisor and self._supervisor.stdin
        try:
            print(json.dumps(request), file=self._supervisor.stdin, flush=True)
        except OSError:
            raise SupervisorLost from None

    def _ask(self, request: dict[str, Any]) -> Any:
        self._tell(request)
        assert self._supervisor and self._supervisor.stdout
        if not (answer := self._supervisor.stdout.readline()):
            raise SupervisorLost
        return json.loads(answer)
