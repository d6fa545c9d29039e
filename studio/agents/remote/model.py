"""A model at a provider: its address, its key and its price. `streaming` makes the requests."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from studio.agents.exchange import Identity, Model, OnText, Request, Response, Usage
from studio.agents.loading import aload
from studio.agents.network.places import connection_places
from studio.agents.offline import STAND_IN_SETTINGS
from studio.agents.prices import listed_price, own_price
from studio.agents.recordings.hiding import shown_model
from studio.agents.recordings.recording import check_of
from studio.agents.remote.endpoint import Endpoint
from studio.agents.remote.keys import address_of, key_status_in
from studio.agents.remote.providers import COMPATIBLE, at_address, model_fault, provider_named
from studio.agents.remote.warm import load_sdk
from studio.engine import records
from studio.engine.background import on_network_loop
from studio.errors import AgentError
from studio.graph.agent import Agent
from studio.secrets import Variables, is_secret_name


class RemoteModel(Model):
    _endpoint: Endpoint

    def __init__(self, agent: Agent, folder: Path, given: Mapping[str, str] | None = None) -> None:
        """`given` are variables that win over the environment's, such as a key that is being tried."""
        self._prefix, _, self.name = str(agent.model).partition(":")
        named, fault = provider_named(self._prefix), model_fault(str(agent.model))
        if fault or named is None:
            raise AgentError(str(fault))
        self._named = self._provider = named
        self.provider = named.id
        self._agent = agent
        self._folder, self._given = folder, given
        self._settings = {key: value for key, value in agent.settings.items() if key not in STAND_IN_SETTINGS}

    def identity(self, request: Request, path: records.Path) -> Identity:
        agent, named = self._agent, self._named
        parts = {
            "model": f"{self._prefix}:{self.name}",
            "base_url": agent.base_url,
            "settings": dict(sorted(self._settings.items())) or None,
        }
        variables = Variables(self._folder, self._given)
        names = [*([] if agent.base_url else [named.address_variable]), *(name for _, name in named.options)]
        read = {name: check_of(variables.setting(name)) for name in names if not is_secret_name(name)}
        return Identity(parts, shown_model(parts), read)

    async def prepare(self) -> None:
        # Read anew each time, so that an edit of `.env` serves a runner that already exists.
        self.read_endpoint()
        await aload(load_sdk, self._prefix)
        if host_kind := self._provider.host_kind:
            await aload(load_sdk, host_kind)

    def read_endpoint(self) -> Endpoint:
        variables = Variables(self._folder, self._given)
        address = address_of(self._agent, self._named, variables)
        address = _checked(address) if address else None
        if address is None and self._prefix == COMPATIBLE:
            raise AgentError(f'A model of "{COMPATIBLE}" needs its server\'s address. Give `base_url`.')
        status = key_status_in(self._agent, variables)
        if status.state == "missing":
            raise AgentError(str(status))
        variable = status.variable or ""
        key = variables.secret(variable)
        if key and not (key.isascii() and key.isprintable()):
            raise AgentError(f"{variable} holds characters that no key has. Copy the key again.")
        self._provider = at_address(self._named, address)
        self.provider = self._provider.id
        options = tuple(
            (option, value) for option, name in self._provider.options if (value := variables.setting(name))
        )
        self._endpoint = Endpoint(self.name, address, address or self.provider, variable, key, options)
        return self._endpoint

    def place(self) -> AbstractAsyncContextManager[None]:
        return connection_places().one()

    async def ask(self, request: Request, on_text: OnText) -> Response:
        from studio.agents.remote.streaming import sdk_model

        model = sdk_model(self._provider, self._endpoint)
        return await on_network_loop(model.stream(request, self._settings, on_text))

    def cost(self, usage: Usage) -> Decimal | None:
        if self._agent.price:
            return own_price(self._agent.price, usage)
        price = listed_price(self.provider, self.name, self._endpoint.address, usage)
        if price is None and self.provider != self._named.id:  # a reseller of OpenAI's models
            return listed_price(self._named.id, self.name, self._endpoint.address, usage)
        return price


def _checked(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    raise AgentError(f'The base_url "{address}" is not an address such as "http://localhost:8000/v1".')
