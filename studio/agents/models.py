"""The models that an agent names."""

from __future__ import annotations

from pathlib import Path

from studio.agents.exchange import Model
from studio.agents.offline import FunctionModel, ScriptedModel
from studio.agents.remote import RemoteModel
from studio.graph.agent import SCRIPTED, Agent


def model_of(name: str, agent: Agent, folder: Path) -> Model:
    if callable(agent.model):
        return FunctionModel(agent.model, agent.price)
    return ScriptedModel(name, agent) if agent.model == SCRIPTED else RemoteModel(agent, folder)


def models_of(name: str, agent: Agent, folder: Path) -> list[Model]:
    """The models to ask, in order."""
    return [model_of(name, agent, folder)]
