"""The process's connections, which model calls and `http` nodes borrow. All of it runs on the network loop.

Each borrower gets a client with a single connection. One client for all would look through all of its
connections at each request, which is quadratic.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from time import time
from typing import Any

import anyio
import httpx2

from studio.agents.network.places import connection_places
from studio.agents.network.proxies import proxy_mounts
from studio.engine.background import wait_for

IDLE_SECONDS = 230  # some gateways silently forget a connection after four minutes
FRESH_SECONDS = 1  # no usual server closes a connection that has been idle for less
BOUNCE_SECONDS = 2  # a request fails sooner than this if the server had already closed its connection

_PROXY_NAMES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_PROXY_VARIABLES = (*_PROXY_NAMES, *map(str.upper, _PROXY_NAMES))  # which a client reads only as it is made

_Origin = tuple[str, str, int | None, tuple[str | None, ...]]  # with the values of those variables


@cache
def certificates() -> SSLContext:
    return httpx2.create_ssl_context()


def routes(limits: httpx2.Limits) -> dict[str, Any]:
    """The options that have a client connect directly, or through the environment's proxies."""
    direct = httpx2.AsyncHTTPTransport(verify=certificates(), limits=limits)
    return {"transport": direct, "mounts": proxy_mounts(certificates(), limits)}


class Client(httpx2.AsyncClient):
    """A client with one connection. It has no time limits: a request brings its own."""

    may_resend = False
    _stream: Any = None  # the connection that the last request used

    def __init__(self) -> None:
        limits = httpx2.Limits(max_connections=1, keepalive_expiry=None)
        super().__init__(timeout=None, **routes(limits))

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send the request, and once more if it crossed with the server's closing of an idle connection."""
        may_resend, self.may_resend = self.may_resend and self._seems_connected(), False
        sent = time()
        try:
            response = await super().send(request, **options)
        except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
            if not may_resend or time() - sent > BOUNCE_SECONDS:
                raise
            response = await super().send(request, **options)
        self._stream = response.extensions.get("network_stream")
        return response

    def _seems_connected(self) -> bool:
        # An idle connection has something to read only once it is closed, and httpx then opens another.
        return self._stream is not None and not self._stream.get_extra_info("is_readable")


@dataclass(frozen=True)
class _Idle:
    origin: _Origin
    since: float  # by the wall clock, which also runs while the machine sleeps


class _Pool:
    def __init__(self) -> None:
        self._lent = 0
        self._idle: dict[Client, _Idle] = {}  # the longest idle first
        self._by_origin: dict[_Origin, dict[Client, None]] = {}
        self._sweeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lend(self, origin: _Origin, repeatable: bool) -> AsyncIterator[Client]:
        client = self._reuse(origin, repeatable) or Client()
        self._lent += 1
        try:
            if self._idle and self._lent + len(self._idle) > connection_places().size:
                await self._close(next(iter(self._idle)))
            yield client
        except BaseException:
            await asyncio.shield(client.aclose())  # httpx may have been cut short, and left it in any state
            raise
        else:
            if not client.is_closed:
                self._keep(client, origin)
        finally:
            self._lent -= 1

    def _reuse(self, origin: _Origin, repeatable: bool) -> Client | None:
        client = next(reversed(self._by_origin.get(origin, {})), None)
        if client is None or not self._is_within(client, IDLE_SECONDS if repeatable else FRESH_SECONDS):
            return None
        self._remove(client)
        client.may_resend = repeatable
        return client

    def _keep(self, client: Client, origin: _Origin) -> None:
        client.cookies.clear()
        self._idle[client] = _Idle(origin, time())
        self._by_origin.setdefault(origin, {})[client] = None
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(
                self._sweep(), context=Context()
            )  # or it would keep a run alive

    async def _sweep(self) -> None:
        while self._idle:
            if self._is_within(oldest := next(iter(self._idle)), IDLE_SECONDS):
                await asyncio.sleep(IDLE_SECONDS / 10)
            else:
                await self._close(oldest)

    def _is_within(self, client: Client, seconds: float) -> bool:
        return abs(time() - self._idle[client].since) < seconds

    def _remove(self, client: Client) -> None:
        origin = self._idle.pop(client).origin
        del self._by_origin[origin][client]
        if not self._by_origin[origin]:
            del self._by_origin[origin]

    async def _close(self, client: Client) -> None:
        self._remove(client)
        await asyncio.shield(client.aclose())


@cache
def _pool(process: int) -> _Pool:
    return _Pool()


@asynccontextmanager
async def borrowed(url: str | httpx2.URL, repeatable: bool) -> AsyncIterator[Client]:
    """A client for the address, with no cookies. The caller must hold one of the `connection_places`.

    A request that is not `repeatable` is never sent twice, so it gets no connection that may be closing.
    """
    url = httpx2.URL(url)
    origin = url.scheme, url.host, url.port, tuple(map(os.environ.get, _PROXY_VARIABLES))
    async with _pool(os.getpid()).lend(origin, repeatable) as client:
        yield client


def rehearse() -> None:
    """Load what the first connection would, without making one."""
    Client()
    wait_for(anyio.sleep(0))
