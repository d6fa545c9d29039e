"""Every refusal as JSON with a `detail` that says what to do, under the status that fits it."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from studio.errors import (
    Conflict,
    Forbidden,
    GraphError,
    InputError,
    NotFound,
    OverLimit,
    StoreError,
    StudioError,
)
from studio.secrets import redact_json
from studio.web.api.shapes import Error
from studio.web.api.wire import JsonResponse

_STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, OverLimit: 429, StoreError: 503}
_MOST_FINDINGS = 10

RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": meaning}
    for status, meaning in {
        400: "The body is not JSON that can be stored.",
        401: "The token is missing or wrong.",
        403: "The token lacks the right, or the Host or the Origin is foreign.",
        404: "There is no such graph, thread, pause or step.",
        409: "Something else happened first: the thread is running, or the pause was answered or revised.",
        413: "The body is too large.",
        422: "A value does not fit, or the graph has errors.",
        429: "The caller is over its rate, or the queue is full. Retry-After says when to try again.",
        503: "The database fails, or the server is shutting down.",
    }.items()
}


def refusal(status: int, detail: str, **more: object) -> Response:
    return JsonResponse(redact_json({"detail": detail, **more}), status)


def install(api: FastAPI) -> None:
    @api.exception_handler(StudioError)
    async def studio_error(_: Request, error: StudioError) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
        kind = next(each for each in type(error).__mro__ if each.__module__ == StudioError.__module__)
        more = {"problems": list(map(asdict, error.problems))} if isinstance(error, GraphError) else {}
        response = refusal(status, str(error), type=kind.__name__, **more)
        if isinstance(error, OverLimit):
            response.headers["Retry-After"] = str(error.retry_after)
        return response

    @api.exception_handler(RequestValidationError)
    async def unfit(_: Request, error: RequestValidationError) -> Response:
        findings = (
            f"{each['loc'][:2][-1]!s:.80}: {each['msg']}." for each in error.errors()[:_MOST_FINDINGS]
        )
        return refusal(422, " ".join(findings), type=InputError.__name__)

    @api.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> Response:
        status, detail = error.status_code, error.detail
        if status in (404, 405):  # from the router, which says no more than the status does
            detail = (
                f"There is no route {request.method} {request.url.path:.200}. /api/openapi.json lists them."
            )
        response = Response(status_code=204) if status == 204 else refusal(status, detail)
        response.headers.update(error.headers or {})
        return response

    @api.exception_handler(Exception)
    async def fault(_: Request, error: Exception) -> Response:
        return refusal(500, "Graph Studio met an error of its own. The server's output has the details.")
