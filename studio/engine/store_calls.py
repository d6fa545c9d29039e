"""Calling the store from an event loop, without blocking it.

The threads are apart from the loop's own executor: a node could fill that, and it has too few for the writes
of many runs to share a commit.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

THREADS = 32

_pools: dict[int, ThreadPoolExecutor] = {}  # by process: a forked child inherits no thread


def start_store_call(call: Callable[[], T]) -> Future[T]:
    if (pid := os.getpid()) not in _pools:
        _pools.setdefault(pid, ThreadPoolExecutor(THREADS, "studio-store"))
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    unclaimed = [call]

    def run() -> None:
        try:
            claimed = unclaimed.pop()
        except IndexError:
            return
        try:
            outcome.set_result(claimed())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        _pools[pid].submit(copy_context().run, run)
    except RuntimeError:  # The main thread has ended, or no thread can start. The pool may still get to it.
        run()
    return outcome


async def store_call(call: Callable[[], T], *, blocking: float = 0) -> T:
    """A cancellation waits for the call's end, so that nothing is stored behind the caller's back.

    For the first `blocking` seconds, no other task of the loop runs.
    """
    started = start_store_call(call)
    if blocking and wait([started], blocking).done:
        return started.result()
    outcome, cancelled = asyncio.wrap_future(started), None
    while not outcome.done():
        try:
            await asyncio.wait([outcome])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled is not None:
        raise cancelled from outcome.exception()
    return outcome.result()
