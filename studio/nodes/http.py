"""The `http` node: one recorded request, within a time limit and a size limit.

Its templates may read `env.NAME`. What is stored and shown has `[NAME]` in the value's place.
"""

from __future__ import annotations

import asyncio
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import aclosing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from studio.agents.messages import read_json
from studio.agents.registry import AgentRegistry
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.errors import ExpressionError, StudioError
from studio.graph.expressions.templates import render, render_json
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.graph.model import Graph
from studio.secrets import redact, redact_json, secret

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx2 import AsyncClient, Request, Response

SECONDS = 60  # for the whole exchange, unless the node has a `timeout`
MAX_BYTES = 10_000_000  # once decompressed
MAX_REDIRECTS = 10


class HttpError(StudioError):
    """A request failed, or its reply cannot go into the state."""


class HttpExecutor(Executor):
    is_async = True

    def __init__(self, node: HttpNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._folder = node, graph.folder

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node = self._node
        recorded = attempt.call("http", node.method)
        if not recorded.done:
            environment = _Environment(self._folder)
            values = ChainMap({"env": environment}, state)
            url = render(node.url or "", values).strip()
            shown = environment.masked(url)
            try:
                body = await _exchange(node, url, values)
            except HttpError as error:
                raise HttpError(f"{node.method} {shown}: {redact(str(error))}") from None
            recorded.finish(redact_json(body), request={"method": node.method, "url": shown})
        return {node.into: recorded.result} if node.into else None


class _Environment(Mapping[str, str]):
    """The environment's variables, which a template can read by name but not list."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if (value := secret(str(name), self._folder)) is None:
            raise ExpressionError(f"{name} is not set. Set it in the environment or in the project's .env.")
        self._read[value] = name
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def masked(self, text: str) -> str:
        """Hide the values that were read, even those too short for `redact`."""
        for value in sorted(self._read, key=len, reverse=True):
            text = text.replace(value, f"[{self._read[value]}]")
        return redact(text)


async def _exchange(node: HttpNode, url: str, values: Mapping[str, Json]) -> Json:
    import httpx2

    headers = {name: render(value, values).strip() for name, value in node.headers.items()}
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise HttpError(f'The header "{name}" holds a line break or other text that no header can.')
    if not url.lower().startswith(("http://", "https://")):
        raise HttpError("The url must start with http:// or https://.")
    body = render_json(node.json_, values)
    try:
        async with (
            asyncio.timeout(None if node.timeout else SECONDS),
            httpx2.AsyncClient(verify=_certificates(), timeout=None) as client,
        ):
            request = client.build_request(node.method, url, headers=headers, json=body)
            response = await _follow(client, request, list(headers))
            async with aclosing(response):
                return await _read(response, wanted=node.into is not None)
    except TimeoutError:
        raise HttpError(
            f"There was no whole reply within {SECONDS} seconds. Raise the node's `timeout`."
        ) from None
    except httpx2.ConnectError as error:
        raise HttpError(f"There is no connection ({error}). Check the address.") from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise HttpError(f"The url is not valid ({error}).") from None
    except httpx2.HTTPError as error:
        raise HttpError(f"The request broke off ({str(error) or type(error).__name__}).") from None


@cache
def _certificates() -> SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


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


async def _read(response: Response, wanted: bool) -> Json:
    if response.is_success and not wanted:
        return None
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
