"""Running a parser in a child process, so that its crash, hang or blow-up is only an error.

`multiprocessing` will not do: spawning runs the user's script again, and forking is unsafe among threads.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar, cast

import psutil

from studio.documents import child, limits
from studio.documents.errors import DamagedFile, ReaderCrashed
from studio.errors import FileTooLarge

T = TypeVar("T")

MAX_CHILDREN = min(max(os.cpu_count() or 1, 2), 4)
IDLE_SECONDS = 20.0
_KEPT_MEMORY = 250 * 2**20  # a child that holds more after a job is not used again
_TICK = 0.05

# Whether the caller has lost interest. A call then ends with an error, and its child is killed.
is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("studio_abandoned", default=lambda: False)


def isolated(function: Callable[..., T], *args: object, name: str = "The file") -> T:
    """Call a module-level function in a child process, and wait for its result.

    A `StudioError` that it raises is raised here. Any other end is an error about the file `name`.
    """
    call = pickle.dumps((function, args))
    try:
        outcome, value = _pool.run(call, is_abandoned.get())
    except OSError as error:
        raise ReaderCrashed(f"{name} was not read, since no process could be started: {error}.") from None
    advice = "Split it, or save a simpler copy."
    match outcome:
        case "returned":
            return cast(T, value)
        case "raised":
            raise value
        case "failed":
            raise DamagedFile(f"{name} cannot be read, and may be damaged ({value}). Save it again.")
        case "memory":
            raise FileTooLarge(f"{name} needs more than {limits.size(limits.MAX_MEMORY)} to read. {advice}")
        case "time":
            raise FileTooLarge(f"{name} takes more than {limits.MAX_SECONDS:g} s to read. {advice}")
        case "abandoned":
            raise ReaderCrashed(f"Reading {name} was stopped.")
    raise ReaderCrashed(
        f"{name} crashed the process that read it. It may be damaged, or need more than "
        f"{limits.size(limits.MAX_MEMORY)} of memory. {advice}"
    )


class _Child:
    def __init__(self) -> None:
        theirs, ours = os.pipe()
        self._lifeline = open(ours, "wb", buffering=0)  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", child.SCRIPT, *map(str, (limits.MEMORY_CAP, theirs, *sys.path))],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=() if sys.platform == "win32" else (theirs,),
                start_new_session=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread's buffers count as memory
            )
        finally:
            os.close(theirs)
        assert self._process.stdin and self._process.stdout
        self._calls, self._answers = self._process.stdin, self._process.stdout
        self.since = monotonic()  # when it began to work or to wait
        self.killed_for: str | None = None

    def ask(self, call: bytes) -> tuple[str, Any]:
        try:
            child.send(self._calls.fileno(), call)
            with open(self._answers.fileno(), "rb", closefd=False) as answers:
                return cast(tuple[str, Any], pickle.load(answers))
        except (OSError, EOFError, pickle.UnpicklingError):
            return self.killed_for or "crashed", None

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def is_alive(self) -> bool:
        return self.killed_for is None and self._process.poll() is None

    def kill(self, reason: str) -> None:
        self.killed_for = reason
        self._process.kill()

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self.close()

    def close(self) -> None:
        for pipe in (self._calls, self._answers, self._lifeline):
            pipe.close()


class _Pool:
    """The children of this process. While there are any, a thread holds them to the limits."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[_Child] = []
        self._busy: dict[_Child, Callable[[], bool]] = {}
        self._is_watched = False

    def run(self, call: bytes, abandoned: Callable[[], bool]) -> tuple[str, Any]:
        if (taken := self._take(abandoned)) is None:
            return "abandoned", None
        outcome = "interrupted"
        try:
            outcome, value = taken.ask(call)
            return outcome, value
        finally:
            self._give_back(taken, outcome in ("returned", "raised") and taken.memory() < _KEPT_MEMORY)

    def _take(self, abandoned: Callable[[], bool]) -> _Child | None:
        with self._changed:
            while len(self._busy) >= MAX_CHILDREN and not abandoned():
                self._changed.wait(0.5)
            if abandoned():
                self._changed.notify()
                return None
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().end()
            taken = self._idle.pop() if self._idle else _Child()
            taken.since, self._busy[taken] = monotonic(), abandoned
            if not self._is_watched:
                threading.Thread(target=self._watch, name="studio-documents", daemon=True).start()
                self._is_watched = True
            return taken

    def _give_back(self, taken: _Child, is_sound: bool) -> None:
        with self._changed:
            del self._busy[taken]
            if is_sound:
                taken.since = monotonic()
                self._idle.append(taken)
            else:
                taken.end()
            self._changed.notify()

    def _watch(self) -> None:
        pause = threading.Event()
        while not pause.wait(_TICK):
            with self._changed:
                for busy, abandoned in self._busy.items():
                    if abandoned():
                        busy.kill("abandoned")
                    elif monotonic() - busy.since > limits.MAX_SECONDS:
                        busy.kill("time")
                    elif busy.memory() > limits.MAX_MEMORY:  # at the cap, a parser would only abort
                        busy.kill("memory")
                while self._idle and monotonic() - self._idle[0].since > IDLE_SECONDS:
                    self._idle.pop(0).end()
                if not (self._busy or self._idle):
                    self._is_watched = False
                    return

    def end(self) -> None:
        with self._changed:
            for busy in self._busy:
                busy.kill("abandoned")
            while self._idle:
                self._idle.pop().end()

    def disown(self) -> None:
        """In a fork, whose copies of the pipes would keep its parent's children alive."""
        for each in (*self._idle, *self._busy):
            each.close()


def _after_fork() -> None:
    global _pool
    _pool.disown()
    _pool = _Pool()


_pool = _Pool()
atexit.register(lambda: _pool.end())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
