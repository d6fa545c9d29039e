"""Whether an agent's API key is set, and where."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from studio.agents.providers import PROVIDERS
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
    provider = PROVIDERS.get(agent.model.partition(":")[0]) if isinstance(agent.model, str) else None
    if provider is None:
        return KeyStatus("not needed")
    names = (agent.api_key_env,) if agent.api_key_env else provider.key_variables
    for name in names:
        if variables.setting(name):
            return KeyStatus("found", name, "environment" if os.environ.get(name, "").strip() else ".env")
    own_server = agent.base_url or variables.setting(provider.address_variable) or provider.local_address
    return KeyStatus("not needed" if own_server and not agent.api_key_env else "missing", names[0])
