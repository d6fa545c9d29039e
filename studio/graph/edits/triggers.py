"""Edits of a graph's triggers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from studio.graph.edits.base import changed, require_free, updated, without
from studio.graph.fields import Json
from studio.graph.files.from_data import make
from studio.graph.model import Graph
from studio.graph.triggers import Trigger


@dataclass(frozen=True)
class SetTrigger:
    name: str
    fields: Mapping[str, Json] = field(default_factory=dict)

    def apply(self, graph: Graph) -> Graph:
        require_free((), self.name, "trigger")
        trigger = make(Trigger, updated(graph.triggers.get(self.name), self.fields, graph))
        return changed(graph, triggers={**graph.triggers, self.name: trigger})


@dataclass(frozen=True)
class RemoveTrigger:
    name: str

    def apply(self, graph: Graph) -> Graph:
        return changed(graph, triggers=without(graph.triggers, [self.name]))
