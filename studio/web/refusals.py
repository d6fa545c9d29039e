"""The guard's refusals, each in the form that its client reads."""

from __future__ import annotations

from functools import cache
from html import escape
from pathlib import Path
from string import Template

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from studio.service.rights import NO_RIGHT

_OPENAI_CODES = {401: "invalid_api_key", 403: "forbidden", 503: "unavailable"}


def refusal(request: HTTPConnection, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    path = request.scope["path"]
    if path.startswith("/api/"):
        return JSONResponse({"detail": message}, status, headers)
    if path.startswith("/v1/"):
        kind = "server_error" if status == 503 else "invalid_request_error"
        error = {"message": message, "type": kind, "param": None, "code": _OPENAI_CODES[status]}
        return JSONResponse({"error": error}, status, headers)
    if status == 401 and "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_token_page(), status, headers)
    if status == 403 and message == NO_RIGHT and "text/html" in request.headers.get("accept", ""):
        return not_allowed(message)
    return PlainTextResponse(message, status, headers)


def not_allowed(message: str) -> Response:
    advice = "If you need it, ask whoever runs this server."
    return plain_page(403, "This page is not open to you", f"{message} {advice}", with_way_home=True)


def plain_page(status: int, title: str, message: str, *, with_way_home: bool = False) -> Response:
    """A page that loads nothing, so it needs no right."""
    page = Template(_text("plain_page.html")).substitute(
        title=escape(title),
        message=escape(message),
        theme=_text("theme.css"),
        way_on='<p><a href="/">Go to the start page</a></p>' * with_way_home,
    )
    return HTMLResponse(page, status)


def _token_page() -> str:
    """The same for every request, and whole in itself: without the token, a browser can load nothing more."""
    return _text("no_token.html").replace("/* theme.css */", _text("theme.css"))


@cache
def _text(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
