"""Background threads and event loops, so that no caller depends on the loop that it happens to be on."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

CALL_THREAD = "studio-call"

_loops: dict[tuple[int, str], asyncio.AbstractEventLoop] = {}  # by process too: a fork inherits no thread
_starting = threading.Lock()


def start_thread(function: Callable[[], T]) -> Future[T]:
    """Call the function in a daemon thread. Unlike a pool's, it cannot keep Python alive by hanging."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(
        target=contextvars.copy_context().run, args=(run,), name=CALL_THREAD, daemon=True
    ).start()
    return outcome


def start_loop(name: str) -> asyncio.AbstractEventLoop:
    """Start an event loop that runs in a daemon thread for as long as the process does."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while (
            True
        ):  # A task that calls `sys.exit` stops its loop, and whatever awaits it would wait for ever.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, name=name, daemon=True).start()
    return loop


def named_loop(name: str) -> asyncio.AbstractEventLoop:
    """The process's one loop of this name."""
    with _starting:
        if (key := (os.getpid(), name)) not in _loops:
            _loops[key] = start_loop(name)
        return _loops[key]


async def on_network_loop(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the one loop that owns the connections, so that they outlive a run."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, named_loop("studio-network")))


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end from sync code, even code that is holding up a running loop."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    outcome = start_thread(run)
    try:
        return outcome.result()
    finally:
        if not outcome.done():  # Ctrl+C: the work must not go on spending
            loop.call_soon_threadsafe(task.cancel)


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)

    def call() -> Any:
        try:
            return function(*args, **kwargs)
        except StopIteration as error:  # An asyncio future refuses it, and would never be done.
            raise RuntimeError(f"the function raised {error!r}") from None

    result = await asyncio.wrap_future(start_thread(call))
    return await result if inspect.isawaitable(result) else result
