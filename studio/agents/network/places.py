"""Sharing out the files that a process may have open, so that calls wait their turn instead of failing."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cache

from studio.engine.countdown import off_the_clock

MOST_FILES = 8192  # used where the system allows more, or sets no limit
FILES_PER_CONVERSATION = 8  # enough for two MCP servers

_has_mcp_room = ContextVar("studio_mcp_room", default=False)


class Places:
    """A semaphore that the tasks of any event loop can share. The first to wait is the first to be served."""

    def __init__(self, size: int) -> None:
        self.size = self._free = max(size, 1)
        self._lock = threading.Lock()
        self._line: deque[Future[None]] = deque()

    @asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        """Hold a place. The wait for it does not count against a node's `timeout`."""
        turn = self._join_line()
        try:
            if turn is not None:
                with off_the_clock():
                    await asyncio.wrap_future(turn)
            yield
        finally:
            if turn is None or not turn.cancel():  # a turn that has come cannot be cancelled
                self._pass_on()

    def _join_line(self) -> Future[None] | None:
        with self._lock:
            if self._free:
                self._free -= 1
                return None
            self._line.append(Future())
            return self._line[-1]

    def _pass_on(self) -> None:
        with self._lock:
            while self._line:
                if (turn := self._line.popleft()).set_running_or_notify_cancel():
                    break
            else:
                self._free += 1
                return
        turn.set_result(None)


def connection_places() -> Places:
    """For model calls and `http` nodes together."""
    return _places(os.getpid())[0]


@asynccontextmanager
async def room_for_mcp_servers() -> AsyncIterator[None]:
    """For one conversation. Its model calls need `connection_places` meanwhile, so it cannot hold those."""
    if _has_mcp_room.get():  # a tool asks another agent, which must not wait for its own caller
        yield
        return
    async with _places(os.getpid())[1].one():
        previous = _has_mcp_room.set(True)
        try:
            yield
        finally:
            _has_mcp_room.reset(previous)


@cache
def _places(process: int) -> tuple[Places, Places]:
    files = min(_open_files_allowed(), MOST_FILES)
    return Places(files // 2), Places(files // 4 // FILES_PER_CONVERSATION)


def _open_files_allowed() -> int:
    if sys.platform == "win32":
        return MOST_FILES
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MOST_FILES if allowed == resource.RLIM_INFINITY else allowed
