"""The guard's refusals, each in the form that its client reads."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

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
    return PlainTextResponse(message, status, headers)


@cache
def _token_page() -> str:
    """The same for every request, and whole in itself: without the token, a browser can load nothing more."""
    here = Path(__file__).parent
    theme = (here / "theme.css").read_text(encoding="utf-8")
    return (here / "no_token.html").read_text(encoding="utf-8").replace("/* theme.css */", theme)
