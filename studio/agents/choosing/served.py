"""Asking a server of the user's own which models it has."""

from __future__ import annotations

import asyncio
import json
from urllib.parse import urlsplit

import httpx2

from studio.agents.network.connections import borrowed
from studio.agents.network.places import connection_places
from studio.agents.network.proxies import proxy_trouble
from studio.agents.remote.endpoint import Endpoint
from studio.engine.background import on_network_loop
from studio.errors import AgentError
from studio.secrets import redact

SECONDS = 15
_MOST_BYTES = 10_000_000
_LONGEST_NAME = 300


async def served_models(endpoint: Endpoint) -> list[str]:
    place = redact(endpoint.place)
    try:
        async with connection_places().one(), asyncio.timeout(SECONDS):
            status, content = await on_network_loop(_fetch(endpoint))
    except TimeoutError:
        raise AgentError(f"{place} did not answer within {SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        advice = "Check the address, and that the server is running."
        raise AgentError(proxy_trouble(error) or f"There is no connection to {place}. {advice}") from None
    if status in (401, 403):
        trouble = "did not accept the key" if endpoint.key else "wants a key. Paste it, and list them again"
        raise AgentError(f"{place} {trouble}.")
    if status != 200 or (names := _names_in(content)) is None:
        raise AgentError(
            f"{place} gave no list of models{'' if status == 200 else f' (HTTP {status})'}. "
            "Check the address, which usually ends in /v1, or type the model's name."
        )
    if not names:
        raise AgentError(f"{place} has no models yet. Download or load one there, and list them again.")
    return names


async def _fetch(endpoint: Endpoint) -> tuple[int, bytes]:
    parts = urlsplit(endpoint.address or "")
    url = parts._replace(path=f"{parts.path or '/v1'}/models").geturl()
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    content = bytearray()
    async with borrowed(url, repeatable=True) as client, client.stream("GET", url, headers=headers) as reply:
        async for piece in reply.aiter_bytes():
            content += piece
            if len(content) > _MOST_BYTES:
                break
    return reply.status_code, bytes(content)


def _names_in(content: bytes) -> list[str] | None:
    try:
        listing = json.loads(content)
        models = listing if isinstance(listing, list) else listing["data"] or []  # Ollama's may be null
        names = [model["id"] for model in models]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    usable = (name for name in names if isinstance(name, str) and name.isprintable())
    return list(dict.fromkeys(redact(name) for name in usable if 0 < len(name) <= _LONGEST_NAME))
