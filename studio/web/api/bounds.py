"""A limit on a request's body, and an orderly end at shutdown, each refused in the routes' own form."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from anyio import BrokenResourceError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass(frozen=True)
class Bounded:
    app: ASGIApp
    limit: int  # bytes
    too_large: str
    refusal: Callable[[int, str], Response]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status: int | None = None

        async def sending(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status != 413:
                await send(message)
            elif "status" in message:  # Starlette's own refusal is plain text
                await self.refusal(413, self.too_large)(scope, receive, send)

        try:
            try:
                await RequestBodyLimitMiddleware(self.app, self.limit)(scope, receive, sending)
            except* BrokenResourceError:  # FastAPI's, when a client leaves a stream with events on their way
                pass
        except asyncio.CancelledError:  # by the server as it shuts down, which would print a traceback
            if status is not None:
                await send({"type": "http.response.body"})
            else:
                await self.refusal(503, "The server is shutting down.")(scope, receive, send)
