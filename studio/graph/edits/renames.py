"""Renames, which follow through to all that refers to the name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from studio.errors import InputError
from studio.graph.edits.base import T, changed, existing, require_free, shadowed
from studio.graph.edits.notes import notes_following
from studio.graph.fields import Role, roles_of
from studio.graph.mentions import rename_in_agent, rename_in_node, rename_key
from studio.graph.model import Edge, Graph
from studio.graph.termination import Termination


@dataclass(frozen=True)
class _Rename:
    old: str
    new: str

    def key_in(self, parts: Mapping[str, T], what: str) -> dict[str, T]:
        existing(parts, self.old, what)
        require_free(parts.keys() - {self.old}, self.new, what)
        return rename_key(parts, self.old, self.new)

    def of(self, name: T) -> T | str:
        return self.new if name == self.old else name


class RenameNode(_Rename):
    def apply(self, graph: Graph) -> Graph:
        def follow(edge: Edge) -> Edge:
            if self.old not in (edge.source, edge.target):
                return edge
            return edge.model_copy(update={"source": self.of(edge.source), "target": self.of(edge.target)})

        return changed(
            graph,
            nodes=self.key_in(graph.nodes, "node"),
            edges=list(map(follow, graph.edges)),
            layout=rename_key(graph.layout, self.old, self.new),
            notes=notes_following(graph, {self.old: self.new}),
            groups={name: list(map(self.of, members)) for name, members in graph.groups.items()},
            interrupt_before=list(map(self.of, graph.interrupt_before)),
            interrupt_after=list(map(self.of, graph.interrupt_after)),
        )


class RenameChannel(_Rename):
    def apply(self, graph: Graph) -> Graph:
        state, hidden = self.key_in(graph.state, "channel"), shadowed(graph, self.old)
        nodes = {
            name: node if name in hidden else rename_in_node(node, self.old, self.new)
            for name, node in graph.nodes.items()
        }
        if any(nodes[name] is not graph.nodes[name] for name in shadowed(graph, self.new)):
            raise InputError(f'"{self.new}" is what a map calls its item. Choose another name.')
        termination = graph.termination and self._condition(graph.termination)
        agents = {name: rename_in_agent(agent, self.old, self.new) for name, agent in graph.agents.items()}
        output = self.of(graph.output)
        triggers = {
            name: trigger.model_copy(update={"input": rename_key(trigger.input, self.old, self.new)})
            for name, trigger in graph.triggers.items()
            if self.old in trigger.input
        }
        graph = changed(graph, triggers=graph.triggers | triggers) if triggers else graph
        return changed(graph, state=state, nodes=nodes, agents=agents, output=output, termination=termination)

    def _condition(self, condition: Termination) -> Termination:
        parts = {
            key: list(map(self._condition, v)) for key in ("any", "all") if (v := getattr(condition, key))
        }
        return condition.model_copy(update={"channel": self.of(condition.channel), **parts})


class RenameAgent(_Rename):
    def apply(self, graph: Graph) -> Graph:
        nodes = dict(graph.nodes)
        for name, node in graph.nodes.items():
            for attribute, _, role in roles_of(type(node)):
                if role is Role.AGENT and getattr(node, attribute) == self.old:
                    nodes[name] = node.model_copy(update={attribute: self.new})
        return changed(graph, agents=self.key_in(graph.agents, "agent"), nodes=nodes)


class RenameTrigger(_Rename):
    def apply(self, graph: Graph) -> Graph:
        return changed(graph, triggers=self.key_in(graph.triggers, "trigger"))


class RenameGroup(_Rename):
    def apply(self, graph: Graph) -> Graph:
        return changed(graph, groups=self.key_in(graph.groups, "group"))
