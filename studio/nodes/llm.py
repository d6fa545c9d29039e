"""The `llm` node: ask an agent, and write its reply to `into` and the whole exchange to `messages`."""

from __future__ import annotations

from functools import cached_property

from studio.agents.loop import Query
from studio.agents.messages import read_conversation
from studio.agents.registry import AgentRegistry
from studio.agents.schemas import ReplySchema
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.graph.expressions.templates import render
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph


class LlmExecutor(Executor):
    is_async = True

    def __init__(self, node: LlmNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._registry = node, registry
        channel = graph.state.get(node.messages or "")
        self._replaces_history = channel is None or channel.effective_reducer == "replace"
        self.shares_conversation = node.messages is not None and any(
            isinstance(other, LlmNode) and other.messages == node.messages and other.agent != node.agent
            for other in graph.nodes.values()
        )

    @cached_property
    def _schema(self) -> ReplySchema | None:
        return None if self._node.schema_ is None else ReplySchema(self._node.schema_, self._registry.folder)

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node, agent = self._node, self._node.agent or ""
        history = state.get(node.messages) if node.messages else None
        asked = [{"role": "user", "content": render(node.prompt, state)}] if node.prompt else []
        context = render(node.context, state).strip() if node.context else ""
        query = Query([*read_conversation(history, agent), *asked], self._schema, context)
        reply = await self._registry.ask(agent, attempt, query, alone=True)
        update: dict[str, Json] = {}
        if node.into:
            update[node.into] = reply.text if node.schema_ is None else reply.data
        if node.messages:
            signature = {"name": agent} if self.shares_conversation else {}
            earlier = (history or ()) if self._replaces_history else ()
            update[node.messages] = [*earlier, *asked, *(signature | message for message in reply.messages)]
        return update or None
