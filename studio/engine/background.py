"""Crossing between threads and event loops, so that no caller depends on the loop it happens to be on."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, since a forked child inherits no thread
_starting = threading.Lock()


async def on_network_loop(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the one loop that owns the connections, so that they outlive a run."""
    with _starting:
        if (loop := _loops.get(os.getpid())) is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="studio-network", daemon=True).start()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end from sync code, even code that is holding up a running loop."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    outcome = _in_thread(run)
    try:
        return outcome.result()
    finally:
        if not outcome.done():  # Ctrl+C: the work must not go on spending
            loop.call_soon_threadsafe(task.cancel)


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.wrap_future(_in_thread(partial(function, *args, **kwargs)))
    return await result if inspect.isawaitable(result) else result


def _in_thread(function: Callable[[], T]) -> Future[T]:
    """Unlike a pool's thread, this one cannot keep the process alive by hanging."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except StopIteration as error:  # An asyncio future refuses it, and would never be done.
            outcome.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return outcome
