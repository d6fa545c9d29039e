"""The `llm` node: ask an agent, and write its reply to `into` and the whole exchange to `messages`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import cache

from studio.agents.messages import read_conversation
from studio.agents.registry import AgentRegistry
from studio.agents.schemas import ReplySchema
from studio.engine.node_api import NodeAttempt
from studio.graph.expressions.templates import render
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph


def build(
    node: LlmNode, graph: Graph, registry: AgentRegistry
) -> Callable[[Mapping[str, Json], NodeAttempt], Awaitable[dict[str, Json] | None]]:
    agent = node.agent or ""
    channel = graph.state.get(node.messages or "")
    replaced = channel is None or channel.effective_reducer == "replace"
    signed = node.messages is not None and any(
        isinstance(other, LlmNode) and other.messages == node.messages and other.agent != node.agent
        for other in graph.nodes.values()
    )

    @cache
    def schema() -> ReplySchema | None:
        return None if node.schema_ is None else ReplySchema(node.schema_, graph.folder)

    async def execute(state: Mapping[str, Json], attempt: NodeAttempt) -> dict[str, Json] | None:
        history = state.get(node.messages) if node.messages else None
        asked = [{"role": "user", "content": render(node.prompt, state)}] if node.prompt else []
        reply = await registry.ask(
            agent, attempt, [*read_conversation(history, agent), *asked], schema(), alone=True
        )
        update: dict[str, Json] = {}
        if node.into:
            update[node.into] = reply.text if node.schema_ is None else reply.data
        if node.messages:
            said = [{"name": agent, **message} for message in reply.messages] if signed else reply.messages
            update[node.messages] = [*((history or ()) if replaced else ()), *asked, *said]
        return update or None

    return execute
