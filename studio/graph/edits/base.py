"""The `Edit` protocol, and the functions that all edits share."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from studio.errors import InputError, NotFound
from studio.graph.fields import RESERVED, Json, Settings
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import MapNode
from studio.graph.model import Graph
from studio.graph.structure import Structure

T = TypeVar("T")


class Edit(Protocol):
    def apply(self, graph: Graph) -> Graph: ...


def changed(graph: Graph, **parts: Any) -> Graph:
    return graph.model_copy(update=parts)


def existing(parts: Mapping[str, T], name: str, what: str) -> T:
    if name not in parts:
        raise NotFound(f'There is no {what} "{name}". It may have been renamed or removed.')
    return parts[name]


def require_free(parts: Container[str], name: str, what: str) -> None:
    if not name.strip():
        raise InputError(f"The {what} needs a name.")
    if what == "node" and name in RESERVED:
        raise InputError(f"{name} is reserved. Choose another name.")
    if name in parts:
        raise InputError(f'The {what} "{name}" exists already. Choose another name.')


def without(parts: Mapping[str, T], names: Container[str]) -> dict[str, T]:
    return {name: part for name, part in parts.items() if name not in names}


def updated(part: Settings | None, fields: Mapping[str, Json], graph: Graph) -> dict[str, Json]:
    data = settings_to_data(part, graph.folder) if part else {}
    return {key: value for key, value in {**data, **fields}.items() if value is not None}


def shadowed(graph: Graph, name: str) -> set[str]:
    """The nodes for which `name` is the item of a map."""
    maps = [key for key, node in graph.nodes.items() if isinstance(node, MapNode) and node.as_ == name]
    inside = Structure(graph).inside if maps else {}
    return {member for key in maps for member in inside[key]}


@dataclass(frozen=True)
class Become:
    """An edit that was worked out beforehand, off the event loop, on the revision that it is applied to."""

    graph: Graph

    def apply(self, graph: Graph) -> Graph:
        return self.graph


@dataclass(frozen=True)
class Batch:
    """Several edits that succeed, fail and are undone together."""

    edits: Sequence[Edit]

    def apply(self, graph: Graph) -> Graph:
        for edit in self.edits:
            graph = edit.apply(graph)
        return graph
