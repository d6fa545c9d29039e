"""An `http` node's request and reply, within a time limit and a size limit. It runs on the network loop."""

from __future__ import annotations

import asyncio
from contextlib import aclosing

import httpx2
from httpx2 import AsyncClient, Request, Response

from studio.agents.connections import borrowed
from studio.agents.failures import lack_of_files
from studio.agents.messages import read_json
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.secrets import redact

SECONDS = 60  # for the whole exchange, unless the node has a `timeout`
MAX_BYTES = 10_000_000  # once decompressed
MAX_REDIRECTS = 10
SKIP_SECONDS = 0.02  # for reading past a body that is not wanted, which keeps its connection usable


class HttpError(StudioError):
    """A request failed, or its reply cannot go into the state."""


async def exchange(node: HttpNode, url: str, headers: dict[str, str], body: Json) -> Json:
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise HttpError(f'The header "{name}" holds a line break or other text that no header can.')
    if not url.lower().startswith(("http://", "https://")):
        raise HttpError("The url must start with http:// or https://.")
    try:
        async with (
            asyncio.timeout(None if node.timeout else SECONDS),
            borrowed(url, repeatable=node.method in ("GET", "HEAD")) as client,
        ):
            request = client.build_request(node.method, url, headers=headers, json=body)
            response = await _follow(client, request, list(headers))
            async with aclosing(response):
                if node.into is not None or not response.is_success:
                    return await _read(response)
                await _skip(response, client)
                return None
    except TimeoutError:
        raise HttpError(
            f"There was no whole reply within {SECONDS} seconds. Raise the node's `timeout`."
        ) from None
    except httpx2.ConnectError as error:
        raise HttpError(
            lack_of_files(error) or f"There is no connection ({error}). Check the address."
        ) from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise HttpError(f"The url is not valid ({error}).") from None
    except httpx2.HTTPError as error:
        raise HttpError(f"The request broke off ({str(error) or type(error).__name__}).") from None


async def _follow(client: AsyncClient, request: Request, own_headers: list[str]) -> Response:
    """Follow redirects here, since httpx would read their bodies and pass our headers to any host."""
    for _ in range(MAX_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        if (following := response.next_request) is None:
            return response
        await response.aclose()
        downgraded = request.url.scheme == "https" and following.url.scheme != "https"
        if downgraded or following.url.netloc != request.url.netloc:
            for name in own_headers:
                if name.lower() not in ("accept", "content-type", "host", "user-agent"):
                    following.headers.pop(name, None)
        request = following
    raise HttpError(f"The server redirected more than {MAX_REDIRECTS} times.")


async def _read(response: Response) -> Json:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_BYTES:
            raise HttpError(f"The reply is larger than {MAX_BYTES // 10**6} MB. Fetch it in a function node.")
    encoding = response.encoding or "utf-8"
    text = content.decode(encoding, errors="replace").removeprefix("\ufeff")
    if not response.is_success:
        said = " ".join(redact(text).split())[:300]
        raise HttpError(
            f"The server answered {response.status_code} {response.reason_phrase}. {said}".strip()
        )
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith("json") and not media_type.endswith("ndjson"):
        try:
            return read_json(text) if text.strip() else None
        except ValueError as error:
            raise HttpError(f"The reply claims to be JSON, but is not ({error}).") from None
    if "\0" in text:
        raise HttpError(f"The reply ({media_type or 'no type'}) is not text. Fetch it in a function node.")
    return text


async def _skip(response: Response, client: AsyncClient) -> None:
    try:
        async with asyncio.timeout(SKIP_SECONDS):
            async for _ in response.aiter_raw():
                pass
    except (TimeoutError, httpx2.HTTPError):
        await client.aclose()
