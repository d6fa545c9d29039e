"""Reading a conversation out of the state, as one agent should see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from uuid import uuid4

from studio.agents.contents import read_content
from studio.agents.exchange import Message, as_text
from studio.engine.files import Files
from studio.engine.parts import files_of as files_of
from studio.engine.parts import text_of as text_of
from studio.engine.parts import text_part
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.text.strict_json import parse_json

ROLES = ("system", "user", "assistant", "tool")
_OTHER_NAMES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}
_NO_RESULT = "This call has no result. It may not have been made."


def read_conversation(value: Json, reader: str, files: Files) -> list[Message]:
    """The messages for `reader`, with other agents' as a user's: named, and without their tool calls.

    A model that met them in its own role would take them for its own words. Each tool call gets an id of
    its own and exactly one result, right after it, since providers refuse anything else.
    """
    if isinstance(value, str | Mapping) or not isinstance(value, Sequence | None):
        raise AgentError("A conversation is a list of messages, each with a role and content.")
    messages: list[Message] = []
    taken: set[str] = set()
    awaited: dict[str, list[Message]] = {}  # by the stored id of their call: results yet to be filled in
    for message in _read_messages(value or (), reader, files):
        if message["role"] == "tool":
            if results := awaited.get(str(message.get("tool_call_id"))):
                results.pop(0)["content"] = message["content"]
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


def _read_messages(items: Sequence[Json], reader: str, files: Files) -> Iterator[Message]:
    for number, item in enumerate(items, 1):
        if _is_plain(item):
            yield {"role": item["role"], "content": item["content"]}
            continue
        message = _read_message(item, number, files)
        author, content = message.get("name"), message["content"]
        if message["role"] != "assistant" or author in (None, reader):
            yield from _with_files_apart(message)
        elif isinstance(content, list):
            yield {"role": "user", "name": author, "content": [text_part(f"{author}:"), *content]}
        elif content:
            yield {"role": "user", "name": author, "content": f"{author}: {content}"}


def _is_plain(item: Json) -> bool:
    """Most of a long chat is, and all of it is read at every turn."""
    if not (isinstance(item, dict) and item.get("role") in ("user", "assistant")):
        return False
    if len(item) > 2 and (
        item.get("tool_calls") or (item.get("name"), item.get("tool_call_id")) != (None, None)
    ):
        return False
    return type(text := item.get("content")) is str and ";base64," not in text


def _read_message(item: Json, number: int, files: Files) -> Message:
    if isinstance(item, str):
        item = {"role": "user", "content": item}
    role = item.get("role") if isinstance(item, Mapping) else None
    if role not in ROLES and (role := _OTHER_NAMES.get(str(role))) is None:
        raise AgentError(f"Message {number} of the conversation needs a role: one of {', '.join(ROLES)}.")
    message = {key: item[key] for key in ("name", "tool_call_id") if item.get(key) is not None}
    content = read_content(item.get("content"), files, f"Message {number} of the conversation")
    message = {"role": role, **message, "content": content}
    if item.get("tool_calls"):
        message["tool_calls"] = [read_tool_call(call) for call in thaw(item["tool_calls"])]
    return message


def _with_files_apart(message: Message) -> list[Message]:
    """Providers take files only from a user or a tool, so any other's are a user's message beside it."""
    if isinstance(message["content"], str) or message["role"] in ("user", "tool"):
        return [message]
    files = [part for part in message["content"] if part["type"] != "text"]
    pair = [{**message, "content": text_of(message["content"])}, {"role": "user", "content": files}]
    return pair[::-1] if message.get("tool_calls") else pair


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
