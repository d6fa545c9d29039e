"""The `llm` node: ask an agent, and write its reply to `into` and the whole exchange to `messages`."""

from __future__ import annotations

from functools import cached_property

from studio.agents.contents import as_parts, attached, read_prompt, unsent, with_files
from studio.agents.exchange import Message
from studio.agents.loop import Query
from studio.agents.messages import read_conversation, text_of
from studio.agents.registry import AgentRegistry
from studio.agents.schemas import ReplySchema
from studio.engine.files import Files
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor, evaluator
from studio.engine.values import State
from studio.graph.expressions.templates import render, template_names
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph
from studio.graph.reply_schemas import reply_schema, schema_of_write


def _rendered(template: str, state: State, files: Files) -> Json:
    text = render(template, state)
    return read_prompt(text, [state.get(name) for name in template_names(template)], files)


class LlmExecutor(Executor):
    is_async = True

    def __init__(self, node: LlmNode, graph: Graph, registry: AgentRegistry) -> None:
        self._attach = [(f'"{each}" in `attach`', evaluator(each, graph.folder)) for each in node.attach]
        self._node, self._graph, self._registry = node, graph, registry
        channel = graph.state.get(node.messages or "")
        self._replaces_history = channel is None or channel.effective_reducer == "replace"
        self.shares_conversation = node.messages is not None and any(
            isinstance(other, LlmNode) and other.messages == node.messages and other.agent != node.agent
            for other in graph.nodes.values()
        )

    @cached_property
    def _schema(self) -> ReplySchema | None:
        if (source := reply_schema(self._graph, self._node)) is None:
            return None
        channel = self._graph.state.get(self._node.into or "")
        # A node with a schema of its own may give just a part of a merged record.
        is_whole = channel and (self._node.schema_ is None or channel.effective_reducer != "merge")
        return ReplySchema(
            source, self._registry.folder, schema_of_write(channel) if channel and is_whole else None
        )

    def _asked(self, state: State, files: Files, conversation: list[Message]) -> list[Message]:
        """The node's own message. A file that the conversation holds already is not added again."""
        prompt = self._node.prompt
        asked = [{"role": "user", "content": _rendered(prompt, state, files)}] if prompt else []
        if not self._attach:
            return asked
        given = (part for who, value in self._attach for part in attached(value(state), files, who))
        return with_files(asked, unsent(given, conversation))

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node, agent = self._node, self._node.agent or ""
        history = state.get(node.messages) if node.messages else None
        conversation = read_conversation(history, agent, attempt.files)
        asked = self._asked(state, attempt.files, conversation)
        context = _rendered(node.context or "", state, attempt.files)
        shown = [part for part in as_parts(context) if part["type"] != "text"]
        query = Query(with_files([*conversation, *asked], shown), self._schema, text_of(context).strip())
        reply = await self._registry.ask(agent, attempt, query, alone=True)
        update: dict[str, Json] = {}
        if node.into:
            update[node.into] = reply.text if self._schema is None else reply.data
        if node.messages:
            signature = {"name": agent} if self.shares_conversation else {}
            earlier = (history or ()) if self._replaces_history else ()
            update[node.messages] = [*earlier, *asked, *(signature | message for message in reply.messages)]
        return update or None
