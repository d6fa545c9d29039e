"""A thread as a response gives it, at once or when it has come to rest."""

from __future__ import annotations

import asyncio
from typing import Any
from urllib.parse import quote

from fastapi import Response

from studio.runtime.notify.failures import failures_of
from studio.service.studio import Studio
from studio.web.api.bodies import Waiting
from studio.web.api.shapes import Thread
from studio.web.api.thread_json import thread_json

GOING_ON: dict[int | str, dict[str, Any]] = {
    200: {"model": Thread, "description": "The thread, at rest."},
    202: {"model": Thread, "description": "The thread, which is still ready or running."},
}
_GOING = ("ready", "running")


async def waited_for(studio: Studio, thread_id: str, waiting: Waiting) -> Response:
    if waiting.wait:
        await studio.feed.wait(thread_id, lambda thread: thread.is_at_rest, waiting.timeout)
    return await as_it_stands(studio, thread_id, going=202)


async def as_it_stands(studio: Studio, thread_id: str, *, going: int = 200) -> Response:
    """Respond with the thread. `going` is the HTTP status if it is ready or running."""

    def read() -> Response:
        run, thread = studio.threads.get(thread_id), studio.threads.summary(thread_id)
        status = going if run.status in _GOING else 200
        location = {"Location": f"/api/threads/{quote(run.thread_id, safe='')}"}
        failures = failures_of(studio.database, thread_id) if thread.notifies else []
        return Response(thread_json(thread, run, failures), status, location, "application/json")

    return await asyncio.to_thread(read)
