"""Ending a process together with all that it started, on any system."""

from __future__ import annotations

import os
import signal
import sys
import threading
from contextlib import suppress
from functools import cache, partial
from typing import NoReturn

import psutil

from studio.store.processes import birth

_EXIT_SECONDS = 1.0


def has_ended(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end_tree(pid: int, born: int) -> None:
    """Kill a process and its descendants. It must lead its own session, and `born` is its `birth`."""
    try:
        if birth(pid) != born:
            return  # its id has gone to another process
        roots = [psutil.Process(pid)]
    except psutil.Error:  # It has ended. Windows has no sessions, but its children still name it as parent.
        roots = [process for process in psutil.process_iter(["ppid"]) if process.info["ppid"] == pid]
    for root in roots:
        with suppress(psutil.Error):
            if not psutil.WINDOWS or birth(root.pid) >= born:  # or its parent was an earlier owner of the id
                for process in (root, *root.children(recursive=True)):
                    with suppress(psutil.Error):
                        process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # those whose parents have died


@cache
def let_forks_be_terminated() -> None:
    """Reset SIGTERM in forked children. With our handler, a pool that terminates one would wait for ever."""
    if sys.platform == "win32":
        return
    # The signal is held back meanwhile, since Python forgets one that reaches a fork as it starts.
    mask = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGTERM])
    unmask = partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGTERM])

    def in_child() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unmask()

    os.register_at_fork(before=mask, after_in_parent=unmask, after_in_child=in_child)


def allow_open_files(count: int) -> None:
    """Raise this process's limit as far as it may, up to `count`. On macOS it starts at 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, hard) if hard >= 0 else count, hard))


def how_it_ended(code: int) -> str:
    if code >= 0:
        return f"exited with code {code if code < 256 else hex(code)}"
    with suppress(ValueError):
        return f"was ended by {signal.Signals(-code).name}"
    return f"was ended by signal {-code}"


def exit_promptly(code: int) -> NoReturn:
    """Exit as Python does, but within a second, whatever threads or `atexit` handlers a node has left."""
    deadline = threading.Timer(_EXIT_SECONDS, os._exit, [code])
    deadline.daemon = True
    deadline.start()
    sys.stdout.flush()
    sys.exit(code)
