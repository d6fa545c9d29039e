"""An agent's settings: a model, its instructions and its tools."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from studio.graph.fields import Function, Settings

SCRIPTED = "scripted"


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Tool(Settings):
    """A Python function (`call`) or the tools of an MCP server (`mcp`: a command or an address)."""

    call: str | Function | None = None
    mcp: str | None = None
    approval: bool = False
    """A person approves each call before it is made."""


class Agent(Settings):
    """A model with its instructions and tools."""

    model: str | Function = ""
    """`PROVIDER:NAME`, or `scripted` for an offline stand-in."""
    instructions: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """Passed to the model: `temperature`, `max_tokens` and the like."""
    base_url: str | None = None
    api_key_env: str | None = None
    """The name of the environment variable that holds the key."""
    price: Price | None = None
    max_tool_rounds: int = Field(default=10, ge=1)
    tools: list[str | Tool | Function] = Field(default_factory=list)
    replies: list[Any] = Field(default_factory=list)
    """What a scripted stand-in says, in order."""
