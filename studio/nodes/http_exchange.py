"""An `http` node's request and its redirects, within a time limit. It runs on the network loop."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import aclosing
from dataclasses import dataclass
from email.message import Message

import httpx2
from httpx2 import AsyncClient, Cookies, Headers, Request, Response

from studio.agents.failures import lack_of_files
from studio.agents.network.connections import borrowed
from studio.agents.network.environment import header_fault
from studio.agents.network.proxies import proxy_trouble
from studio.graph.channels import ChannelType
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.nodes.http_downloads import Download
from studio.nodes.http_replies import HttpError, read

SECONDS = 60  # for the whole exchange, unless the node has a `timeout`
MAX_REDIRECTS = 10
SKIP_SECONDS = 0.02  # for reading past a body that is not wanted, which keeps its connection usable


@dataclass(frozen=True)
class Content:
    """A request's body: a text with the type that it has unless a header names one, or JSON."""

    text: str | None = None
    type: str = ""
    json: Json = None


async def exchange(
    node: HttpNode, url: str, headers: dict[str, str], content: Content, wanted: ChannelType
) -> Json | Download:
    if fault := header_fault(headers):
        raise HttpError(fault)
    if not url.lower().startswith(("http://", "https://")):
        raise HttpError("The url must start with http:// or https://.")
    own, body = Headers(headers), None
    if content.text is not None:
        body = _encoded(content.text, own.setdefault("content-type", content.type))
    try:
        async with (
            asyncio.timeout(None if node.timeout else SECONDS),
            borrowed(url, repeatable=node.method in ("GET", "HEAD")) as client,
        ):
            request = client.build_request(node.method, url, headers=own, content=body, json=content.json)
            response = await _follow(client, request, own)
            async with aclosing(response):
                if node.into is not None or not response.is_success:
                    return await read(response, wanted)
                await _skip(response, client)
                return None
    except TimeoutError:
        raise HttpError(
            f"There was no whole reply within {SECONDS} seconds. Raise the node's `timeout`."
        ) from None
    except httpx2.ConnectError as error:
        cause = lack_of_files(error) or proxy_trouble(error)
        raise HttpError(cause or f"There is no connection ({error}). Check the address.") from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise HttpError(f"The url is not valid ({error}).") from None
    except httpx2.HTTPError as error:
        raise HttpError(f"The request broke off ({str(error) or type(error).__name__}).") from None


def _encoded(text: str, content_type: str) -> bytes:
    declared = Message()
    declared["content-type"] = content_type
    charset = declared.get_content_charset("utf-8")
    try:
        return text.encode(charset)
    except (LookupError, UnicodeError):
        raise HttpError(
            f'The body cannot be written in "{charset}", which its Content-Type names. Name utf-8 there.'
        ) from None


async def _follow(client: AsyncClient, request: Request, own: Headers) -> Response:
    """Follow redirects here, since httpx would read their bodies and pass our headers to any host."""
    jars: defaultdict[bytes, Cookies] = defaultdict(Cookies)  # one jar would ignore ports
    own_cookies = own.get("cookie", "")
    for _ in range(MAX_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        if (following := response.next_request) is None:
            return response
        await response.aclose()
        jars[request.url.netloc].extract_cookies(response)
        downgraded = request.url.scheme == "https" and following.url.scheme != "https"
        if downgraded:
            jars.clear()
        if downgraded or following.url.netloc != request.url.netloc:
            own_cookies = ""
            for name in own.keys() - {"accept", "content-type", "host", "user-agent"}:
                following.headers.pop(name, None)
        _set_cookies(following, own_cookies, jars[following.url.netloc])
        request = following
    raise HttpError(f"The server redirected more than {MAX_REDIRECTS} times.")


def _set_cookies(request: Request, own: str, jar: Cookies) -> None:
    """Give the request the jar's cookies, and those of the node's own that the server has not replaced."""
    request.headers.pop("cookie", None)
    jar.set_cookie_header(request)
    given = request.headers.pop("cookie", "").split("; ")
    names = {cookie.partition("=")[0] for cookie in given}
    kept = [cookie for cookie in map(str.strip, own.split(";")) if cookie.partition("=")[0] not in names]
    if cookies := "; ".join(filter(None, kept + given)):
        request.headers["cookie"] = cookies


async def _skip(response: Response, client: AsyncClient) -> None:
    try:
        async with asyncio.timeout(SKIP_SECONDS):
            async for _ in response.aiter_raw():
                pass
    except (TimeoutError, httpx2.HTTPError):
        await client.aclose()
