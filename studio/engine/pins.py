"""Pinned outputs, which take the place of a work node's run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from studio.engine.channels import Channels, Mode
from studio.engine.writes import Write
from studio.errors import StudioError
from studio.graph.fields import Json

Address: TypeAlias = tuple[str, ...]  # the subgraph nodes that lead to a node, then its name

# How a value is written, if not through its channel's reducer. `extend` adds a list's items to a list that is
# otherwise appended to or replaced, as a subgraph does to one that it shares, or an llm node to its messages.
Way: TypeAlias = Literal["extend", "replace"]


class PinMisfit(StudioError):
    """The graph or the state no longer takes a pinned output."""


@dataclass(frozen=True)
class NodeOutput:
    """What a node gave: its updates before any reducer, and where it jumped to, if it did."""

    updates: Mapping[str, Json] = field(default_factory=dict)
    goto: list[str] | None = None
    ways: Mapping[str, Way] = field(default_factory=dict)

    def writes(
        self, channels: Channels, state: Mapping[str, Json], variables: Mapping[str, object]
    ) -> list[Write]:
        writes = []
        for name, value in self.updates.items():
            way = self.ways.get(name)
            mode: Mode = "reduce" if way is None else "turn" if way == "extend" else "replace"
            if way == "extend" and not channels.collects(name):
                if not isinstance(earlier := state.get(name) or [], list) or not isinstance(value, list):
                    raise PinMisfit(f'The pin adds items to "{name}", so both must be lists.')
                value = [*earlier, *value]
            writes += channels.writes("The pin", {name: value}, state, mode, variables)
        return writes


def for_a_thread(outputs: Iterable[tuple[Iterable[Address], NodeOutput]]) -> list[Json] | None:
    """Outputs, each with the addresses of its node, as a thread stores them."""
    return [{"at": list(map(list, at)), "output": vars(output)} for at, output in outputs] or None


def of_a_thread(stored: list[Json] | None) -> dict[Address, NodeOutput]:
    return {tuple(at): NodeOutput(**each["output"]) for each in stored or () for at in each["at"]}
