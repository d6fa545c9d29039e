"""Giving agents a real model: its address and key, a test of both, and the edit that applies them."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from itertools import chain, count
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from studio.agents.choosing.offers import Offer, offer_for
from studio.agents.choosing.served import served_models
from studio.agents.choosing.switching import FREE, switch
from studio.agents.probe import Probe, probe
from studio.agents.remote.keys import KeyStatus, key_status
from studio.agents.remote.model import RemoteModel
from studio.errors import InputError, StoreError
from studio.graph import edits
from studio.graph.agent import Agent
from studio.graph.edits.base import existing
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.secrets import Variables, dotenv_for
from studio.service.studio import Studio
from studio.service.workspace.key_file import save_key
from studio.store import probes

_REQUEST_PATH = re.compile(r"(/chat/completions|/responses|/models)?/*$")


def checked_address(typed: str, offer: Offer) -> str | None:
    """The `base_url` for what was typed, such as `localhost:1234`. `None` is the provider's usual one."""
    if not (text := typed.strip()):
        return None
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        is_valid = parts.scheme in ("", "http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not text.isprintable() or " " in text:
        raise InputError("Give an address, such as http://localhost:8080/v1.")
    if parts.username is not None or re.search(r"key|token|secret", parts.query, re.IGNORECASE):
        raise InputError("The address is saved in the graph's file, so leave the key or password out of it.")
    path = _REQUEST_PATH.sub("", parts.path, count=1) or ("/v1" if offer.is_server else "")
    scheme = parts.scheme or ("http" if _is_nearby(parts) else "https")
    return parts._replace(scheme=scheme, path=path, fragment="").geturl()


def _is_nearby(address: SplitResult) -> bool:
    host = address.hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_private
    return "." not in host or host.endswith((".local", ".internal"))


@dataclass(frozen=True)
class Connection:
    """What the user has chosen."""

    offer: Offer
    model: str = ""
    address: str | None = None
    is_free: bool = False
    key: str = field(default="", repr=False)  # as pasted. Without one, a key that is already set is used.


@dataclass(frozen=True)
class KeyPlace:
    """Where a connection's key is, and where a pasted one would go. It holds no key."""

    status: KeyStatus
    variable: str  # for a pasted key
    instead_of: str | None  # the variable that it would have gone to, were that not the environment's
    file: Path


class Connector:
    """Connects some agents of one graph. The first of `names` is the one that is tested."""

    def __init__(self, studio: Studio, graph: Graph, names: Sequence[str], connection: Connection) -> None:
        if studio.unattended:
            raise InputError("`studio serve` changes no graph and no key. To edit, run `studio edit`.")
        self._studio, self._graph, self._names, self._connection = studio, graph, names, connection
        self._model = f"{connection.offer.prefix}:{connection.model or 'any'}"
        self._usual = key_status(Agent(model=self._model, base_url=connection.address), graph.folder)
        self.key_place = self._find_key()

    def edit(self) -> edits.Edit:
        connection, place = self._connection, self.key_place
        if connection.key:
            is_usual = place.variable == connection.offer.provider.key_variables[0]
            variable = None if is_usual else place.variable
        else:
            variable = None if place.status == self._usual else place.status.variable
        chosen = {"base_url": connection.address, "api_key_env": variable}
        return _Connect(self._names, self._model, chosen, connection.is_free)

    async def served_models(self) -> list[str]:
        agent, given = self._trial()
        return await served_models(RemoteModel(agent, self._graph.folder, given).read_endpoint())

    async def test(self) -> Probe:
        return await try_agent(self._studio, self._graph, self._names[0], *self._trial())

    async def save_key(self) -> None:
        """Save the pasted key, if there is one."""
        if key := self._connection.key:
            variable = self.key_place.variable
            await asyncio.to_thread(save_key, self._studio.project, self._graph.folder, variable, key)

    def _trial(self) -> tuple[Agent, dict[str, str]]:
        """The first agent as it would be, and the pasted key. Nothing is saved."""
        agent, key = self.edit().apply(self._graph).agents[self._names[0]], self._connection.key
        return agent, {self.key_place.variable: key} if key else {}

    def _find_key(self) -> KeyPlace:
        offer, address, folder = self._connection.offer, self._connection.address, self._graph.folder
        status, own = self._usual, self._variable_in_use()
        if own is None and address and status.variable in offer.provider.key_variables:
            own = _variable_for(address)  # One server's key must not replace, or be sent to, another's.
        if own and Variables(folder).setting(own):
            status = key_status(Agent(model=self._model, api_key_env=own), folder)
        wanted = own or status.variable or ""
        # The environment wins over `.env`, so a key saved under one of its names would never be used.
        names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
        variable = next(name for name in names if not os.environ.get(name, "").strip())
        return KeyPlace(
            status, variable, None if variable == wanted else wanted, dotenv_for(variable, folder)
        )

    def _variable_in_use(self) -> str | None:
        """The variable that an agent which is connected to the same place names."""
        agents, here = self._graph.agents, (self._connection.offer, self._connection.address)
        for name in (*self._names, *agents):
            agent = agents.get(name)
            if agent and (offer_for(agent.model), agent.base_url) == here:
                return agent.api_key_env if (agent.api_key_env or "").isidentifier() else None
        return None


def _variable_for(address: str) -> str:
    stem = re.sub(r"[^A-Z0-9]+", "_", urlsplit(address).netloc.upper()).strip("_")
    return f"{'' if stem[:1].isalpha() else 'HOST_'}{stem}_API_KEY"


@dataclass(frozen=True)
class _Connect:
    names: Sequence[str]
    model: str
    chosen: Mapping[str, Json]
    is_free: bool

    def apply(self, graph: Graph) -> Graph:
        for name in self.names:
            agent = existing(graph.agents, name, "agent")
            fields = switch(agent, self.model).fields | dict(self.chosen)
            if self.is_free or agent.price == FREE:
                fields["price"] = FREE.model_dump() if self.is_free else None
            graph = edits.SetAgent(name, fields).apply(graph)
        return graph


async def try_agent(
    studio: Studio, graph: Graph, name: str, agent: Agent, given: Mapping[str, str] | None = None
) -> Probe:
    """Send one small request, and enter it in the ledger."""
    path = studio.project.relative(graph.file) if graph.file else ""
    result = await probe(agent, graph.folder, name, given)
    if result.charge is not None:
        try:
            await asyncio.to_thread(probes.record, studio.database, result.charge, path)
        except StoreError as error:
            return replace(result, message=f"{result.message} It is not in the ledger. {error}")
    return result
