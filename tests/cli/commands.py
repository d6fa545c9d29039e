"""The real command in a process of its own, on pipes or on a terminal."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from tests.live_server import PATIENCE, until

STUDIO = (sys.executable, "-m", "studio")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals or a pseudo-terminal")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def calls():
    """The nodes of `graphs.py` that have been entered, in order."""
    log = Path("calls.log")
    return log.read_text(encoding="utf-8").split() if log.exists() else []


@contextmanager
def started(*arguments, env=None, in_background=False, **streams):
    """A shell's background job ignores Ctrl-C. That is set either way, since the tests may be such a job."""
    set_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN if in_background else signal.SIG_DFL)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*STUDIO, *arguments],
        env={**os.environ, **(env or {})},
        preexec_fn=set_ctrl_c if os.name == "posix" else None,
        **pipes | streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(process):
    out, err = process.communicate(timeout=PATIENCE)
    return Outcome(process.returncode, (out or b"").decode(), (err or b"").decode())


def real(*arguments, **settings):
    with started(*arguments, **settings) as process:
        return finished(process)


class Screen:
    def __init__(self, process, terminal):
        self.process, self._terminal = process, terminal
        self.raw, self._seen = b"", 0

    @property
    def text(self):
        """All that was ever drawn, without the control sequences."""
        with suppress(OSError):  # the other end has closed
            while select.select([self._terminal], [], [], 0)[0] and (more := os.read(self._terminal, 65536)):
                self.raw += more
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self.raw.decode(errors="ignore"))

    def expect(self, wanted):
        until(lambda: wanted in self.text[self._seen :], f"{wanted!r} on the screen")
        self._seen = self.text.index(wanted, self._seen) + len(wanted)

    def type(self, line):
        os.write(self._terminal, f"{line}\n".encode())

    def exit_code(self):
        until(lambda: self.text is not None and self.process.poll() is not None, "the command to end")
        return self.process.returncode


@contextmanager
def on_terminal(*arguments, env=None):
    ours, theirs = os.openpty()
    settings = {"TERM": "xterm-256color", "COLUMNS": "100", "PYTHONUTF8": "1", **(env or {})}
    try:
        with started(*arguments, env=settings, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            yield Screen(process, ours)
    finally:
        os.close(ours)
        os.close(theirs)
