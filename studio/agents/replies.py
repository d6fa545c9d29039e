"""Reading a provider's reply: its text as it streams, and then the whole."""

from __future__ import annotations

from contextlib import suppress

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
from studio.agents.wire import WRAPPER, as_object


async def relay_text(events: StreamedResponse, on_text: OnText) -> None:
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart(content=text)) if text:
                on_text(text)
            case PartDeltaEvent(delta=TextPartDelta(content_delta=text)) if text:
                on_text(text)


def from_response(reply: ModelResponse, request: Request, usage: Usage | None) -> Response:
    schema = request.schema
    text = "".join(part.content for part in reply.parts if isinstance(part, TextPart))
    calls = [
        read_tool_call({"id": call.tool_call_id, "name": call.tool_name, "arguments": call.args})
        for call in reply.tool_calls
    ]
    if schema is not None and as_object(schema) is not schema:
        with suppress(ValueError, LookupError, TypeError):  # what does not fit is reported by the schema
            text = as_text([read_json(text)[WRAPPER]])[1:-1]
    signed = calls and any(isinstance(part, ThinkingPart) or part.provider_details for part in reply.parts)
    native = ModelMessagesTypeAdapter.dump_json([reply]).decode() if signed else None
    return Response(text, usage, calls, native)
