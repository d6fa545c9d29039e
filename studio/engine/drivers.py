"""The two ways to serve an execution's needs: by blocking, and by awaiting."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncGenerator, Generator

from studio.engine.execution import Execution
from studio.engine.hosts import LoopHost, ThreadHost
from studio.engine.journal import Outcome
from studio.engine.outbox import Finished

INTERRUPTED = Outcome("stopped", "interrupted", "Interrupted. Resume to go on.")


def _after(error: BaseException) -> Outcome:
    if isinstance(error, Exception):
        return Outcome("crashed", None, str(error))
    return INTERRUPTED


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
        execution.abandon(_after(error))
        raise
    finally:
        host.close()


async def awaiting(execution: Execution, host: LoopHost) -> AsyncGenerator[Finished, None]:
    has_reader = True
    try:
        for need in execution.run():
            if need is None:
                await host.wait()
            elif not isinstance(need, tuple):
                await asyncio.to_thread(need)
            elif has_reader:
                try:
                    yield need
                except GeneratorExit:
                    has_reader = False
                    execution.wind_down()
    except BaseException as error:
        execution.abandon(_after(error))
        raise
