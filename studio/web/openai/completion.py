"""A turn's reply as a chat completion, whole or as a stream of chunks."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from time import time
from urllib.parse import quote

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.responses import Response, StreamingResponse

from studio.errors import NotFound, StoreError
from studio.graph.fields import Json
from studio.service.replies.replies import Replies
from studio.service.replies.turn import Turn, Usage
from studio.service.rights import Caller
from studio.store.codec import dumps
from studio.web.api.wire import JsonResponse
from studio.web.openai.asking import Asked
from studio.web.openai.errors import Refusal

THREAD_HEADER = "Studio-Thread"
_KEEP_ALIVE_SECONDS = 10


class Completion:
    def __init__(self, replies: Replies, caller: Caller, asked: Asked, turn: Turn) -> None:
        self._replies, self._caller, self._asked, self._turn = replies, caller, asked, turn
        name = quote(turn.thread_id, safe="")
        self._headers = {THREAD_HEADER: name}
        self._head = {"id": f"chatcmpl-{name}-{turn.after}", "created": int(time()), "model": asked.model}

    async def response(self) -> Response:
        if self._asked.stream:
            headers = self._headers | {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
            return StreamingResponse(_kept_alive(self._events()), 200, headers, "text/event-stream")
        try:
            async with aclosing(self._changes()) as changes:
                async for turn in changes:
                    self._turn = turn
        except Refusal as refusal:
            return refusal.response(self._headers)
        message = {"role": "assistant", "content": self._turn.text or self._turn.notice, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        body = {**self._head, "object": "chat.completion", "choices": [choice], **self._standing()}
        return JsonResponse(body | {"usage": _usage(self._turn.usage)}, headers=self._headers)

    async def _changes(self) -> AsyncGenerator[Turn, None]:
        """The turn until it has completed or paused. Raises `Refusal` for any other end."""
        thread = f'Its thread is "{self._turn.thread_id}".'
        try:
            async with aclosing(self._replies.until_rest(self._turn)) as changes:
                async for turn in changes:
                    if turn.status not in ("running", "completed", "paused"):
                        status = 500 if turn.status in ("failed", "crashed") else 409
                        raise Refusal(status, f"{turn.told_to(self._caller)} {thread}", f"run_{turn.status}")
                    yield turn
        except NotFound:
            raise Refusal(404, "The thread was deleted during the run.") from None
        except StoreError:
            raise Refusal(
                503,
                f"The server is shutting down or has lost its database, but the run will go on. {thread} "
                f"To get the reply, send that id in the header {THREAD_HEADER}, with no messages.",
            ) from None

    async def _events(self) -> AsyncGenerator[bytes, None]:
        yield self._delta({"role": "assistant", "content": ""})
        try:
            async with aclosing(self._pieces()) as pieces:
                async for piece in pieces:
                    yield self._delta({"content": piece})
        except Refusal as refusal:
            yield format_sse_event(data_str=dumps(refusal.body))
        else:
            yield self._delta({}, "stop", **self._standing())
            if self._asked.with_usage:
                yield self._chunk([], usage=_usage(self._turn.usage))
        yield format_sse_event(data_str="[DONE]")

    async def _pieces(self) -> AsyncGenerator[str, None]:
        """The text, each part once. What has been sent cannot be taken back."""
        sent, asides = "", ""  # `sent` is of the present message
        async with aclosing(self._changes()) as changes:
            async for self._turn in changes:
                if self._turn.asides != asides and sent:
                    aside = self._turn.asides.removeprefix(asides)
                    yield aside[len(sent) :] if aside.startswith(sent) else "\n\n"
                    sent = ""
                text, asides = self._turn.text or self._turn.notice, self._turn.asides
                if text.startswith(sent):
                    if text != sent:
                        yield text[len(sent) :]
                    sent = text
                elif self._turn.status == "paused":
                    yield f"\n\n{text}"
                # Some models begin with their reasoning, which is cut off only once its end has come.
                elif self._turn.status == "completed" and not sent.rstrip().endswith(text.strip()):
                    raise Refusal(
                        500,
                        "The reply was interrupted and written anew, so what came so far is not part of it. "
                        f'Thread "{self._turn.thread_id}" has the whole reply.',
                        "reply_restarted",
                    )

    def _standing(self) -> dict[str, Json]:
        turn = self._turn
        return {"studio": {"thread_id": turn.thread_id, "status": turn.status, "waits_for": turn.waits_for}}

    def _delta(self, delta: Json, finish: str | None = None, **more: Json) -> bytes:
        return self._chunk([{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}], **more)

    def _chunk(self, choices: list[Json], **more: Json) -> bytes:
        chunk = {**self._head, "object": "chat.completion.chunk", "choices": choices}
        return format_sse_event(
            data_str=dumps(chunk | ({"usage": None} if self._asked.with_usage else {}) | more)
        )


def _usage(usage: Usage) -> dict[str, Json]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


async def _kept_alive(events: AsyncGenerator[bytes, None]) -> AsyncIterator[bytes]:
    """The events, with a comment in each long silence, or a proxy would close the connection."""
    queue: asyncio.Queue[bytes | None] = asyncio.Queue()

    async def relay() -> None:
        try:
            async for event in events:
                queue.put_nowait(event)
        finally:
            queue.put_nowait(None)

    relaying = asyncio.create_task(relay())
    try:
        while True:
            try:
                event = await asyncio.wait_for(queue.get(), _KEEP_ALIVE_SECONDS)
            except TimeoutError:
                event = KEEPALIVE_COMMENT
            if event is None:
                break
            yield event
        await relaying
    finally:
        relaying.cancel()
