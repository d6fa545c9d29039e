"""Refusing work that comes too fast, or while too much waits, before anything of it is stored."""

from __future__ import annotations

import asyncio
from functools import cached_property
from math import ceil
from time import time
from typing import TYPE_CHECKING

from studio.errors import OverLimit
from studio.service.rights import Caller
from studio.store import listing
from studio.store.database import Database

if TYPE_CHECKING:
    from limits.strategies import MovingWindowRateLimiter

RATE_LIMIT = 600  # a minute
QUEUE_LIMIT = 1000
_QUEUE_RETRY_SECONDS = 5


class Admission:
    """A default limit spares the server's own token in the API and the pages. A given one does not."""

    def __init__(self, database: Database, rate: int | None = None, queue: int | None = None) -> None:
        self._database, self._rate, self._queue = database, rate, queue

    async def admit_run(self, caller: Caller | None, graph: str = "", via: str | None = None) -> None:
        """Raises `OverLimit`."""
        await self._check_run(caller, graph, via, counts=True)

    async def require_room(self, caller: Caller, graph: str, via: str) -> None:
        """As `admit_run`, but counts nothing. It is asked before the files of a run's input are stored."""
        await self._check_run(caller, graph, via, counts=False)

    async def _check_run(self, caller: Caller | None, graph: str, via: str | None, *, counts: bool) -> None:
        sender = _sender(caller) or (via and f"{via} on {graph}")
        limit = self._queue or (QUEUE_LIMIT if sender else None)
        if limit and await asyncio.to_thread(listing.count_queued, self._database) >= limit:
            message = f"The server is busy: its queue is at its limit of {limit:,}. Try again shortly."
            raise OverLimit(message, _QUEUE_RETRY_SECONDS)
        self._check_rate(sender, counts=counts)

    def admit_request(self, caller: Caller | None) -> None:
        """An upload or a resume. Whoever may edit does these by the thousand, for a batch."""
        if caller is not None and not caller.may("change"):
            self._check_rate(_sender(caller), counts=True)

    def _check_rate(self, sender: str | None, *, counts: bool) -> None:
        if limit := self._rate or (RATE_LIMIT if sender else None):
            from limits import RateLimitItemPerMinute

            rate, key = RateLimitItemPerMinute(limit), sender or ""
            if not (self._windows.hit if counts else self._windows.test)(rate, key):
                wait = max(1, ceil(self._windows.get_window_stats(rate, key).reset_time - time()))
                raise OverLimit(f"That is over the limit of {limit:,} a minute. Try again in {wait} s.", wait)

    @cached_property
    def _windows(self) -> MovingWindowRateLimiter:
        from limits.storage import MemoryStorage
        from limits.strategies import MovingWindowRateLimiter

        return MovingWindowRateLimiter(MemoryStorage())


def _sender(caller: Caller | None) -> str | None:
    return None if caller is None or caller.uploader is None else f"token {caller.uploader}"
