"""An agent's settings: a model, its instructions and its tools."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from studio.graph.fields import Function, Name, Settings

SCRIPTED = "scripted"


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Fallback(Settings):
    """A model to ask when the agent's own is down. It shares no address, key or price with that one."""

    model: str
    settings: dict[str, Any] | None = None
    """The default is those of the agent's settings that every provider takes."""
    base_url: str | None = None
    api_key_env: str | None = None
    price: Price | None = None


class ToolApproval(Settings):
    """Which calls of a tool wait for a person, and what that person sees and may change."""

    when: str | None = None
    """An expression over the call's arguments and `state`. Without it, every call waits."""
    show: list[str] = Field(default_factory=list)
    """Channels that the person reads."""
    edit: list[str] = Field(default_factory=list)
    """Arguments that the person may change."""


class Tool(Settings):
    """A Python function (`call`) or the tools of an MCP server (`mcp`: a command or an address)."""

    call: str | Function | None = None
    mcp: str | None = None
    approval: bool | ToolApproval = False
    """A person approves each call before it is made."""
    headers: dict[str, Name] = Field(default_factory=dict)
    """For an MCP server's address. Use `{{ env.NAME }}` for a secret: it is never stored."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds allowed for each call."""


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
    replies_to: dict[str, Any] = Field(default_factory=dict)
    """What it says instead, when the question or the name of an attached file contains the text."""
    fallback: list[str | Fallback] = Field(default_factory=list)
    """Models to ask, in order, when the provider is down or stays rate-limited."""
