"""The one step between a thread that is ready and whatever runs user code for it."""

from __future__ import annotations

from typing import Protocol


class Dispatcher(Protocol):
    """All else goes through the store: answers, pauses, requests to stop, and what a run does."""

    async def start(self) -> None: ...

    async def dispatch(self, thread_id: str) -> None:
        """See that this ready thread gets a driver, now or later. The same thread may be given twice."""

    async def cancel(self, thread_id: str) -> None:
        """A request to stop the thread is stored. End its driver, if it is one of yours and does not heed."""

    async def close(self) -> None: ...
