"""A model at a provider: its address, its key and its price. `streaming` makes the requests."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from studio.agents.exchange import Model, OnText, Request, Response, Usage
from studio.agents.keys import key_status_in
from studio.agents.loading import aload
from studio.agents.places import connection_places
from studio.agents.prices import listed_price, own_price
from studio.agents.providers import PROVIDERS, Endpoint
from studio.agents.warm import load_sdk
from studio.engine.background import on_network_loop
from studio.errors import AgentError, did_you_mean
from studio.graph.agent import Agent
from studio.secrets import Variables


class RemoteModel(Model):
    _endpoint: Endpoint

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
        self._prefix, self._provider = prefix, PROVIDERS[prefix]
        self.provider = self._provider.id
        self._agent = agent
        self._folder = folder

    async def prepare(self) -> None:
        # Read anew each time, so that an edit of `.env` serves a runner that already exists.
        self._endpoint = self._read_endpoint()
        await aload(load_sdk, self._prefix)

    def _read_endpoint(self) -> Endpoint:
        variables = Variables(self._folder)
        address = self._agent.base_url or variables.setting(self._provider.address_variable)
        address = _checked(address) if address else self._provider.local_address
        status = key_status_in(self._agent, variables)
        if status.state == "missing":
            raise AgentError(str(status))
        variable = status.variable or ""
        key = variables.secret(variable)
        if key and not (key.isascii() and key.isprintable()):
            raise AgentError(f"{variable} holds characters that no key has. Copy the key again.")
        return Endpoint(self.name, address, address or self.provider, variable, key)

    def place(self) -> AbstractAsyncContextManager[None]:
        return connection_places().one()

    async def ask(self, request: Request, on_text: OnText) -> Response:
        from studio.agents.streaming import sdk_model

        model = sdk_model(self._provider, self._endpoint)
        return await on_network_loop(model.stream(request, self._agent.settings, on_text))

    def cost(self, usage: Usage) -> Decimal | None:
        if self._agent.price:
            return own_price(self._agent.price, usage)
        return listed_price(self.provider, self.name, self._endpoint.address, usage)


def _checked(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    raise AgentError(f'The base_url "{address}" is not an address such as "http://localhost:8000/v1".')
