"""What is selected, and how it carries over a change of the graph."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from studio.graph.fields import RESERVED
from studio.graph.model import Edge, Graph
from studio.web.canvas.rows import edge_id

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True)
class Selection:
    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    group: str | None = None
    notes: list[str] = field(default_factory=list)
    trigger: str | None = None

    def after(self, old: Graph, new: Graph) -> Selection:
        """The selection after a change: removed parts drop out, and renames and reconnections follow."""
        nodes = [name if name in RESERVED else successor(name, old.nodes, new.nodes) for name in self.nodes]
        edges: list[Edge | None] = [*self.edges]
        if edges and new.edges is not old.edges:
            before, now = set(old.edges), set(new.edges)
            edges = [successor(edge, before, now) for edge in self.edges]
        group = None if self.group is None else successor(self.group, old.groups, new.groups)
        return Selection(
            [name for name in nodes if name is not None],
            [edge for edge in edges if edge is not None],
            group,
            [name for name in self.notes if name in new.notes],
            None if self.trigger is None else successor(self.trigger, old.triggers, new.triggers),
        )

    def row(self) -> dict[str, Any]:
        return {
            "nodes": self.nodes,
            "edges": list(map(edge_id, self.edges)),
            "notes": self.notes,
            "group": self.group,
            "trigger": self.trigger,
        }


def successor(key: T, before: Collection[T], now: Collection[T]) -> T | None:
    """What a key has become: itself, or its replacement if nothing else was added or removed."""
    if key in now or key not in before:
        return key
    newcomers = [other for other in now if other not in before]
    return newcomers[0] if len(newcomers) == 1 and len(now) == len(before) else None
