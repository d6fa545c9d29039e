"""The guard's refusals, each in the form that its client reads."""

from __future__ import annotations

from functools import cache
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from studio.service.rights import NO_RIGHT

NO_TOKEN = (
    "Graph Studio needs its token. Open the address that it printed when it started, with "
    "?token=TOKEN at its end, or send the header Authorization: Bearer TOKEN."
)
DEAD_TOKEN = "This token has been revoked, or was not copied whole. Ask whoever gave it to you for a new one."

_OPENAI_CODES = {401: "invalid_api_key", 403: "forbidden", 503: "unavailable"}


class _Asking(NamedTuple):
    """The words of the page that asks for a token."""

    title: str
    message: str
    hint: str = ""


_FOR_ANYONE = _Asking(
    "Graph Studio needs its token",
    "This browser has none, or the token has changed. Ask whoever runs this server for one.",
    "If you run it, the token is in the address that it printed when it started, or in STUDIO_TOKEN.",
)
_FOR_A_HOLDER = _Asking(
    "Your token does not work",
    "It has been revoked, or was not copied whole. Ask whoever gave it to you for a new one.",
)
# Those who chat were given a link, and may never have heard of a token or of Graph Studio.
_FOR_A_GUEST = _Asking(
    "This chat needs your link", "Open the link that you were given. If you have a token, paste it here."
)
_FOR_A_FORMER_GUEST = _Asking(
    "Your link to this chat does not work",
    "It has been withdrawn, or was not copied whole. Ask whoever gave it to you for a new one.",
)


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
        return HTMLResponse(_token_page(path, has_named_token=message != NO_TOKEN), status, headers)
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


def _token_page(path: str, *, has_named_token: bool) -> str:
    """It quotes nothing of the request, and is whole in itself: without a token, nothing more would load."""
    if f"{path}/".startswith("/chat/"):
        words = _FOR_A_FORMER_GUEST if has_named_token else _FOR_A_GUEST
    else:
        words = _FOR_A_HOLDER if has_named_token else _FOR_ANYONE
    return Template(_text("no_token.html")).substitute(
        words._asdict(), theme=_text("theme.css"), unless_named="hidden" * has_named_token
    )


@cache
def _text(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
