"""Whether an agent's API key is set, and where."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from studio.agents.remote.providers import Provider, at_address, provider_named
from studio.graph.agent import Agent
from studio.secrets import Variables


@dataclass(frozen=True)
class KeyStatus:
    """Whether an agent has its key. It never holds the key itself."""

    state: Literal["found", "missing", "not needed"]
    variable: str | None = None
    source: Literal["environment", ".env"] | None = None

    def __str__(self) -> str:
        if self.state == "found":
            return f"{self.variable} is set in {'.env' if self.source == '.env' else 'the environment'}."
        if self.state == "missing" and not (self.variable or "").isidentifier():  # it may be the key itself
            return "`api_key_env` takes the name of a variable. Put the key itself in the project's .env."
        if self.state == "missing":
            return f"The key is missing. Set {self.variable} in the environment or in the project's .env."
        return "No key is needed."


def key_status(agent: Agent, folder: Path) -> KeyStatus:
    return key_status_in(agent, Variables(folder))


def key_status_in(agent: Agent, variables: Variables) -> KeyStatus:
    named = provider_named(agent.model.partition(":")[0]) if isinstance(agent.model, str) else None
    if named is None:
        return KeyStatus("not needed")
    address = address_of(agent, named, variables)
    names = (agent.api_key_env,) if agent.api_key_env else at_address(named, address).key_variables
    for name in names:
        if variables.setting(name):
            return KeyStatus("found", name, "environment" if os.environ.get(name, "").strip() else ".env")
    # An address stands for a server of one's own, except where every account has one, as at Azure.
    optional = named.signs_in or (address and not (named.options and named.serves(address)))
    return KeyStatus("not needed" if optional and not agent.api_key_env else "missing", names[0])


def address_of(agent: Agent, provider: Provider, variables: Variables) -> str | None:
    return agent.base_url or variables.setting(provider.address_variable) or provider.local_address
