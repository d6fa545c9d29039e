"""A channel: one named value of a graph's state."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from studio.graph.fields import Call, Function, Settings

ChannelType = Literal["any", "string", "number", "integer", "boolean", "list", "object", "messages"]
ReducerName = Literal["replace", "append", "extend", "merge", "add"]


class Channel(Settings):
    """One named value of the state, and how writes to it combine."""

    type: ChannelType = "any"
    default: Any = None
    """What the channel reads as until it is written."""
    reducer: ReducerName | Call | Function | None = None
    """How a write combines with the value: `extend` for messages, else `replace`."""
    keep: int | None = Field(default=None, ge=1)
    """Keep only the last so many items of a list."""
    required: bool = False
    """A run cannot start without it as input."""
    description: str | None = None

    @property
    def effective_reducer(self) -> ReducerName | Call | Function:
        return self.reducer or ("extend" if self.type == "messages" else "replace")
