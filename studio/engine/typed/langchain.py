"""LangChain's messages, to and from those of a `messages` channel.

LangChain is imported only for a program that uses its messages, and so has imported it already.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from studio.graph.fields import Json

_MODULE = "langchain_core.messages"
_ROLES = {"human": "user", "ai": "assistant"}
_CLASSES = {
    "user": "HumanMessage",
    "assistant": "AIMessage",
    "system": "SystemMessage",
    "tool": "ToolMessage",
    "function": "FunctionMessage",
}


def is_message_class(kind: object) -> bool:
    """Whether it is one of LangChain's own. A user's subclass is a model like any other."""
    base = sys.modules.get(f"{_MODULE}.base")
    return (
        base is not None
        and isinstance(kind, type)
        and kind.__module__.startswith(_MODULE)
        and issubclass(kind, base.BaseMessage)
    )


def is_add_messages(reducer: object) -> bool:
    module = sys.modules.get("langgraph.graph.message")
    return module is not None and reducer is module.add_messages


def base_message() -> Any:
    return import_module(_MODULE).BaseMessage


def to_langchain(given: Any) -> Any:
    """The message for one of ours, or for anything that LangChain takes for one. Raises `ValueError`."""
    library = import_module(_MODULE)
    try:
        if not isinstance(given, Mapping):
            return library.message_chunk_to_message(library.convert_to_messages([given])[0])
        fields = dict(given)
        if fields.get("type") == "chat":
            return library.ChatMessage(**fields)
        kind = fields.pop("type", None)
        role = fields.pop("role", kind)
        role = _ROLES.get(role, role)
        if role not in _CLASSES:
            return library.convert_to_messages([{"content": "", **given}])[0]
        fields["content"] = fields.get("content") or ""
        if calls := [_call(each) for each in fields.pop("tool_calls", None) or ()]:
            fields["tool_calls"] = [call for call in calls if isinstance(call["args"], Mapping)]
            if unreadable := [call for call in calls if not isinstance(call["args"], Mapping)]:
                fields["invalid_tool_calls"] = unreadable
        return getattr(library, _CLASSES[role])(**fields)
    except KeyError as error:
        raise ValueError(f"the message lacks {error}") from None
    except (TypeError, AttributeError, NotImplementedError) as error:
        raise ValueError(f"it is not a message ({error})") from None


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    body = call.get("function", call)
    arguments = body.get("arguments") or body.get("args") or {}
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    arguments = arguments if isinstance(arguments, Mapping | str) else json.dumps(arguments)
    return {"id": call.get("id"), "name": body["name"], "args": arguments}


def role_of(message: Any) -> str:
    return str(message.role if message.type == "chat" else _ROLES.get(message.type, message.type))


def from_langchain(message: Any) -> dict[str, Json]:
    """The message as an `llm` node would have written it, with whatever else LangChain's holds."""
    fields = message.model_dump(mode="json", exclude_defaults=True)
    if message.type == "chat":
        fields["type"] = "chat"
    if calls := [*fields.pop("tool_calls", ()), *fields.pop("invalid_tool_calls", ())]:
        fields["tool_calls"] = [
            {"id": call["id"], "name": call["name"], "arguments": call["args"]} for call in calls
        ]
    return {"role": role_of(message), **fields}
