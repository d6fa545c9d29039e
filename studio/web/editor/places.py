"""Where in a graph a field is, as the key under which its text is kept, and what a rename makes of that."""

from __future__ import annotations

import json
from typing import NamedTuple

from studio.graph.model import Graph
from studio.web.canvas.rows import edge_id
from studio.web.kit.entries import texts_of
from studio.web.kit.kept_text import Kept, Key

GRAPH = "graph"
SECTIONS = {"nodes": "node", "state": "channel", "agents": "agent", "groups": "group", "triggers": "trigger"}


class Address(NamedTuple):
    """A part of the graph that the subgraph nodes in `path` lead to. The graph itself has no section."""

    path: tuple[str, ...]
    section: str = ""
    name: str = ""

    @classmethod
    def of(cls, key: Key) -> Address:
        return cls(tuple(json.loads(key[1])), key[2], key[3])

    @property
    def key(self) -> Key:
        return GRAPH, json.dumps(self.path), self.section, self.name

    def is_in(self, graph: Graph) -> bool:
        if self.section == "edges":
            return self.name in map(edge_id, graph.edges)
        return not self.section or self.name in getattr(graph, self.section)


def is_rename_done(kept: Kept, graph: Graph) -> bool:
    """Whether this is a new name that was saved as its tab closed, too late for the tab to hear."""
    address, name = Address.of(kept.key), "".join(texts_of(kept.entries)).strip()
    is_name = address.section in SECTIONS and kept.key[-1].lower().endswith("name")
    return is_name and not address.is_in(graph) and address._replace(name=name).is_in(graph)


def describe(key: Key) -> str:
    """Such as: Prompt of the node "write"."""
    if key[0] != GRAPH:
        return key[-1]
    _, section, name = Address.of(key)
    whose = (
        f'the {SECTIONS[section]} "{name}"' if section in SECTIONS else "an edge" if section else "the graph"
    )
    return f"{key[-1]} of {whose}"
