"""Reading a conversation out of the state, as one agent should see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import uuid4

from studio.agents.exchange import Message, as_text
from studio.engine.parts import files_of as files_of
from studio.engine.parts import text_of as text_of
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

ROLES = ("system", "user", "assistant", "tool")
_OTHER_NAMES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}
_NO_RESULT = "This call has no result. It may not have been made."

# The types of the parts that OpenAI, Anthropic and LangChain make a message's content of.
_TEXT_PARTS = ("text", "input_text", "output_text")
_SILENT_PARTS = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_call")
_MEDIA_PARTS = ("image_url", "input_image", "input_audio", "input_file", "image", "audio", "file", "document")
_MEDIA_KEYS = {"image_url", "input_audio", "file", "file_id", "file_data", "source", "base64"}


def read_conversation(value: Json, reader: str) -> list[Message]:
    """The messages for `reader`, with other agents' as a user's: named, and without their tool calls.

    A model that met them in its own role would take them for its own words. Each tool call gets an id of
    its own and exactly one result, right after it, since providers refuse anything else.
    """
    if isinstance(value, str | Mapping) or not isinstance(value, Sequence | None):
        raise AgentError("A conversation is a list of messages, each with a role and content.")
    messages: list[Message] = []
    taken: set[str] = set()
    awaited: dict[str, list[Message]] = {}  # by the stored id of their call: results yet to be filled in
    for number, item in enumerate(value or (), 1):
        message = _read_message(item, number)
        author = message.get("name")
        if message["role"] == "tool":
            if results := awaited.get(str(message.get("tool_call_id"))):
                results.pop(0)["content"] = message["content"]
        elif message["role"] == "assistant" and author not in (None, reader):
            if message["content"]:
                messages.append(
                    {"role": "user", "name": author, "content": f"{author}: {message['content']}"}
                )
        elif stored := message.get("tool_calls"):
            calls = with_distinct_ids(stored, taken)
            messages.append({**message, "tool_calls": calls})
            awaited |= {call["id"]: [] for call in stored}
            for was, call in zip(stored, calls, strict=True):
                result = {
                    "role": "tool",
                    "name": call["name"],
                    "tool_call_id": call["id"],
                    "content": _NO_RESULT,
                }
                messages.append(result)
                awaited[was["id"]].append(result)
        else:
            messages.append(message)
    return messages


def with_distinct_ids(calls: Sequence[Message], taken: set[str]) -> list[Message]:
    """The calls, with ids that were not taken and now are. Some servers give every call the same id."""
    distinct = []
    for call in calls:
        id = call["id"]
        while id in taken:
            id += f"_{len(taken)}"
        taken.add(id)
        distinct.append({**call, "id": id})
    return distinct


def _read_message(item: Json, number: int) -> Message:
    if isinstance(item, str):
        return {"role": "user", "content": item}
    role = item.get("role") if isinstance(item, Mapping) else None
    if role not in ROLES and (role := _OTHER_NAMES.get(str(role))) is None:
        raise AgentError(f"Message {number} of the conversation needs a role: one of {', '.join(ROLES)}.")
    message = {key: item[key] for key in ("name", "tool_call_id") if item.get(key) is not None}
    message = {"role": role, **message, "content": _text_of(item.get("content"), number)}
    if item.get("tool_calls"):
        message["tool_calls"] = [read_tool_call(call) for call in thaw(item["tool_calls"])]
    return message


def _text_of(content: Json, number: int) -> str:
    if not (isinstance(content, list) and content and all(map(_is_part, content))):
        return "" if content is None else as_text(content)
    for part in content:
        if part["type"] in _MEDIA_PARTS:
            raise AgentError(
                f'Message {number} of the conversation has a part of the type "{part["type"]}", '
                "but a model can be sent only text. Take that part out."
            )
    return "\n\n".join(part["text"] for part in content if part["type"] in _TEXT_PARTS)


def _is_part(item: Json) -> bool:
    kind = item.get("type") if isinstance(item, Mapping) else None
    if kind in _MEDIA_PARTS:  # and not data that has such a type, as in a listing of files
        return not _MEDIA_KEYS.isdisjoint(item)
    return isinstance(item.get("text"), str) if kind in _TEXT_PARTS else kind in _SILENT_PARTS


def read_tool_call(call: Json) -> Message:
    """Read a tool call in our form, OpenAI's or LangChain's.

    Arguments that are not JSON stay text, for the tool loop to refuse.
    """
    body = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(body, Mapping) or not isinstance(body.get("name"), str):
        raise AgentError(f"A tool call needs a name and arguments, but this is {as_text(call)[:200]}.")
    arguments = body.get("arguments") or body.get("args") or {}
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = read_json(arguments)
    return {
        "id": str(call.get("id") or f"call_{uuid4().hex[:12]}"),
        "name": body["name"],
        "arguments": arguments,
    }


def read_json(text: str | bytes) -> Json:
    """Parse JSON from a model or a server, where a repeated key is no reason to fail: its last value wins."""
    return parse_json(text, unique_keys=False)
