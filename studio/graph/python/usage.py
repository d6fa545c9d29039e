"""Whether running a graph runs any code of the user's."""

from __future__ import annotations

from pydantic import BaseModel

from studio.graph.agent import Agent
from studio.graph.fields import Call, Role, Settings, roles_of


def uses_python(part: object) -> bool:
    """For a graph, without its subgraphs' files, or any part of one. An MCP server counts as code too."""
    if isinstance(part, Call) or callable(part) or (isinstance(part, Agent) and part.tools):
        return True
    if isinstance(part, Settings) and any(
        role in (Role.FUNCTION, Role.SCHEMA) and isinstance(getattr(part, name), str)
        for name, _, role in roles_of(type(part))
    ):
        return True
    if isinstance(part, BaseModel):
        part = vars(part)
    if isinstance(part, dict):
        part = list(part.values())
    return isinstance(part, list | tuple) and any(map(uses_python, part))
