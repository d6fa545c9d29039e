"""The models that an agent names."""

from __future__ import annotations

from pathlib import Path

from studio.agents.exchange import Model
from studio.agents.offline import FunctionModel, ScriptedModel
from studio.agents.remote.model import RemoteModel
from studio.graph.agent import SCRIPTED, Agent, Fallback

# Any other setting may be refused by another provider, or hold a secret that is not meant for it.
_PORTABLE_SETTINGS = (
    *("max_tokens", "temperature", "top_p", "stop_sequences", "thinking"),
    *("tool_choice", "parallel_tool_calls", "timeout", "request_timeout", "first_event_timeout"),
)


def model_of(name: str, agent: Agent, folder: Path) -> Model:
    if callable(agent.model):
        return FunctionModel(agent.model, agent.price)
    return ScriptedModel(name, agent) if agent.model == SCRIPTED else RemoteModel(agent, folder)


def models_of(name: str, agent: Agent, folder: Path) -> list[Model]:
    """The models to ask, in order."""
    spares = (_with_model(agent, fallback) for fallback in agent.fallback)
    return [model_of(name, each, folder) for each in (agent, *spares)]


def _with_model(agent: Agent, given: str | Fallback) -> Agent:
    fallback = Fallback(model=given) if isinstance(given, str) else given
    own = dict(fallback)
    if fallback.settings is None:
        own["settings"] = {key: agent.settings[key] for key in _PORTABLE_SETTINGS if key in agent.settings}
    return agent.model_copy(update=own | {"fallback": []})
