"""Graph Studio: a visual editor and a durable engine for agent graphs.

The names here, and those of `studio.workflows`, are the public interface. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "studio.engine.command": "Command make_command",
    "studio.engine.events": "Event",
    "studio.errors": "AlreadyAnswered Conflict ExpressionError GraphError InputError NotFound Problem "
    "StateError StoreError StudioError ThreadBusy",
    "studio.graph.agent": "Agent",
    "studio.graph.channels": "Channel",
    "studio.graph.fields": "END FINISH START",
    "studio.graph.file_values": "FileValue",
    "studio.graph.kinds": "Retry",
    "studio.graph.termination": "custom_condition max_steps text_match",
    "studio.graph.triggers": "Trigger",
    "studio.nodes.context": "Context",
    "studio.runtime.run": "Pause Run RunFailed",
    "studio.sdk.custom_agent": "build_custom_agent",
    "studio.sdk.flow": "Flow",
    "studio.sdk.graph": "StateGraph load",
    "studio.sdk.runner": "GraphRunner",
    "studio.sdk.store": "Store",
    "studio.service.evals.evaluating": "evaluate",
}

if TYPE_CHECKING:
    from studio.engine.command import Command as Command
    from studio.engine.command import make_command as make_command
    from studio.engine.events import Event as Event
    from studio.errors import AlreadyAnswered as AlreadyAnswered
    from studio.errors import Conflict as Conflict
    from studio.errors import ExpressionError as ExpressionError
    from studio.errors import GraphError as GraphError
    from studio.errors import InputError as InputError
    from studio.errors import NotFound as NotFound
    from studio.errors import Problem as Problem
    from studio.errors import StateError as StateError
    from studio.errors import StoreError as StoreError
    from studio.errors import StudioError as StudioError
    from studio.errors import ThreadBusy as ThreadBusy
    from studio.graph.agent import Agent as Agent
    from studio.graph.channels import Channel as Channel
    from studio.graph.fields import END as END
    from studio.graph.fields import FINISH as FINISH
    from studio.graph.fields import START as START
    from studio.graph.file_values import FileValue as FileValue
    from studio.graph.kinds import Retry as Retry
    from studio.graph.termination import custom_condition as custom_condition
    from studio.graph.termination import max_steps as max_steps
    from studio.graph.termination import text_match as text_match
    from studio.graph.triggers import Trigger as Trigger
    from studio.nodes.context import Context as Context
    from studio.runtime.run import Pause as Pause
    from studio.runtime.run import Run as Run
    from studio.runtime.run import RunFailed as RunFailed
    from studio.sdk.custom_agent import build_custom_agent as build_custom_agent
    from studio.sdk.flow import Flow as Flow
    from studio.sdk.graph import StateGraph as StateGraph
    from studio.sdk.graph import load as load
    from studio.sdk.runner import GraphRunner as GraphRunner
    from studio.sdk.store import Store as Store
    from studio.service.evals.evaluating import evaluate as evaluate

    __version__: str
else:
    __all__ = sorted(" ".join(_HOMES.values()).split())

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(home), name)
                return globals()[name]
        if name == "workflows":
            return import_module("studio.workflows")
        if name == "__version__":
            return import_module("importlib.metadata").version("graph-studio")
        raise AttributeError(f"module 'studio' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
