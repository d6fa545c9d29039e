"""A request to a model, as it is looked up."""

from __future__ import annotations

from collections.abc import Sequence

from studio.agents.exchange import NATIVE, Message, Model, Request
from studio.agents.recordings.recording import Asked, digest_of
from studio.engine.records import Path
from studio.graph.fields import Json


def asked_of(agent: str, model: Model, request: Request, path: Path) -> Asked:
    messages, start, identity = (
        _without_ids(request.messages),
        request.new_from,
        model.identity(request, path),
    )
    tools = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
    parts = {
        **identity.parts,
        "instructions": request.instructions,
        "context": request.context,
        "earlier_messages": messages[:start],
        "prompt": messages[start:],
        "tools": tools,
        "schema": request.schema,
        "prefill": (request.prefills and start == len(messages)) or None,
    }
    shown = {**identity.shown, **({"tools": {it[0]: digest_of(it, 8) for it in tools}} if tools else {})}
    bulky: dict[str, Json] = {"prompt": request.prompt}
    if not (messages and messages[-1]["role"] == "tool"):  # or the request before has shown them
        bulky = {
            "instructions": request.instructions,
            "context": request.context,
            "schema": request.schema,
        } | bulky
    return Asked("model", agent, parts, shown, bulky, identity.environment)


def _without_ids(messages: Sequence[Message]) -> list[Json]:
    """Each result follows its call in order, so the ids of tool calls say nothing."""
    plain = list(messages)
    for at, message in enumerate(messages):
        if "tool_calls" in message or "tool_call_id" in message or NATIVE in message:
            plain[at] = {key: value for key, value in message.items() if key not in ("tool_call_id", NATIVE)}
            if calls := message.get("tool_calls"):
                plain[at]["tool_calls"] = [[call["name"], call["arguments"]] for call in calls]
    return plain
