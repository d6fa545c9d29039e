"""A model at a provider: its address, its key and its price. `streaming` makes the requests."""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from studio.agents.exchange import Model, OnText, Request, Response, Usage
from studio.agents.keys import key_status
from studio.agents.prices import listed_price, own_price
from studio.agents.providers import PROVIDERS, Endpoint
from studio.engine.background import on_network_loop
from studio.errors import AgentError, did_you_mean
from studio.graph.agent import Agent
from studio.secrets import secret, setting

if TYPE_CHECKING:
    from studio.agents.streaming import Connection


class RemoteModel(Model):
    _connection: Connection
    _endpoint: Endpoint | None = None

    def __init__(self, agent: Agent, folder: Path) -> None:
        prefix, _, self.name = str(agent.model).partition(":")
        if not self.name:
            raise AgentError(
                f'The model "{agent.model}" must be PROVIDER:NAME, like "openai:gpt-5.4", or "scripted".'
            )
        if prefix not in PROVIDERS:
            raise AgentError(
                f'"{prefix}" is not a provider.{did_you_mean(prefix, PROVIDERS)} There are '
                f'{", ".join(PROVIDERS)}; for any compatible server, use "openai:NAME" with `base_url`.'
            )
        self._provider = PROVIDERS[prefix]
        self.provider = self._provider.id
        self._agent = agent
        self._folder = folder
        address = agent.base_url or setting(self._provider.address_variable, folder)
        self._address = _checked(address) if address else self._provider.local_address

    async def prepare(self) -> None:
        # The key is read anew each time, so that one added to `.env` serves a runner that already exists.
        status = key_status(self._agent, self._folder)
        if status.state == "missing":
            raise AgentError(str(status))
        variable = status.variable or ""
        key = secret(variable, self._folder)
        if key and not (key.isascii() and key.isprintable()):
            raise AgentError(f"{variable} holds characters that no key has. Copy the key again.")
        endpoint = Endpoint(self.name, self._address, self._address or self.provider, variable, key)
        if endpoint == self._endpoint:
            return

        async def connect() -> Connection:
            from studio.agents.streaming import Connection  # slow to import, so not on the engine's loop

            return Connection(self._provider, endpoint, self._agent.settings)

        self._connection = await on_network_loop(connect())
        self._endpoint = endpoint

    async def ask(self, request: Request, on_text: OnText) -> Response:
        return await on_network_loop(self._connection.stream(request, on_text))

    def cost(self, usage: Usage) -> Decimal | None:
        if self._agent.price:
            return own_price(self._agent.price, usage)
        return listed_price(self.provider, self.name, self._address, usage)


def _checked(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    raise AgentError(f'The base_url "{address}" is not an address such as "http://localhost:8000/v1".')
