"""`POST /hooks/NAME`. It needs no token, so it tells a sender nothing of the project."""

from __future__ import annotations

from math import ceil

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from studio.errors import NotFound, OverLimit, StoreError, StudioError
from studio.service.studio import Studio
from studio.service.triggers.deliveries import Delivery
from studio.service.triggers.webhooks import Unavailable, Unproven
from studio.web.api.errors import refusal
from studio.web.api.wire import JsonResponse

MAX_BODY_BYTES = 5 * 2**20
_STATUSES = {Unproven: 401, NotFound: 404, OverLimit: 429, Unavailable: 503, StoreError: 503}
_RETRY_SECONDS = 30


def register(app: FastAPI, studio: Studio) -> None:
    @app.post("/hooks/{name}")
    async def deliver(name: str, request: Request) -> Response:
        try:
            if (content := await _content(request)) is None:
                return refusal(413, f"The body is over {MAX_BODY_BYTES // 2**20} MiB.")
            query = request.scope["query_string"].decode(errors="replace")
            receipt = await studio.triggers.receive(name, Delivery(content, dict(request.headers), query))
        except ClientDisconnect:
            return refusal(400, "The body was cut short.")
        except StudioError as error:
            return _refusal(error)
        return JsonResponse({"thread_id": receipt.thread_id, "repeated": receipt.is_repeat}, 202)


async def _content(request: Request) -> bytes | None:
    """`None` as soon as the body is known to be too large. Starlette's own refusal would not be JSON."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            return None
    return bytes(content)


def _refusal(error: StudioError) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    is_private = isinstance(error, StoreError)  # its message names the database
    response = refusal(status, "The database fails. Deliver this again later." if is_private else str(error))
    if status == 401:
        for challenge in ('Basic realm="webhook"', "Bearer"):  # some senders give a password only when asked
            response.headers.append("WWW-Authenticate", challenge)
    elif status in (429, 503):
        seconds = error.retry_after if isinstance(error, OverLimit) else _RETRY_SECONDS
        response.headers["Retry-After"] = str(ceil(seconds))
    return response
