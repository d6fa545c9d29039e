"""Ending a process together with all that it started, on any system."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
from contextlib import suppress
from functools import cache, partial
from typing import NoReturn

import psutil

from studio.store.processes import birth

_TIDYING_SECONDS = 1.0


def has_ended(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end_tree(pid: int, born: int) -> None:
    """`pid` is a child that has not been waited for, and leads its own session. `born` is its `birth`."""
    children: dict[int, list[psutil.Process]] = {}
    for process in psutil.process_iter(["ppid"]):
        with suppress(psutil.Error):
            # Windows keeps a dead parent's id in its children, and gives that id out again.
            if not psutil.WINDOWS or birth(process.pid) >= born:
                children.setdefault(process.info["ppid"], []).append(process)
    tree = children.pop(pid, [])
    for process in tree:
        tree += children.pop(process.pid, [])
    with suppress(psutil.Error):
        if birth(pid) != born:
            return  # its id has gone to another process
        tree.insert(0, psutil.Process(pid))
    for process in tree:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # those whose parents have died


@cache
def let_forks_be_terminated() -> None:
    """A fork would inherit our handler for SIGTERM, and a pool that ends it so would wait for ever."""
    if sys.platform == "win32":
        return
    # The signal is held back meanwhile, since Python forgets one that reaches a fork as it starts.
    mask = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGTERM])
    unmask = partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGTERM])

    def in_child() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unmask()

    os.register_at_fork(before=mask, after_in_parent=unmask, after_in_child=in_child)


def how_it_ended(code: int) -> str:
    if code >= 0:
        return f"exited with code {code if code < 256 else hex(code)}"
    with suppress(ValueError):
        return f"was ended by {signal.Signals(-code).name}"
    return f"was ended by signal {-code}"


def exit_promptly(code: int) -> NoReturn:
    """Let the user's code tidy up, but wait neither for that nor for threads that nodes have left behind."""
    try:
        threading.Timer(_TIDYING_SECONDS, os._exit, [code]).start()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)
