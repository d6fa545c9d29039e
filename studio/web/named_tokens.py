"""Named tokens in a running server: finding their callers, and ending what a revoked one has open.

The ending happens below all routes, so it holds for every socket, stream and waiting request.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.errors import StoreError
from studio.service import tokens
from studio.service.rights import Caller
from studio.store.database import Database
from studio.store.tokens import digest_of, is_secret
from studio.web.callers import SCOPE_KEY
from studio.web.refusals import refusal

_CHECK_SECONDS = 0.5
_REVOKED = "This token has been revoked."
# `error` is for OpenAI's clients, which would take a stream that merely ends for a whole reply.
_LAST_WORDS = json.dumps({"detail": _REVOKED, "error": {"message": _REVOKED, "code": "invalid_api_key"}})
_LAST_EVENT = f"event: closed\ndata: {_LAST_WORDS}\n\n".encode()
_POLICY_VIOLATION = 1008

_Listener = Callable[[Caller | None], None]


class NamedTokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: dict[_Listener, str] = {}  # each with the digest of its token
        self._watching: asyncio.Task[None] | None = None

    async def caller(self, secret: str) -> Caller | None:
        """Asks the database each time, so that a token works, and stops working, at once on every server."""
        if not is_secret(secret):
            return None
        digest = digest_of(secret)
        return (await asyncio.to_thread(tokens.callers, self._database, [digest])).get(digest)

    async def serve(self, secret: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """Let the app answer for as long as the token holds."""
        serve = self._socket if scope["type"] == "websocket" else self._request
        await serve(digest_of(secret), app, scope, receive, send)

    async def _request(self, digest: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        head: Message | None = None
        is_revoked = is_complete = False

        async def sending(message: Message) -> None:
            nonlocal head, is_complete
            if not is_revoked:
                head = head or message
                is_complete = message["type"] != "http.response.start" and not message.get("more_body")
                await send(message)

        def hear(caller: Caller | None) -> None:
            nonlocal is_revoked
            if caller is None and not (is_revoked or is_complete):
                is_revoked = True
                limit.reschedule(0)

        try:
            async with asyncio.timeout(None) as limit:
                with self._listening(digest, hear):
                    await app(scope, receive, sending)
        except TimeoutError:
            if not is_revoked:
                raise
        if is_revoked and head is None:
            await refusal(HTTPConnection(scope), 401, _REVOKED)(scope, receive, send)
        elif (
            is_revoked
            and head
            and Headers(scope=head).get("content-type", "").startswith("text/event-stream")
        ):
            await send({"type": "http.response.body", "body": _LAST_EVENT})
        # Any other response is left unfinished, so that its client can tell.

    async def _socket(self, digest: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """A socket also ends when its token follows a graph to another path. Its tab then comes back anew."""
        is_outdated, is_closed = asyncio.Event(), False

        async def receiving() -> Message:
            message = await receive()
            is_late = is_outdated.is_set()
            return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION} if is_late else message

        async def sending(message: Message) -> None:
            nonlocal is_closed
            if not is_outdated.is_set():
                is_closed = is_closed or message["type"] == "websocket.close"
                await send(message)

        async def close() -> None:
            await is_outdated.wait()
            if not is_closed:
                with suppress(OSError):  # its client has left
                    await send({"type": "websocket.close", "code": _POLICY_VIOLATION})

        def hear(caller: Caller | None) -> None:
            if caller != scope[SCOPE_KEY]:
                is_outdated.set()

        closing = asyncio.create_task(close())
        try:
            with self._listening(digest, hear):
                await app(scope, receiving, sending)
        finally:
            closing.cancel()

    @contextmanager
    def _listening(self, digest: str, listener: _Listener) -> Iterator[None]:
        self._listeners[listener] = digest
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch(), context=Context())
        try:
            yield
        finally:
            del self._listeners[listener]

    async def _watch(self) -> None:
        """Tell each listener whom its token now stands for, with one query for all, while there are any."""
        while self._listeners:
            await asyncio.sleep(_CHECK_SECONDS)
            asked = dict(self._listeners)
            with suppress(StoreError):  # the feed tells of it
                found = await asyncio.to_thread(tokens.callers, self._database, {*asked.values()})
                for listener in asked.keys() & self._listeners.keys():
                    listener(found.get(asked[listener]))
