"""Reading a conversation out of the state, as one agent should see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import uuid4

from studio.agents.exchange import Message, as_text
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

ROLES = ("system", "user", "assistant", "tool")


def read_conversation(value: Json, reader: str) -> list[Message]:
    """The messages for `reader`, with other agents' as a user's: named, and without their tool calls.

    A model that met them in its own role would take them for its own words.
    """
    if isinstance(value, str | Mapping) or not isinstance(value, Sequence | None):
        raise AgentError("A conversation is a list of messages, each with a role and content.")
    messages: list[Message] = []
    open_calls: dict[str, str] = {}
    for number, item in enumerate(value or (), 1):
        message = _read_message(item, number)
        author = message.get("name")
        if message["role"] == "tool":
            # Providers refuse a result whose call they are not shown.
            if tool := open_calls.pop(str(message.get("tool_call_id")), None):
                messages.append({**message, "name": tool})
        elif message["role"] == "assistant" and author not in (None, reader):
            if message["content"]:
                messages.append(
                    {"role": "user", "name": author, "content": f"{author}: {message['content']}"}
                )
        else:
            open_calls |= {call["id"]: call["name"] for call in message.get("tool_calls", ())}
            messages.append(message)
    return messages


def _read_message(item: Json, number: int) -> Message:
    if isinstance(item, str):
        return {"role": "user", "content": item}
    if not isinstance(item, Mapping) or item.get("role") not in ROLES:
        raise AgentError(f"Message {number} of the conversation needs a role: one of {', '.join(ROLES)}.")
    message = {key: item[key] for key in ("role", "name", "tool_call_id") if item.get(key) is not None}
    message["content"] = "" if item.get("content") is None else as_text(item["content"])
    if item.get("tool_calls"):
        message["tool_calls"] = [read_tool_call(call) for call in thaw(item["tool_calls"])]
    return message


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
