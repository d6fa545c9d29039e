"""The MCP sessions of paused nodes, kept for when they go on. All of it runs on the network loop."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Hashable
from contextlib import suppress
from contextvars import Context
from functools import cache

from studio.agents.tools.mcp_sessions import Session

MOST_KEPT = 16
IDLE_SECONDS = 3600.0
CHECK_SECONDS = 10  # for a kept server to show that it still answers


class Waiting:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Session, asyncio.TimerHandle]] = {}  # the longest idle first
        self._closing: set[asyncio.Task[None]] = set()

    async def keep(self, key: Hashable, session: Session) -> None:
        if key in self._kept:
            self._end(key)
        timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, key, context=Context())
        self._kept[key] = session, timer
        if len(self._kept) > MOST_KEPT:  # one that was never called has nothing to lose
            await asyncio.wait([self._end(min(self._kept, key=lambda each: self._kept[each][0].was_called))])

    async def take(self, key: Hashable) -> Session | None:
        """The session that was kept under the key, if its server still answers."""
        if key not in self._kept:
            return None
        session, timer = self._kept.pop(key)
        timer.cancel()
        is_alive = False
        try:
            with suppress(Exception):
                await asyncio.wait_for(session.list_tools(), CHECK_SECONDS)
                is_alive = True
        finally:
            if not is_alive:
                self._close(session)
        return session if is_alive else None

    def _end(self, key: Hashable) -> asyncio.Task[None]:
        session, timer = self._kept.pop(key)
        timer.cancel()
        return self._close(session)

    def _close(self, session: Session) -> asyncio.Task[None]:
        task = asyncio.create_task(session.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
        return task


def waiting() -> Waiting:
    return _waiting(os.getpid())


@cache
def _waiting(process: int) -> Waiting:
    return Waiting()
