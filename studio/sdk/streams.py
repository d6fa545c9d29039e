"""Waiting for an async stream to close after its reader has left it.

After a `break`, Python closes an async generator only some time later, and its thread is busy until then.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OpenStreams:
    def __init__(self) -> None:
        self._open: dict[tuple[object, str], tuple[Callable[[], bool], asyncio.Event]] = {}

    @contextmanager
    def open(self, thread_id: str, is_left: Callable[[], bool]) -> Iterator[None]:
        key, closed = (asyncio.get_running_loop(), thread_id), asyncio.Event()
        self._open[key] = is_left, closed
        try:
            yield
        finally:
            self._open.pop(key, None)
            closed.set()

    async def let_go(self, thread_id: str) -> None:
        """Wait for the thread's stream to close, if nobody can read it any more."""
        if (stream := self._open.get((asyncio.get_running_loop(), thread_id))) and stream[0]():
            await stream[1].wait()
