"""How a command that drives threads takes a request to terminate."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from studio.service.workers.processes import let_forks_be_terminated


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a request to terminate end a run as Ctrl-C does."""
    first: asyncio.Handle | None = None

    def interrupt(*_: object) -> None:
        nonlocal first
        if callable(handler := signal.getsignal(signal.SIGINT)):  # an event loop has its own
            handler(signal.SIGINT, None)
            return
        # A background job ignores Ctrl-C, so its loop has none. Raising here would break off whichever task
        # is running, so only a second request does that.
        if first is None:
            with suppress(RuntimeError):  # no loop is running
                loop = asyncio.get_running_loop()
                first = loop.call_soon_threadsafe(signal.default_int_handler, signal.SIGINT, None)
                return
        else:
            first.cancel()
        raise KeyboardInterrupt

    let_forks_be_terminated()
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
