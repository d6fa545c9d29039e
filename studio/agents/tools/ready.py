"""A tool that is ready to be called, whether it is a function or an MCP server's."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from studio.agents.exchange import ToolSpec
from studio.agents.recordings.recording import Asked
from studio.graph.agent import Tool
from studio.graph.fields import Json

Arguments = dict[str, Json]
ToolWork = Callable[[Callable[[], object]], Awaitable[Json]]  # takes a function that makes its `ctx`
# From the tool's name, its arguments, those that a person edited, and the state.
Describe = Callable[[str, Arguments, Arguments, Mapping[str, Json]], Asked]


class BadCall(Exception):
    """The model asked for something that cannot be called. It is told why, and may try again."""


@dataclass(frozen=True)
class ReadyTool:
    spec: ToolSpec
    settings: Tool
    bind: Callable[[Arguments], ToolWork]  # may refuse the arguments
    own_name: str = ""  # as its author wrote it, which a provider may not accept
    checked: Callable[[Arguments], Arguments] | None = None
    """The arguments as the tool will get them. Without it, only the tool's JSON Schema tells."""
    describe: Describe | None = None
    """A call as it is looked up in recordings. Without it, none is recorded."""

    @property
    def name(self) -> str:
        """The name for people."""
        return self.own_name or self.spec.name
