"""Our messages as pydantic-ai's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pydantic_ai.messages import (
    BinaryContent,
    ImageUrl,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from studio.agents.exchange import NATIVE, Message, Request, as_text
from studio.errors import AgentError
from studio.graph.fields import Json

WRAPPER = "value"
GO_ON = "Continue."
NOTHING = "(empty)"


def to_messages(request: Request, *, refuses_blanks: bool, prefills: bool) -> list[ModelMessage]:
    """`prefills` says that a last message of the assistant's is meant as the beginning of its reply."""
    messages = [message for message in request.messages if not _says_nothing(message)]
    if not messages:
        raise AgentError(
            "There is nothing to ask. Give a `prompt`, or a `messages` channel that is not empty."
        )
    if messages[-1]["role"] == "assistant" and not prefills:
        # Providers refuse such a conversation, or take its last reply for an unfinished one and add nothing.
        messages.append({"role": "user", "content": GO_ON})
    translated: list[ModelMessage] = []
    for message in messages:
        if isinstance(message["content"], list):
            message = {**message, "content": _to_content(request.parts(message), message["role"])}
        elif refuses_blanks and message["role"] in ("user", "tool") and not message["content"].strip():
            message = {**message, "content": NOTHING}
        if message["role"] == "assistant":
            translated.append(_to_response(message))
        elif translated and isinstance(last := translated[-1], ModelRequest):
            # The results of one round of tool calls must arrive in one turn.
            last.parts = [*last.parts, _to_part(message)]
        else:
            translated.append(ModelRequest([_to_part(message)]))
    return translated


def _says_nothing(message: Message) -> bool:
    is_unasked = message["role"] in ("assistant", "system")
    return is_unasked and not message["content"].strip() and not message.get("tool_calls")


def _to_content(parts: Sequence[dict[str, Json]], role: str) -> str | list[UserContent]:
    """Each file comes after its name, which pydantic-ai tells no provider."""
    items: list[UserContent] = []
    for part in parts:
        if part["type"] == "text":
            items.append(part["text"])
        elif part["type"] == "image_url":
            items.append(ImageUrl(part["image_url"]["url"], vendor_metadata=_detail(part["image_url"])))
        else:
            file = part["attachment"]
            items.append(f'The file "{file.file["name"]}":')
            items.append(BinaryContent(file.data, media_type=file.media_type, vendor_metadata=_detail(part)))
    texts = [item for item in items if isinstance(item, str)]
    if len(texts) == len(items):
        return "\n\n".join(texts)
    if role == "tool":  # several texts would be sent as a JSON list
        return ["\n\n".join(texts), *(item for item in items if not isinstance(item, str))]
    return items


def _detail(part: dict[str, Json]) -> dict[str, Json] | None:
    return {"detail": part["detail"]} if "detail" in part else None


def _to_part(message: Message) -> SystemPromptPart | UserPromptPart | ToolReturnPart:
    if message["role"] == "tool":
        return ToolReturnPart(message["name"], message["content"], message["tool_call_id"])
    return (SystemPromptPart if message["role"] == "system" else UserPromptPart)(message["content"])


def _to_response(message: Message) -> ModelMessage:
    if message.get(NATIVE):
        return _as_received(message)
    parts: list[ModelResponsePart] = [TextPart(message["content"])] if message["content"].strip() else []
    for call in message.get("tool_calls", ()):
        parts.append(ToolCallPart(call["name"], as_text(call["arguments"]), call["id"]))
    return ModelResponse(parts)


def _as_received(message: Message) -> ModelMessage:
    """The provider's own message, with the ids that its calls' results now have."""
    response = ModelMessagesTypeAdapter.validate_json(message[NATIVE])[0]
    assert isinstance(response, ModelResponse)
    ids = (call["id"] for call in message.get("tool_calls", ()))
    response.parts = [
        replace(part, tool_call_id=next(ids, part.tool_call_id)) if isinstance(part, ToolCallPart) else part
        for part in response.parts
        if not isinstance(part, TextPart) or part.content.strip() or part.provider_details
    ]
    return response


def as_object(schema: dict[str, Json]) -> dict[str, Json]:
    """Wrap a schema in an object's unless it is one, since providers take no other."""
    if schema.get("type") == "object":
        return schema
    shared: dict[str, Json] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in shared}
    return {
        "type": "object",
        "properties": {WRAPPER: inner},
        "required": [WRAPPER],
        "additionalProperties": False,
        **shared,
    }
