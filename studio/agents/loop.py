"""An agent's loop of model calls and tool calls, which ends in a reply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.agents.attachments import ConversationFiles
from studio.agents.exchange import NATIVE, Message, Request
from studio.agents.messages import with_distinct_ids
from studio.agents.model_calls import ModelCall
from studio.agents.models import models_of
from studio.agents.schemas import InvalidReply, ReplySchema, correction
from studio.agents.scope import scoped
from studio.agents.tools.ready import ReadyTool
from studio.agents.tools.rounds import MakeContext, ToolRound
from studio.agents.tools.toolbox import Toolbox
from studio.engine.node_api import NodeAttempt, RecordedCall
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.agent import SCRIPTED, Agent
from studio.graph.fields import Json

_STAND_IN_ADVICE = "A stand-in only repeats its `replies`. Give it one that fits, or connect a model."


@dataclass(frozen=True)
class Query:
    """What an agent is asked."""

    messages: Sequence[Message]
    schema: ReplySchema | None = None
    context: str = ""
    prefills: bool = False


@dataclass(frozen=True)
class Reply:
    text: str
    data: Json = None
    """The structured reply, if a schema was given."""
    messages: list[Message] = field(default_factory=list, repr=False)
    """What the agent added to the conversation: tool calls, their results, and the reply."""

    def __str__(self) -> str:
        return self.text


class AgentLoop:
    def __init__(self, name: str, agent: Agent, folder: Path, context: MakeContext) -> None:
        self._name = name
        self._agent = agent
        self._context = context
        self._models = models_of(name, agent, folder)
        self._toolbox = Toolbox(agent, folder)

    async def answer(self, attempt: NodeAttempt, query: Query, *, alone: bool) -> Reply:
        """Get the agent's reply. `alone` says that this is the node's only conversation."""
        first = attempt.call("model", self._name)  # before any await, while the order is still certain
        attempt = attempt if alone else scoped(attempt, first.key)
        async with AsyncExitStack() as servers:
            added = await self._converse(attempt, first, query, await self._toolbox.open(servers, attempt))
        text = added[-1]["content"]
        return Reply(
            text,
            self._read(query.schema, text, first.key) if query.schema else None,
            [{key: value for key, value in message.items() if key != NATIVE} for message in added],
        )

    def _read(self, schema: ReplySchema, text: str, call: str) -> Json:
        try:
            return schema.read(text, call)
        except InvalidReply as error:
            if self._agent.model == SCRIPTED:
                error.args = (f"{error} {_STAND_IN_ADVICE}",)
            raise

    async def _converse(
        self,
        attempt: NodeAttempt,
        recorded: RecordedCall,
        query: Query,
        tools: Mapping[str, ReadyTool],
    ) -> list[Message]:
        model = ModelCall(self._name, self._models, attempt, ConversationFiles(attempt))
        tool_round = ToolRound(self._name, tools, attempt, self._context)
        specs = [tool.spec for tool in tools.values()]
        json_schema = query.schema.json_schema if query.schema else None
        messages = [*query.messages, *correction(attempt.last_failure, recorded.key)]
        first = Request(
            messages,
            self._agent.instructions,
            specs,
            json_schema,
            context=query.context,
            prefills=query.prefills,
        )
        added: list[Message] = []
        rounds = 0
        while True:
            request = replace(first, messages=[*messages, *added])
            message = thaw(await model.reply(recorded, request))
            added.append(message)
            if "tool_calls" not in message:
                return added
            if rounds == self._agent.max_tool_rounds:
                raise AgentError(
                    f"It still asks for tools after {rounds} rounds of them. Raise its `max_tool_rounds`, "
                    "or tell it in its instructions when to stop."
                )
            rounds += 1
            taken = {call["id"] for earlier in request.messages for call in earlier.get("tool_calls", ())}
            message["tool_calls"] = with_distinct_ids(message["tool_calls"], taken)
            added += await tool_round.run(message["tool_calls"])
            recorded = attempt.call("model", self._name)
