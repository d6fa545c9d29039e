"""Text that has been typed but not yet applied.

Every keystroke reaches the server at once, and is applied once typing pauses. The wait belongs to the
server and not to the tab, so closing or reloading the tab loses nothing.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

QUIET_SECONDS = 0.35

Apply = Callable[[], Awaitable[object]]


class Drafts:
    """The pending drafts, each identified by the function that applies it, such as a field's method."""

    def __init__(self) -> None:
        self._waiting: dict[Apply, asyncio.TimerHandle | Callable[[], bool]] = {}
        self._applying: dict[asyncio.Task[None], Apply] = {}
        self._lock = asyncio.Lock()

    def hold(self, apply: Apply, *, is_unfinished: Callable[[], bool] | None = None) -> None:
        """Apply once typing pauses. With `is_unfinished`, on `finish`, or a `flush` while that is false."""
        self._forget(apply)
        loop = asyncio.get_running_loop()
        self._waiting[apply] = is_unfinished or loop.call_later(QUIET_SECONDS, self.finish, apply)

    @property
    def is_busy(self) -> bool:
        """Whether a draft is being applied, or will be with nothing more done by the user."""
        return bool(self._applying) or not all(map(callable, self._waiting.values()))

    def is_held(self, apply: Apply) -> bool:
        return apply in self._waiting or apply in self._applying.values()

    def finish(self, apply: Apply) -> None:
        """Start to apply a draft now, if it is waiting."""
        if apply in self._waiting:
            self._forget(apply)
            self._applying[asyncio.create_task(self._apply(apply))] = apply

    async def flush(self) -> None:
        """Apply every draft of every tab, but for those that are unfinished."""
        for apply, wait in list(self._waiting.items()):
            if not (callable(wait) and wait()):
                self.finish(apply)
        if self._applying:
            await asyncio.wait(self._applying)

    async def _apply(self, apply: Apply) -> None:
        try:
            async with self._lock:  # In the order of typing.
                await apply()
        finally:
            if task := asyncio.current_task():
                del self._applying[task]

    def _forget(self, apply: Apply) -> None:
        if (timer := self._waiting.pop(apply, None)) and not callable(timer):
            timer.cancel()
