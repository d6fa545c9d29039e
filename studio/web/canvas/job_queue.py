"""Runs the canvas's jobs one at a time, in order. The drawing is brought up to date before and after each.

So a gesture acts on the result of the one before, and the browser never hears of a node that it lacks.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from nicegui import background_tasks, ui

Job = Callable[[], Awaitable[None] | None]

_QUIET_SECONDS = 0.3


class JobQueue:
    def __init__(self, draw: Callable[[], Awaitable[None]]) -> None:
        self._draw = draw
        self._lock = asyncio.Lock()
        self._stale = False
        self._waiting: asyncio.Handle | None = None
        self._name = f"canvas {ui.context.client.id}"

    @property
    def is_waiting(self) -> bool:
        """Whether a debounced job is still to run."""
        return self._waiting is not None

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        async with self._lock:
            await self.catch_up()
            try:
                yield
            finally:
                await self.catch_up()

    async def catch_up(self) -> None:
        """Draw what has changed. Call it only within a job or an `exclusive` block."""
        while self._stale:
            self._stale = False
            await self._draw()

    def redraw(self) -> None:
        self._stale = True
        self.soon(self.catch_up)

    def soon(self, job: Job) -> None:
        async def run() -> None:
            async with self.exclusive():
                if pending := job():
                    await pending

        background_tasks.create(run(), name=self._name)

    def when_quiet(self, job: Job) -> None:
        """Debounce a job: run it once this has not been called for a moment."""

        def begin() -> None:
            self._waiting = None
            self.soon(job)

        if self._waiting:
            self._waiting.cancel()
        self._waiting = asyncio.get_running_loop().call_later(_QUIET_SECONDS, begin)
