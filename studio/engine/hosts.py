"""Where a run's concurrent work happens.

The engine itself is one synchronous state machine. Whatever runs beside it, runs on an event loop and
reports through the inbox: the caller's loop under `ainvoke`, a background one under `invoke`.
"""

from __future__ import annotations

import asyncio
import os
import sys
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from threading import Event, current_thread, main_thread
from time import monotonic
from typing import Any, TypeVar

from studio.engine.background import named_loop, start_loop, start_thread

T = TypeVar("T")

UNWINDING_SECONDS = 2.0

# Loops outlive their runs, so that a client which a node keeps between runs stays on a live loop.
_idle_loops: list[asyncio.AbstractEventLoop] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_loops.clear)

_abandoned: dict[object, float] = {}  # calls in threads, each with when it was cancelled


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class Host:
    may_block = False  # whether a lone sync node may run in the engine's own thread
    _has_cancelled = False

    def __init__(self) -> None:
        self.inbox: deque[Callable[[], None]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    def post(self, action: Callable[[], None]) -> None:
        """Queue an action for the engine to run. Any thread may call this."""
        raise NotImplementedError

    def _on_loop(self, action: Callable[[], object]) -> None:
        raise NotImplementedError

    def spawn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Callable[[], None]:
        """Start the work on the event loop, and return a function that cancels it."""
        started: list[asyncio.Task[None]] = []

        def start() -> None:
            started.append(asyncio.create_task(work()))
            self._tasks.add(started[0])
            started[0].add_done_callback(self._tasks.discard)

        def cancel() -> None:
            self._has_cancelled = True
            self._on_loop(lambda: started and started.pop().cancel())  # once, so that it can tidy up

        self._on_loop(start)
        return cancel


class ThreadHost(Host):
    def __init__(self, *, shares_loop: bool = False) -> None:
        super().__init__()
        self._shares_loop = shares_loop
        # In a notebook this thread has a running loop, under which a node could not use asyncio.run.
        self.may_block = _running_loop() is None
        self._wakeup = Event()
        self._loop = named_loop("studio-shared-loop") if shares_loop else None

    def post(self, action: Callable[[], None]) -> None:
        self.inbox.append(action)
        self._wakeup.set()

    def wait(self) -> None:
        while not self.inbox:
            self._wakeup.wait(0.25 if current_thread() is main_thread() else None)  # for Ctrl-C on Windows
            self._wakeup.clear()

    def _on_loop(self, action: Callable[[], object]) -> None:
        if self._loop is None:
            try:
                self._loop = _idle_loops.pop()
            except IndexError:
                self._loop = start_loop("studio-loop")
        self._loop.call_soon_threadsafe(action)

    def close(self) -> None:
        """Give cancelled nodes a moment to unwind, or an exit could lose the charge for their request."""
        if self._loop is None:
            return
        if self._has_cancelled and not sys.is_finalizing():
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(self._await_unwinding(), self._loop).result(
                    UNWINDING_SECONDS
                )
        if not self._shares_loop:
            _idle_loops.append(self._loop)

    async def _await_unwinding(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=UNWINDING_SECONDS)


class LoopHost(Host):
    def __init__(self) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._wakeup = asyncio.Event()

    def post(self, action: Callable[[], None]) -> None:
        self.inbox.append(action)
        self._on_loop(self._wakeup.set)

    async def wait(self) -> None:
        while not self.inbox:
            await self._wakeup.wait()
            self._wakeup.clear()

    def _on_loop(self, action: Callable[[], object]) -> None:
        if _running_loop() is self._loop:
            action()
        else:
            _call_soon(self._loop, action)


async def in_thread(function: Callable[[], T]) -> tuple[T | None, BaseException | None]:
    """Call the function in a daemon thread, and return its result or its error."""
    loop, done, outcome = asyncio.get_running_loop(), asyncio.Event(), start_thread(function)
    outcome.add_done_callback(lambda _: _call_soon(loop, done.set))
    try:
        await done.wait()
    except asyncio.CancelledError:
        _abandoned[outcome] = monotonic()
        outcome.add_done_callback(_abandoned.pop)
        raise
    error = outcome.exception()
    return outcome.result() if error is None else None, error


def longest_abandoned() -> float:
    """For how many seconds a call has run on that nobody waits for any more."""
    return monotonic() - min(_abandoned.copy().values(), default=monotonic())


def _call_soon(loop: asyncio.AbstractEventLoop, action: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
        loop.call_soon_threadsafe(action)
