"""Reading a provider's reply: its text as it streams, and then the whole."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
)
from pydantic_ai.models import StreamedResponse

from studio.agents.exchange import OnText, Request, Response, Usage, as_text
from studio.agents.messages import read_json, read_tool_call
from studio.agents.remote.call_indexes import separate_calls
from studio.agents.remote.reasoning import after_unopened_reasoning, without_gap
from studio.agents.remote.sdks import OPENAI_HOST
from studio.agents.remote.wire import WRAPPER, as_object
from studio.agents.schemas import json_text


async def relay_text(events: StreamedResponse, on_text: OnText, on_event: Callable[[], None]) -> None:
    separate_calls(events)
    reasoned = False
    blank: str | None = ""  # held until the reply's first word, since it may only set off the reasoning
    async for event in events:
        on_event()
        match event:
            case PartStartEvent(part=ThinkingPart()):
                reasoned = True
            case (
                PartStartEvent(part=TextPart(content=text))
                | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
            ) if text:
                if blank is None:
                    on_text(text)
                elif text.isspace():
                    blank += text
                else:
                    on_text(without_gap(blank + text) if reasoned else blank + text)
                    blank = None
    if blank and not reasoned:
        on_text(blank)


def from_response(reply: ModelResponse, request: Request, usage: Usage | None) -> Response:
    schema = request.schema
    text = _text(reply)
    calls = [
        read_tool_call({"id": call.tool_call_id, "name": call.tool_name, "arguments": call.args})
        for call in reply.tool_calls
    ]
    if schema is not None and as_object(schema) is not schema:
        with suppress(ValueError, LookupError, TypeError):  # what does not fit is reported by the schema
            text = as_text([read_json(json_text(text))[WRAPPER]])[1:-1]
    signed = calls and any(isinstance(part, ThinkingPart) or part.provider_details for part in reply.parts)
    native = ModelMessagesTypeAdapter.dump_json([reply]).decode() if signed else None
    return Response(text, usage, calls, native)


def _text(reply: ModelResponse) -> str:
    text, reasoned = "", False
    for part in reply.parts:
        if isinstance(part, TextPart):
            text += part.content
        elif isinstance(part, ThinkingPart) and not text.strip():
            reasoned = True
    if reasoned:
        return without_gap(text)
    never_leaks = (
        reply.provider_name in ("anthropic", "google", "google-cloud")
        or urlsplit(reply.provider_url or "").hostname == OPENAI_HOST
    )
    return text if never_leaks else after_unopened_reasoning(text)
