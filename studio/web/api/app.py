"""The API as an application of its own, in front of the pages, and the OpenAPI document that describes it."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from studio.service.studio import Studio
from studio.web.api import costs, downloads, errors, events, graphs, health, pauses, threads, uploads
from studio.web.api.bounds import Bounded
from studio.web.api.wire import MAX_BODY_BYTES

_ABOUT = (
    "Run the graphs of a project folder, and follow, answer, edit and fork their threads. "
    "In a graph's path or a thread's id, write a slash as %2F."
)
_TOO_LARGE = (
    f"The body is over {MAX_BODY_BYTES // 2**20} MiB. Send large data as a file, with POST /api/files."
)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        # The guard checks the token, before any route.
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        # FastAPI would give a stream's errors the stream's media type.
        for operation in (each for path in document["paths"].values() for each in path.values()):
            for status in operation["responses"].keys() & map(str, errors.RESPONSES):
                content = operation["responses"][status]["content"]
                content["application/json"] = content.popitem()[1]
        return document


class ApiInFront:
    """ASGI middleware that serves /api and /health, and passes on the rest."""

    def __init__(self, app: ASGIApp, studio: Studio) -> None:
        self._pages = app
        self._api = _Api(
            title="Graph Studio",
            description=_ABOUT,
            version=version("graph-studio"),
            openapi_url="/api/openapi.json",
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
        )
        self._api.state.studio = studio
        errors.install(self._api)
        self._api.include_router(health.router)
        # A thread's own route takes any path, so it comes after all that lie under it.
        for routes in (graphs, pauses, costs, downloads, uploads, events, threads):
            self._api.include_router(routes.router, prefix="/api", responses=errors.RESPONSES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (f"{scope['path']}/".startswith("/api/") or health.is_probe(scope)):
            await self._pages(scope, receive, send)
            return
        # Routes see the path still escaped, which tells the thread "a%2Fhistory" from the history of "a".
        parts = (quote(unquote_to_bytes(part), safe="") for part in scope["raw_path"].split(b"/"))
        limit, too_large = MAX_BODY_BYTES, _TOO_LARGE
        if uploads.is_upload(scope):
            limit, too_large = uploads.MAX_BODY_BYTES, uploads.TOO_LARGE
        api = Bounded(self._api, limit, too_large, errors.refusal)
        await api({**scope, "path": "/".join(parts)}, receive, send)
