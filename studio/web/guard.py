"""Access control for the server.

The editor runs code, so every request needs the token: pages, files, sockets and the API alike. A browser
exchanges the token in its address for a cookie. The Host check stops DNS rebinding, and the Origin check
stops other sites, among them other ports of this machine, from using that cookie.
"""

from __future__ import annotations

import hmac
import ipaddress
import socket
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

EVERY_INTERFACE = frozenset({"0.0.0.0", "::"})
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_COOKIE_SECONDS = 30 * 24 * 3600

_NO_TOKEN = (
    "Graph Studio needs its token. Open the address that it printed when it started, which ends in "
    "?token=..., or send the header Authorization: Bearer TOKEN."
)


class Guard:
    """ASGI middleware that admits only the token's holder, and forbids pages to contact other hosts."""

    def __init__(self, app: ASGIApp, *, token: str, host: str, port: int) -> None:
        self.app = app
        self._token = token
        self._on_every_interface = host in EVERY_INTERFACE
        self._hosts = _LOOPBACK | {host.lower()}
        if self._on_every_interface:
            self._hosts |= {socket.gethostname().lower()}
        # Cookies are shared by all ports of a host, and two projects may be open at once.
        self._cookie = f"studio_token_{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        answer = self._intercept(request)
        if answer is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
            return
        host = request.headers.get("host", "")
        policy = _policy(host if self._is_our_host(host) else None)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(policy)
            await send(message)

        await (answer or self.app)(scope, receive, send_with_policy)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """A response that refuses the request or sets the token's cookie, or `None` to let it through."""
        if not self._is_our_host(request.headers.get("host", "")):
            return _refusal(request, 403, "Graph Studio does not answer under this host name. See --host.")
        if _is_from_another_site(request):
            return _refusal(request, 403, "Graph Studio does not answer requests from other sites.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(bearer.strip()):
            return None
        if request.scope.get("method") == "GET" and self._is_token(request.query_params.get("token", "")):
            return self._exchange_token(request)
        if self._is_token(request.cookies.get(self._cookie, "")):
            return None
        return _refusal(request, 401, _NO_TOKEN)

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _is_our_host(self, header: str) -> bool:
        try:
            parts = urlsplit(f"//{header}")
            name, _ = parts.hostname or "", parts.port
            if parts.netloc != header or parts.username is not None:
                return False
            # Rebinding needs a name, so on every interface any bare address will do.
            return name in self._hosts or (self._on_every_interface and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False

    def _exchange_token(self, request: HTTPConnection) -> Response:
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        target = "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
        response: Response = RedirectResponse(target, status_code=303)
        if request.headers.get("sec-fetch-site") == "cross-site":
            # A redirect would still count as the other site's navigation, and go without the cookie.
            response = PlainTextResponse("Opening Graph Studio…", headers={"Refresh": f"0; url={target}"})
        response.set_cookie(self._cookie, self._token, _COOKIE_SECONDS, httponly=True, samesite="strict")
        response.headers["Cache-Control"] = "no-store"
        return response


def _is_from_another_site(request: HTTPConnection) -> bool:
    headers = request.headers
    if (origin := headers.get("origin")) is not None:
        return origin.lower() not in {f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")}
    # Scripts and images are fetched without an Origin. Following a link here is harmless.
    is_foreign = headers.get("sec-fetch-site") in {"cross-site", "same-site"}
    return is_foreign and headers.get("sec-fetch-dest") != "document"


def _refusal(request: HTTPConnection, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": message}, status, headers)
    return PlainTextResponse(message, status, headers)


def _policy(host: str | None) -> dict[str, str]:
    sockets = f" ws://{host} wss://{host}" if host else ""  # Not every browser counts these as 'self'.
    rules = (
        "default-src 'self'",
        "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # NiceGUI compiles its templates in the page.
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data: blob:",
        "font-src 'self' data:",
        f"connect-src 'self'{sockets}",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(rules),
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-DNS-Prefetch-Control": "off",
    }
