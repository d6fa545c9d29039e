"""A node's `timeout`, as a countdown that stands still while the node waits for the process itself."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

LOOK_AGAIN_SECONDS = 0.05

# Those of the running node, and of the subgraphs around it.
current_countdowns: ContextVar[tuple[Countdown, ...]] = ContextVar("studio_countdowns", default=())


class Countdown:
    _timer: asyncio.TimerHandle

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends = monotonic() + seconds  # unless it stands still
        self._lock = threading.Lock()
        self._holders = 0
        self._held_since = self._held_for = 0.0

    def start(self, expire: Callable[[], object]) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._seconds, self._ring, expire)

    def cancel(self) -> None:
        self._timer.cancel()

    def add_holders(self, change: int) -> None:
        """The countdown stands still while it has holders. Any thread may call this."""
        with self._lock:
            now = monotonic()
            if self._holders:
                self._held_for += now - self._held_since
                self._ends += now - self._held_since
            self._holders += change
            self._held_since = now

    def ends(self) -> float:
        """When it runs out, by the monotonic clock, if nothing holds it from now on."""
        self.add_holders(0)
        return self._ends

    def _ring(self, expire: Callable[[], object]) -> None:
        self.add_holders(0)
        with self._lock:
            owed, self._held_for = self._held_for, 0.0
            is_held = self._holders > 0
        if owed or is_held:
            self._seconds = max(owed, LOOK_AGAIN_SECONDS)
            self.start(expire)
        else:
            expire()


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Keep the time spent here from counting against the running node's `timeout`."""
    countdowns = current_countdowns.get()
    for countdown in countdowns:
        countdown.add_holders(1)
    try:
        yield
    finally:
        for countdown in countdowns:
            countdown.add_holders(-1)
