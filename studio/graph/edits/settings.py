"""Edits of a graph's channels, agents, groups and limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from studio.errors import InputError
from studio.graph.agent import Agent
from studio.graph.channels import Channel
from studio.graph.edits.base import changed, existing, require_free, updated, without
from studio.graph.fields import Json
from studio.graph.files.from_data import make
from studio.graph.model import Graph

_GRAPH_SETTINGS = frozenset(
    {"name", "description", "output", "termination", "max_iterations", "budget"}
    | {"interrupt_before", "interrupt_after", "notify"}
)


@dataclass(frozen=True)
class SetChannel:
    name: str
    fields: Mapping[str, Json] = field(default_factory=dict)

    def apply(self, graph: Graph) -> Graph:
        require_free((), self.name, "channel")
        channel = make(Channel, updated(graph.state.get(self.name), self.fields, graph))
        return changed(graph, state={**graph.state, self.name: channel})


@dataclass(frozen=True)
class RemoveChannel:
    """Removes a channel. Nodes that still use it are left for the checks to point out."""

    name: str

    def apply(self, graph: Graph) -> Graph:
        output = None if graph.output == self.name else graph.output
        return changed(graph, state=without(graph.state, [self.name]), output=output)


@dataclass(frozen=True)
class SetAgent:
    name: str
    fields: Mapping[str, Json] = field(default_factory=dict)

    def apply(self, graph: Graph) -> Graph:
        require_free((), self.name, "agent")
        agent = make(Agent, updated(graph.agents.get(self.name), self.fields, graph))
        return changed(graph, agents={**graph.agents, self.name: agent})


@dataclass(frozen=True)
class RemoveAgent:
    name: str

    def apply(self, graph: Graph) -> Graph:
        return changed(graph, agents=without(graph.agents, [self.name]))


@dataclass(frozen=True)
class SetGroup:
    """Sets a group's members, who leave any other group. A group that is left empty is removed."""

    name: str
    members: Sequence[str]

    def apply(self, graph: Graph) -> Graph:
        require_free((), self.name, "group")
        members = dict.fromkeys(name for name in self.members if name in graph.nodes)
        groups = {name: [n for n in others if n not in members] for name, others in graph.groups.items()}
        groups[self.name] = list(members)
        return changed(graph, groups={name: members for name, members in groups.items() if members})


@dataclass(frozen=True)
class RemoveGroup:
    name: str

    def apply(self, graph: Graph) -> Graph:
        return changed(graph, groups=without(graph.groups, [self.name]))


@dataclass(frozen=True)
class UpdateGraph:
    fields: Mapping[str, Json]

    def apply(self, graph: Graph) -> Graph:
        if unknown := sorted(self.fields.keys() - _GRAPH_SETTINGS):
            raise InputError(f'"{unknown[0]}" is not one of {", ".join(sorted(_GRAPH_SETTINGS))}.')
        checked = make(Graph, updated(None, self.fields, graph))
        return changed(graph, **{key: getattr(checked, key) for key in self.fields})


@dataclass(frozen=True)
class SetInterrupt:
    name: str
    when: Literal["before", "after"]
    on: bool

    def apply(self, graph: Graph) -> Graph:
        existing(graph.nodes, self.name, "node")
        key = f"interrupt_{self.when}"
        names = dict.fromkeys([*getattr(graph, key), self.name])
        return changed(graph, **{key: [name for name in names if self.on or name != self.name]})
