"""What pydantic-ai does not pass on of a streamed response: when bytes came, and all that `usage` says."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic

import httpx2

from studio.graph.fields import Json

_USAGE = re.compile(rb'"usage":\s*\{')


class Tap:
    def __init__(self) -> None:
        self.last_bytes = monotonic()
        self.usage: dict[str, Json] = {}
        self.has_total = False  # Anthropic's first event only counts the input

    def on(self, response: httpx2.Response) -> httpx2.Response:
        """The same response, read through this tap."""
        self.last_bytes = monotonic()
        if response.is_closed or not response.is_success:
            return response
        headers = response.headers.copy()
        headers.pop("content-encoding", None)  # the tap gets it decoded
        return httpx2.Response(
            response.status_code,
            headers=headers,
            stream=_Tapped(response, self),
            request=response.request,
            extensions=response.extensions,
        )

    def read(self, line: bytes) -> None:
        if line.startswith(b"data:") and _USAGE.search(line):
            with suppress(ValueError, TypeError, LookupError, AttributeError):  # the SDK reports those
                event = json.loads(line.removeprefix(b"data:"))
                self.usage |= event.get("usage") or (event.get("response") or event["message"])["usage"]
                self.has_total |= "message" not in event


class _Tapped(httpx2.AsyncByteStream):
    """Its own iterator: to keep the connection, OpenAI's SDK reads on after `[DONE]` in a second loop."""

    def __init__(self, response: httpx2.Response, tap: Tap) -> None:
        self._response, self._tap = response, tap
        self._chunks, self._rest = response.aiter_bytes(), b""

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        chunk = await anext(self._chunks)
        self._tap.last_bytes = monotonic()
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            self._tap.read(line)
        return chunk

    async def aclose(self) -> None:
        await self._chunks.aclose()
        await self._response.aclose()
