"""Our messages as pydantic-ai's."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from studio.agents.exchange import NATIVE, Message, as_text
from studio.errors import AgentError
from studio.graph.fields import Json

WRAPPER = "value"


def to_messages(messages: Sequence[Message]) -> list[ModelMessage]:
    if not messages:
        raise AgentError(
            "There is nothing to ask. Give a `prompt`, or a `messages` channel that is not empty."
        )
    translated: list[ModelMessage] = []
    for message in messages:
        if message["role"] == "assistant":
            translated.append(_to_response(message))
        elif translated and isinstance(last := translated[-1], ModelRequest):
            # The results of one round of tool calls must arrive in one turn.
            last.parts = [*last.parts, _to_part(message)]
        else:
            translated.append(ModelRequest([_to_part(message)]))
    return translated


def _to_part(message: Message) -> SystemPromptPart | UserPromptPart | ToolReturnPart:
    if message["role"] == "tool":
        return ToolReturnPart(message["name"], message["content"], message["tool_call_id"])
    return (SystemPromptPart if message["role"] == "system" else UserPromptPart)(message["content"])


def _to_response(message: Message) -> ModelMessage:
    if message.get(NATIVE):
        return ModelMessagesTypeAdapter.validate_json(message[NATIVE])[0]
    parts: list[ModelResponsePart] = [TextPart(message["content"])] if message["content"] else []
    for call in message.get("tool_calls", ()):
        parts.append(ToolCallPart(call["name"], as_text(call["arguments"]), call["id"]))
    return ModelResponse(parts)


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
