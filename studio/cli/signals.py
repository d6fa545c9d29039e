"""How a command that drives threads takes a request to terminate."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from studio.service.workers.processes import let_forks_be_terminated


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a request to terminate end a run as Ctrl-C does."""

    def interrupt(*_: object) -> None:
        handler = signal.getsignal(signal.SIGINT)  # an event loop has its own
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)

    let_forks_be_terminated()
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
