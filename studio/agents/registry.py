"""A graph's agents by name, and `ctx.agents`, through which a node's own code asks them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.agents.contents import attached, with_files
from studio.agents.exchange import Message
from studio.agents.failures import ModelError
from studio.agents.loop import AgentLoop, Query, Reply
from studio.agents.messages import read_conversation
from studio.agents.schemas import InvalidReply, ReplySchema
from studio.agents.tools.rounds import MakeContext
from studio.engine.background import wait_for
from studio.engine.node_api import NodeAttempt
from studio.errors import AgentError, did_you_mean
from studio.graph.agent import Agent
from studio.secrets import dotenv


class UnknownAgent(AgentError, KeyError):
    __str__ = Exception.__str__  # KeyError's would put the message in quotes


class AgentRegistry:
    def __init__(self, agents: Mapping[str, Agent], folder: Path, context: MakeContext) -> None:
        self.agents = agents
        self.folder = folder
        self._context = context
        self._loops: dict[str, AgentLoop] = {}
        # Reading `.env` now hides its secrets from the start. An unreadable one matters only if it is needed.
        with suppress(AgentError):
            dotenv(folder)

    def require(self, name: str) -> None:
        if name not in self.agents:
            hint = did_you_mean(str(name), self.agents) or " Add it to the graph's `agents`."
            raise UnknownAgent(f'There is no agent named "{name}".{hint}')

    async def ask(self, name: str, attempt: NodeAttempt, query: Query, *, alone: bool) -> Reply:
        self.require(name)
        try:
            if name not in self._loops:
                self._loops.setdefault(name, AgentLoop(name, self.agents[name], self.folder, self._context))
            return await self._loops[name].answer(attempt, query, alone=alone)
        except (AgentError, ModelError, InvalidReply) as error:
            error.args = (f'Agent "{name}": {error}',)
            raise


@dataclass(frozen=True)
class BoundAgent:
    """One agent, as a node sees it. Its calls are recorded and charged to that node."""

    _registry: AgentRegistry
    _attempt: NodeAttempt
    name: str

    def chat(self, prompt: str | Sequence[Message], schema: object = None, *, attach: object = None) -> Reply:
        """Ask with a text or a list of messages. With a JSON Schema or a pydantic class, read `.data`.

        `attach` is a file's value, a `Path`, or a list of them.
        """
        return wait_for(self.achat(prompt, schema, attach=attach))

    async def achat(
        self, prompt: str | Sequence[Message], schema: object = None, *, attach: object = None
    ) -> Reply:
        files = self._attempt.files
        messages = read_conversation([prompt] if isinstance(prompt, str) else prompt, self.name, files)
        messages = with_files(messages, attached(attach, files, "`attach`"))
        checked = None if schema is None else ReplySchema(schema, self._registry.folder)
        # A last reply that the caller wrote is there to be continued. One from the state is finished.
        query = Query(messages, checked, prefills=bool(prompt) and type(prompt[-1]) is dict)
        return await self._registry.ask(self.name, self._attempt, query, alone=False)


class Agents(Mapping[str, BoundAgent]):
    def __init__(self, registry: AgentRegistry, attempt: NodeAttempt) -> None:
        self._registry = registry
        self._attempt = attempt

    def __getitem__(self, name: str) -> BoundAgent:
        self._registry.require(name)
        return BoundAgent(self._registry, self._attempt, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._registry.agents)

    def __len__(self) -> int:
        return len(self._registry.agents)
