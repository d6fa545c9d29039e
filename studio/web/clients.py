"""The addresses at which other programs talk to graphs: /v1 for OpenAI's clients, and /mcp."""

from __future__ import annotations

import asyncio
from importlib import import_module

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from studio.errors import StudioError
from studio.service.studio import Studio
from studio.web.api.bounds import Bounded
from studio.web.api.wire import MAX_BODY_BYTES
from studio.web.callers import caller_of
from studio.web.openai.errors import Refusal
from studio.web.openai.routes import openai_app

_TOO_LARGE = f"The body is over {MAX_BODY_BYTES // 2**20} MiB. Send fewer or smaller files."


class ClientsInFront:
    """ASGI middleware that serves both, and passes on the rest."""

    def __init__(self, app: ASGIApp, studio: Studio) -> None:
        self._others, self._studio = app, studio
        self._openai = Bounded(openai_app(studio), MAX_BODY_BYTES, _TOO_LARGE, _openai_refusal)
        self._mcp = Bounded(self._serve_mcp, MAX_BODY_BYTES, _TOO_LARGE, mcp_refusal)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["type"] == "http" else ""
        if path.startswith("/v1/"):
            await self._openai(scope, receive, send)
        elif path in ("/mcp", "/mcp/"):
            await self._mcp(scope, receive, send)
        else:
            await self._others(scope, receive, send)

    async def _serve_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await asyncio.to_thread(import_module, "studio.service.mcp.server")  # which is slow at first
        except StudioError as error:
            await mcp_refusal(501, str(error))(scope, receive, send)
            return
        from studio.service.mcp.server import over_http

        await over_http(self._studio, caller_of(HTTPConnection(scope)), MAX_BODY_BYTES)(scope, receive, send)


def _openai_refusal(status: int, message: str) -> Response:
    return Refusal(status, message).response()


def mcp_refusal(status: int, message: str) -> Response:
    error = {"code": -32600 if status < 500 else -32603, "message": message}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status)
