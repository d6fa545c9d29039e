"""Access control for the server.

The editor runs code, so every request needs the token: pages, files, sockets and the API alike. A browser
exchanges the token in its address for a cookie. The Host check stops DNS rebinding, and the Origin check
stops other sites, among them other ports of this machine, from using that cookie. Only the health route
is open to all. After a restart, a tab that had the token gets the new cookie with its ticket.
"""

from __future__ import annotations

import hmac
import ipaddress
import socket
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.service.rights import ADMIN
from studio.web.api.health import is_probe
from studio.web.callers import SCOPE_KEY
from studio.web.listening import EVERY_INTERFACE, LOOPBACK
from studio.web.public_url import PublicUrl
from studio.web.tickets import Tickets

_COOKIE_SECONDS = 30 * 24 * 3600
_TICKET_PATH = "/_studio/ticket"

_NO_TOKEN = (
    "Graph Studio needs its token. Open the address that it printed when it started, with "
    "?token=TOKEN at its end, or send the header Authorization: Bearer TOKEN."
)
_FOREIGN_HOST = (
    "Graph Studio does not answer under this host name. See --host, or --public-url of `studio serve`."
)


class Guard:
    """ASGI middleware that admits only the token's holder, and forbids pages to contact other hosts."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str,
        host: str,
        port: int,
        public: PublicUrl | None = None,
        tickets: Tickets | None = None,
    ) -> None:
        self.app = app
        self._token, self._public, self._tickets = token, public, tickets
        self._on_every_interface = host in EVERY_INTERFACE
        self._hosts = LOOPBACK | {host.lower()} | ({public.name} if public else set())
        if self._on_every_interface:
            self._hosts |= {socket.gethostname().lower()}
        # Cookies are shared by all ports of a host, and two projects may be open at once.
        self._cookie = f"studio_token_{public.port if public else port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        scope[SCOPE_KEY] = ADMIN
        answer = None if is_probe(scope) else self._intercept(request)
        if answer is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
            return
        host = request.headers.get("host", "")
        hosts = [host] if self._is_our_host(host) else []
        policy = _policy([*hosts, self._public.host] if self._public else hosts)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                stricter = headers.get("content-security-policy")
                headers.update(policy)
                if stricter:  # A browser holds a response to each of its policies.
                    headers.append("Content-Security-Policy", stricter)
            await send(message)

        await (answer or self.app)(scope, receive, send_with_policy)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """A response that refuses the request or sets the token's cookie, or `None` to let it through."""
        if not self._is_our_host(request.headers.get("host", "")):
            return _refusal(request, 403, _FOREIGN_HOST)
        if self._is_from_another_site(request):
            return _refusal(request, 403, "Graph Studio does not answer requests from other sites.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(bearer.strip()):
            return None
        if request.scope.get("method") == "GET" and self._is_token(request.query_params.get("token", "")):
            return self._exchange_token(request)
        is_for_ticket = request.scope["path"] == _TICKET_PATH
        if is_for_ticket and request.scope.get("method") == "POST" and self._has_ticket(request):
            return self._with_cookie(Response(status_code=204))
        if self._is_token(request.cookies.get(self._cookie, "")):
            return self._ticket() if is_for_ticket else None
        return _refusal(request, 401, _NO_TOKEN)

    def _has_ticket(self, request: HTTPConnection) -> bool:
        return self._tickets is not None and self._tickets.admits(request.headers.get("studio-ticket", ""))

    def _ticket(self) -> Response:
        if self._tickets is None:
            return Response(status_code=204)
        return PlainTextResponse(self._tickets.current, headers={"Cache-Control": "no-store"})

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

    def _is_from_another_site(self, request: HTTPConnection) -> bool:
        headers = request.headers
        if (origin := headers.get("origin")) is not None:
            return origin.lower() not in self._origins(headers["host"].lower())
        # Scripts and images are fetched without an Origin. Following a link here is harmless.
        is_foreign = headers.get("sec-fetch-site") in {"cross-site", "same-site"}
        return is_foreign and headers.get("sec-fetch-dest") != "document"

    def _origins(self, host: str) -> set[str]:
        """Those of our own pages. A proxy may pass on the browser's Host, or put ours in its place."""
        direct = {f"http://{host}", f"https://{host}"}
        if self._public is None:
            return direct
        return {self._public.origin} | (set() if host in (self._public.host, self._public.name) else direct)

    def _exchange_token(self, request: HTTPConnection) -> Response:
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        target = "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
        response: Response = RedirectResponse(target, status_code=303)
        if request.headers.get("sec-fetch-site") == "cross-site":
            # A redirect would still count as the other site's navigation, and go without the cookie.
            response = PlainTextResponse("Opening Graph Studio…", headers={"Refresh": f"0; url={target}"})
        return self._with_cookie(response)

    def _with_cookie(self, response: Response) -> Response:
        secure = self._public is not None and self._public.is_secure
        response.set_cookie(
            self._cookie, self._token, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
        )
        response.headers["Cache-Control"] = "no-store"
        return response


def _refusal(request: HTTPConnection, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": message}, status, headers)
    if status == 401 and "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_token_page(), status, headers)
    return PlainTextResponse(message, status, headers)


@cache
def _token_page() -> str:
    """The same for every request, and whole in itself: without the token, a browser can load nothing more."""
    here = Path(__file__).parent
    theme = (here / "theme.css").read_text(encoding="utf-8")
    return (here / "no_token.html").read_text(encoding="utf-8").replace("/* theme.css */", theme)


def _policy(hosts: list[str]) -> dict[str, str]:
    # Not every browser counts these as 'self'.
    sockets = "".join(f" ws://{host} wss://{host}" for host in dict.fromkeys(hosts))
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
