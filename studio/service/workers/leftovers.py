"""What a run with a process to itself may leave there, which the next run must not meet."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress

import psutil

from studio.agents.tools import mcp_guard
from studio.documents import child as reader
from studio.engine.background import CALL_THREAD

_ENDING_SECONDS = 0.05  # a thread that has given its result takes a moment more to end
# Threads that only wait
_POOLED = ("studio-", "asyncio_", "asyncio-waitpid", "waitpid-", "AnyIO", "OtelBatch")


def surroundings() -> object:
    """The settings of the process that decide how a library loads."""
    return dict(os.environ), list(sys.path)


class Leftovers:
    """Made once a graph's Python is imported, since what that sets up is meant to last."""

    def __init__(self) -> None:
        self._threads, self._surroundings = set(threading.enumerate()), surroundings()
        self._streams = sys.stdout, sys.stderr

    def exist(self) -> bool:
        has_changed = surroundings() != self._surroundings or (sys.stdout, sys.stderr) != self._streams
        return has_changed or self._has_threads() or _has_processes()

    def _has_threads(self) -> bool:
        for thread in set(threading.enumerate()) - self._threads:
            if thread.name == CALL_THREAD or not thread.name.startswith(_POOLED):
                with suppress(RuntimeError, AssertionError):  # one that native code started cannot be joined
                    thread.join(_ENDING_SECONDS)
                    if thread.is_alive():
                        return True
        return False


def _has_processes() -> bool:
    if sys.platform != "linux":
        return _has_children() or _has_group()
    with suppress(ChildProcessError):  # far quicker than listing them
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if _has_children():
            return True
    return _has_group()


def _has_children() -> bool:
    """Other than readers of files, and MCP servers that wait for a paused node, which no run can meet."""
    ours = {mcp_guard.SCRIPT, reader.SCRIPT}
    try:
        return any(ours.isdisjoint(child.cmdline()) for child in psutil.Process().children())
    except psutil.Error:
        return True


def _has_group() -> bool:
    """Whether a descendant is left whose parent has ended."""
    if sys.platform != "win32":
        for pid in set(psutil.pids()) - {own := os.getpid()}:
            with suppress(OSError):
                if os.getpgid(pid) == own:
                    return True
    return False
