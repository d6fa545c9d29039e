"""Slow steps that a process takes only once, such as importing an SDK."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial

from studio.engine.background import start_thread
from studio.engine.countdown import off_the_clock

Step = tuple[Callable[..., object], tuple[Hashable, ...]]  # a function and its arguments

_taken: set[Step] = set()
_under_way: dict[Step, Future[None]] = {}
_turn = threading.RLock()  # two threads that import one package can each get a half-made module


def load(function: Callable[..., object], *arguments: Hashable) -> None:
    """Call the function, unless such a call has already succeeded."""
    with _turn:
        if (function, arguments) not in _taken:
            function(*arguments)
            _taken.add((function, arguments))


async def aload(function: Callable[..., object], *arguments: Hashable) -> None:
    """As `load`, but it neither blocks the loop nor counts against a node's `timeout`."""
    if (step := (function, arguments)) in _taken:
        return
    if step not in _under_way or _under_way[step].done():
        _under_way[step] = start_thread(partial(load, function, *arguments))
    with off_the_clock():
        await asyncio.wrap_future(_under_way[step])


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()
    _under_way.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
