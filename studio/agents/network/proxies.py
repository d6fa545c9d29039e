"""The proxies that the environment names. Whatever goes wrong with one is put down to its variable."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from ssl import SSLContext, SSLError

import httpx2
from httpx2._utils import get_environment_proxies  # a client that reads them itself fails on any bad one

from studio.agents.failures import causes, lack_of_files
from studio.errors import AgentError
from studio.secrets import redact


class ProxyFailed(httpx2.ConnectError):
    """A request did not get past its proxy."""


def proxy_trouble(error: BaseException) -> str | None:
    """What to tell the user, if the error arose at a proxy."""
    return next((str(cause) for cause in causes(error) if isinstance(cause, ProxyFailed)), None)


def proxy_mounts(verify: SSLContext, limits: httpx2.Limits) -> dict[str, httpx2.AsyncBaseTransport | None]:
    """A client's `mounts`. A proxy that cannot be used fails only the requests that are meant for it."""
    return {
        pattern: None if address is None else _Proxy(_variable(pattern), address, verify, limits)
        for pattern, address in get_environment_proxies().items()
    }


@contextmanager
def naming_bad_proxies() -> Iterator[None]:
    """For making an SDK. Some make a client of their own besides, which fails on any bad proxy setting."""
    try:
        yield
    except Exception as error:
        if any(type(cause) in (ValueError, httpx2.InvalidURL, ImportError) for cause in causes(error)):
            for pattern, address in get_environment_proxies().items():
                if address and (fault := _fault(address)):
                    raise AgentError(f"The proxy in {_variable(pattern)} {fault}.") from None
        raise


def _fault(address: str) -> str | None:
    """Why the setting cannot be used. The library's own error may quote its password."""
    with suppress(ValueError, httpx2.InvalidURL):
        url = httpx2.Proxy(address).url
        if url.scheme.startswith("socks") and find_spec("socksio") is None:
            return "needs a package that is missing. Run `pip install socksio`"
        if url.host and 0 <= (url.port or 0) < 2**16:
            return None
    return "cannot be used. Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"


def _variable(pattern: str) -> str:
    name = f"{pattern.removesuffix('://')}_proxy"
    return next((each for each in (name, name.upper()) if os.environ.get(each)), "the system's settings")


class _Proxy(httpx2.AsyncBaseTransport):
    def __init__(self, variable: str, address: str, verify: SSLContext, limits: httpx2.Limits) -> None:
        self._variable, self._address, self._verify, self._limits = variable, address, verify, limits

    @cached_property
    def _transport(self) -> httpx2.AsyncHTTPTransport:
        if fault := _fault(self._address):
            raise self._failed(fault)
        return httpx2.AsyncHTTPTransport(verify=self._verify, limits=self._limits, proxy=self._address)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        transport = self._transport
        try:
            response = await transport.handle_async_request(request)
        except httpx2.ProxyError as error:
            reason = str(error).rstrip(".")
            raise self._failed(f"did not connect to {request.url.host} ({reason}). Check it") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if lack_of_files(error) or any(isinstance(cause, SSLError) for cause in causes(error)):
                raise
            reason = str(error) or "it timed out"
            raise self._failed(f"cannot be reached ({reason}). Check that it is up") from None
        if response.status_code == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
            await response.aclose()
            raise self._failed("wants a user and a password (407). Give them as USER:PASSWORD@HOST")
        return response

    async def aclose(self) -> None:
        if "_transport" in vars(self):
            await self._transport.aclose()

    def _failed(self, words: str) -> ProxyFailed:
        return ProxyFailed(redact(f"The proxy in {self._variable} {words}, or list the host in NO_PROXY."))
