"""Edits of the notes on the canvas."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from studio.graph.edits.base import changed, require_free, updated, without
from studio.graph.fields import Json
from studio.graph.files.from_data import make
from studio.graph.model import Graph, Note


@dataclass(frozen=True)
class SetNote:
    """Adds a note, or changes some of its settings."""

    name: str
    fields: Mapping[str, Json]

    def apply(self, graph: Graph) -> Graph:
        require_free((), self.name, "note")
        note = make(Note, updated(graph.notes.get(self.name), self.fields, graph))
        return changed(graph, notes={**graph.notes, self.name: note})


@dataclass(frozen=True)
class RemoveNotes:
    names: Collection[str]

    def apply(self, graph: Graph) -> Graph:
        return changed(graph, notes=without(graph.notes, self.names))


def notes_following(graph: Graph, successors: Mapping[str, str | None]) -> dict[str, Note]:
    """The graph's notes once some nodes have new names, or with `None` are gone."""
    followed = {
        name: note.model_copy(update={"node": successors[note.node]})
        for name, note in graph.notes.items()
        if note.node is not None and note.node in successors
    }
    return graph.notes | followed if followed else graph.notes
