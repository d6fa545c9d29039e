"""The two ways to serve an execution's needs: by blocking, and by awaiting."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Generator
from concurrent.futures import Future, wait
from typing import Self

from studio.engine.execution import Execution
from studio.engine.hosts import LoopHost, ThreadHost
from studio.engine.journal import Outcome
from studio.engine.outbox import Finished
from studio.engine.store_calls import start_store_call, store_call

INTERRUPTED = Outcome("stopped", "interrupted", "Interrupted. Resume to go on.")
# A caller may cancel a call and go on with its thread at once. So the loop waits for the release, unless the
# store is held up for longer than this.
_RELEASE_SECONDS = 1.0


def _outcome_of(error: BaseException) -> Outcome:
    return Outcome("crashed", None, str(error)) if isinstance(error, Exception) else INTERRUPTED


def blocking(execution: Execution, host: ThreadHost) -> Generator[Finished, None, None]:
    has_reader = True
    try:
        for need in execution.run():
            if need is None:
                host.wait()
            elif not isinstance(need, tuple):
                need()
            elif has_reader:
                try:
                    yield need
                except GeneratorExit:
                    if sys.is_finalizing():  # other threads have stopped, so waiting for them would hang
                        return
                    has_reader = False
                    execution.wind_down()
    except BaseException as error:
        execution.abandon(_outcome_of(error))
        raise
    finally:
        host.close()


class Awaiting:
    """Drives an execution by awaiting.

    It is no async generator, since an event loop that ends closes them all, and would close this one twice.
    """

    def __init__(self, execution: Execution, host: LoopHost) -> None:
        self._execution, self._host, self._needs = execution, host, execution.run()
        self._storing: Future[object] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Finished:
        try:
            for need in self._needs:
                if need is None:
                    await self._host.wait()
                elif isinstance(need, tuple):
                    return need
                else:
                    self._storing = start_store_call(need)
                    await asyncio.wrap_future(self._storing)
        except BaseException as error:
            await self._abandon(error)
            raise
        raise StopAsyncIteration

    async def _abandon(self, error: BaseException) -> None:
        def abandon() -> None:
            wait([self._storing] if self._storing else [])
            self._execution.abandon(_outcome_of(error))

        try:
            if self._execution.is_durable and isinstance(error, Exception | asyncio.CancelledError):
                await store_call(abandon, blocking=_RELEASE_SECONDS)
            else:  # the loop may not run again
                abandon()
        finally:
            self._needs.close()

    async def aclose(self) -> None:
        self._execution.wind_down()
        async for _ in self:
            pass
