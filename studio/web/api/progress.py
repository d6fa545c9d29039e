"""A thread as a response gives it, at once or when it has come to rest."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import quote

from fastapi import Response

from studio.runtime.run import as_json
from studio.service.runs import script_advice
from studio.service.studio import Studio
from studio.store.listing import Summary
from studio.store.tailing import ThreadUpdate
from studio.web.api.bodies import Waiting
from studio.web.api.shapes import Thread
from studio.web.api.wire import MAX_COUNT, JsonResponse

GOING_ON: dict[int | str, dict[str, Any]] = {
    200: {"model": Thread, "description": "The thread, at rest."},
    202: {"model": Thread, "description": "The thread, which is still ready or running."},
}
_GOING = ("ready", "running")
_SETTLING_SECONDS = 0.5


def is_at_rest(thread: Summary) -> bool:
    """Whether nothing more will happen until somebody acts."""
    return thread.status not in _GOING or (thread.status == "ready" and not thread.runnable)


async def until_rest(studio: Studio, thread_id: str, after: int) -> AsyncGenerator[ThreadUpdate, None]:
    async with aclosing(studio.feed.follow(thread_id, after)) as following:
        async for update in following:
            yield update
            if update.behind or not is_at_rest(update.summary):
                continue
            if update.summary.status != "crashed":
                return
            # A worker that is killed to stop its run looks crashed for a moment.
            await asyncio.sleep(_SETTLING_SECONDS)
            if await asyncio.to_thread(studio.threads.summary, thread_id) == update.summary:
                return


async def waited_for(studio: Studio, thread_id: str, waiting: Waiting) -> Response:
    if waiting.wait:
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(waiting.timeout),
                aclosing(until_rest(studio, thread_id, MAX_COUNT)) as update,
            ):
                async for _ in update:
                    pass
    return await as_it_stands(studio, thread_id, going=202)


async def as_it_stands(studio: Studio, thread_id: str, *, going: int = 200) -> Response:
    """`going` is the response's status if the thread is ready or running."""

    def read() -> Response:
        run, thread = studio.threads.get(thread_id), studio.threads.summary(thread_id)
        fields = as_json(run) | {"detail": run.detail or script_advice(thread)}
        location = {"Location": f"/api/threads/{quote(run.thread_id, safe='')}"}
        return JsonResponse(Thread.of(thread, **fields), going if run.status in _GOING else 200, location)

    return await asyncio.to_thread(read)
