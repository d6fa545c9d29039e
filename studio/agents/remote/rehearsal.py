"""A model call with no network, which makes an SDK load and build all that it leaves until first use."""

from __future__ import annotations

import json
from contextlib import suppress

import httpx2

from studio.agents.exchange import Request, Response, ToolSpec, Usage
from studio.agents.loading import load
from studio.agents.network import connections
from studio.agents.prices import listed_price
from studio.agents.remote import sdks
from studio.agents.remote.endpoint import Endpoint
from studio.agents.remote.providers import provider_named
from studio.agents.remote.streaming import SdkModel
from studio.engine.background import wait_for
from studio.errors import StudioError
from studio.graph.fields import Json

_ADDRESS = "http://rehearsal.invalid/v1"
_REQUEST = Request(
    [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")],
    "Be brief.",
    [ToolSpec("tool", "A tool.", {"type": "object", "properties": {}})],
)

_CHUNK = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
_RESPONSE = {"id": "1", "object": "response", "created_at": 1, "model": "m", "output": []}
_MESSAGE = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": []}
_TOKENS = {"input_tokens": 1, "output_tokens": 1}

# The shortest whole reply in each protocol, by the end of the request's path.
_EVENTS: dict[str, list[dict[str, Json]]] = {
    "/chat/completions": [
        {**_CHUNK, "choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}]},
        {**_CHUNK, "choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}},
    ],
    "/responses": [
        {"type": "response.created", "response": _RESPONSE},
        {"type": "response.output_item.added", "item": _MESSAGE},
        {"type": "response.output_text.delta", "item_id": "1", "delta": "Hi"},
        {"type": "response.completed", "response": {**_RESPONSE, "status": "completed", "usage": _TOKENS}},
    ],
    "/messages": [
        {"type": "message_start", "message": {**_MESSAGE, "usage": _TOKENS}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _TOKENS},
        {"type": "message_stop"},
    ],
    ":streamGenerateContent": [
        {
            "candidates": [{"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1},
        }
    ],
}


def rehearse(name: str) -> list[Response]:
    """Ask a provider's SDK as at the provider's own address and as at another, since they may differ."""
    load(connections.rehearse)
    provider = provider_named(name)
    assert provider is not None
    listed_price(provider.id, "m", _ADDRESS, Usage(1, 1))
    listed_price("openai", "gpt-4o", None, Usage(1, 1))
    if not provider.shares_connections:  # its request would really go out
        sdks.load(provider.kind)
        return []
    client = httpx2.AsyncClient(transport=httpx2.MockTransport(_reply))
    replies = []
    for address in (_ADDRESS, provider.local_address):
        with suppress(StudioError):  # a real call reports it, and the loading is mostly done by then
            # With no key, a cloud's SDK would ask the network for credentials.
            model = SdkModel(provider, Endpoint("openai/m", address, name, "", sdks.NO_KEY))
            replies.append(wait_for(model.stream_over(client, _REQUEST, {}, lambda text: None)))
    return replies


def _reply(request: httpx2.Request) -> httpx2.Response:
    events = next((events for end, events in _EVENTS.items() if request.url.path.endswith(end)), [])
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content="".join(lines))
