"""Finds the channel of a graph that holds a conversation, and builds the user's messages for it."""

from __future__ import annotations

from collections.abc import Sequence

from studio.engine.parts import file_part, text_part
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.model import Graph


def conversation_of(graph: Graph) -> str | None:
    names = [name for name, channel in graph.state.items() if channel.type == "messages"]
    plain = graph.state.get("messages")
    if "messages" in names or (plain is not None and _collects(plain)):
        return "messages"
    return names[0] if names else None


def _collects(channel: Channel) -> bool:
    if isinstance(reducer := channel.effective_reducer, str):
        return reducer in ("append", "extend")
    return channel.type in ("list", "any")  # by a function, such as LangGraph's `add_messages`


def user_message(text: str, files: Sequence[FileValue] = ()) -> dict[str, Json]:
    parts = [*([text_part(text)] if text else []), *map(file_part, files)]
    return {"role": "user", "content": parts if files else text}


def opening(channel: Channel) -> list[Json]:
    """The default messages, without an unanswered question at their end: the user's own takes its place."""
    messages = list(channel.default) if isinstance(channel.default, list) else []
    while messages and isinstance(messages[-1], dict) and messages[-1].get("role") == "user":
        messages.pop()
    return messages
