"""Access control for the server.

The editor runs code, so every request needs a token: pages, files, sockets and the API alike. A browser
exchanges the token in its address for a cookie. The Host check stops DNS rebinding, and the Origin check
stops other sites, among them other ports of this machine, from using that cookie. Only the health route
and webhooks need none. After a restart, a tab that had the server's own token gets the new cookie with its
ticket. A named token gets only as far as `doors` lets it.
"""

from __future__ import annotations

import hmac
import ipaddress
import socket
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.errors import StoreError
from studio.service.rights import ADMIN, NO_RIGHT, NOBODY, Caller
from studio.store.database import Database
from studio.store.tokens import is_meant_as_secret, is_secret
from studio.web import doors
from studio.web.api.health import is_probe
from studio.web.callers import SCOPE_KEY
from studio.web.links import gate
from studio.web.listening import EVERY_INTERFACE, LOOPBACK
from studio.web.named_tokens import NamedTokens
from studio.web.public_url import PublicUrl
from studio.web.refusals import DEAD_TOKEN, NO_TOKEN, refusal
from studio.web.tickets import Tickets

_COOKIE_SECONDS = 30 * 24 * 3600
_TICKET_PATH = "/_studio/ticket"

_FOREIGN_HOST = (
    "Graph Studio does not answer under this host name. See --host, or --public-url of `studio serve`."
)


class Guard:
    """ASGI middleware that admits only the holders of tokens, and forbids pages to contact other hosts."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str,
        database: Database,
        host: str,
        port: int,
        public: PublicUrl | None = None,
        tickets: Tickets | None = None,
    ) -> None:
        self.app = app
        self._token, self._public, self._tickets = token, public, tickets
        self._database, self._named = database, NamedTokens(database)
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
        scope[SCOPE_KEY], is_link = NOBODY, gate.is_link(scope)
        answer = None if is_probe(scope) else await self._intercept(request)
        if answer is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
            return
        host = request.headers.get("host", "")
        hosts = [host] if self._is_our_host(host) else []
        policy = _policy([*hosts, self._public.host] if self._public else hosts)
        policy |= gate.HEADERS if is_link else {}

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                stricter = headers.get("content-security-policy")
                headers.update(policy)
                if stricter:  # A browser holds a response to each of its policies.
                    headers.append("Content-Security-Policy", stricter)
            await send(message)

        if answer is None and scope[SCOPE_KEY].name is not None:
            await self._named.serve(self._secret(request)[0], self.app, scope, receive, send_with_policy)
        else:
            await (answer or self.app)(scope, receive, send_with_policy)

    async def _intercept(self, request: HTTPConnection) -> Response | None:
        """A response that refuses the request or sets the token's cookie, or `None` to let it through."""
        if not self._is_our_host(request.headers.get("host", "")):
            return refusal(request, 403, _FOREIGN_HOST)
        if doors.needs_no_token(request.scope):  # from any site, since no cookie counts there
            return None
        if self._is_from_another_site(request):
            return refusal(request, 403, "Graph Studio does not answer requests from other sites.")
        if gate.is_link(request.scope):
            return await gate.admit(self._database, request)
        is_for_ticket = request.scope["path"] == _TICKET_PATH
        secret, is_in_address = self._secret(request)
        if is_for_ticket and request.scope.get("method") == "POST" and self._has_ticket(request, secret):
            return self._with_cookie(Response(status_code=204), self._token)
        try:
            caller = ADMIN if self._is_token(secret) else await self._named.caller(secret)
        except StoreError:  # whose message is not for strangers
            return refusal(request, 503, "The token cannot be checked, because the database fails.")
        if caller is None:
            return refusal(request, 401, DEAD_TOKEN if is_meant_as_secret(secret) else NO_TOKEN)
        if is_in_address:
            return self._exchange_token(request, secret)
        if is_for_ticket:
            return self._ticket(caller)
        request.scope[SCOPE_KEY] = caller
        return None if doors.admits(caller, request.scope) else refusal(request, 403, NO_RIGHT)

    def _secret(self, request: HTTPConnection) -> tuple[str, bool]:
        """The token that a request comes with, and whether that is in its address.

        A revoked or miscopied named token is not passed over, or its holder would act as the cookie's.
        """
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        in_header = bearer.strip() if scheme.lower() == "bearer" else ""
        in_address = request.query_params.get("token", "") if request.scope.get("method") == "GET" else ""
        for secret, is_in_address in ((in_header, False), (in_address, True)):
            if self._is_token(secret) or is_meant_as_secret(secret):
                return secret, is_in_address
        return request.cookies.get(self._cookie, ""), False

    def _has_ticket(self, request: HTTPConnection, secret: str) -> bool:
        """A tab may keep a ticket from before its browser was given a named token. That counts no more."""
        ticket = request.headers.get("studio-ticket", "")
        return self._tickets is not None and not is_secret(secret) and self._tickets.admits(ticket)

    def _ticket(self, caller: Caller) -> Response:
        if self._tickets is None or caller is not ADMIN:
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

    def _exchange_token(self, request: HTTPConnection, secret: str) -> Response:
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        target = "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
        response: Response = RedirectResponse(target, status_code=303)
        if request.headers.get("sec-fetch-site") == "cross-site":
            # A redirect would still count as the other site's navigation, and go without the cookie.
            response = PlainTextResponse("Opening Graph Studio…", headers={"Refresh": f"0; url={target}"})
        return self._with_cookie(response, secret)

    def _with_cookie(self, response: Response, secret: str) -> Response:
        secure = self._public is not None and self._public.is_secure
        response.set_cookie(
            self._cookie, secret, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
        )
        response.headers["Cache-Control"] = "no-store"
        return response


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
