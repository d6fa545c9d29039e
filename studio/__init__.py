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
    "studio.graph.kinds": "Retry",
    "studio.graph.termination": "custom_condition max_steps text_match",
    "studio.nodes.context": "Context",
    "studio.runtime.run": "Pause Run RunFailed",
    "studio.sdk.custom_agent": "build_custom_agent",
    "studio.sdk.flow": "Flow",
    "studio.sdk.graph": "StateGraph load",
    "studio.sdk.runner": "GraphRunner",
    "studio.sdk.store": "Store",
}

if TYPE_CHECKING:
    from studio.engine.command import Command, make_command
    from studio.engine.events import Event
    from studio.errors import (
        AlreadyAnswered,
        Conflict,
        ExpressionError,
        GraphError,
        InputError,
        NotFound,
        Problem,
        StateError,
        StoreError,
        StudioError,
        ThreadBusy,
    )
    from studio.graph.agent import Agent
    from studio.graph.channels import Channel
    from studio.graph.fields import END, FINISH, START
    from studio.graph.kinds import Retry
    from studio.graph.termination import custom_condition, max_steps, text_match
    from studio.nodes.context import Context
    from studio.runtime.run import Pause, Run, RunFailed
    from studio.sdk.custom_agent import build_custom_agent
    from studio.sdk.flow import Flow
    from studio.sdk.graph import StateGraph, load
    from studio.sdk.runner import GraphRunner
    from studio.sdk.store import Store

    __version__: str
else:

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


__all__ = [
    "END",
    "FINISH",
    "START",
    "Agent",
    "AlreadyAnswered",
    "Channel",
    "Command",
    "Conflict",
    "Context",
    "Event",
    "ExpressionError",
    "Flow",
    "GraphError",
    "GraphRunner",
    "InputError",
    "NotFound",
    "Pause",
    "Problem",
    "Retry",
    "Run",
    "RunFailed",
    "StateError",
    "StateGraph",
    "Store",
    "StoreError",
    "StudioError",
    "ThreadBusy",
    "build_custom_agent",
    "custom_condition",
    "load",
    "make_command",
    "max_steps",
    "text_match",
]
