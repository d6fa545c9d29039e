"""The edits that the canvas makes to notes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from studio.diagram.geometry import Point
from studio.graph.edits import Edit, RemoveNotes, SetNote, free_name
from studio.graph.model import Graph


def written(graph: Graph, gesture: Mapping[str, Any]) -> tuple[str, Edit]:
    """The name of the note that was typed in, and the edit.

    If someone else has changed or removed that note meanwhile, the text goes into a new one. Neither is lost.
    """
    name, text = gesture["name"], gesture["text"]
    old = graph.notes.get(name)
    is_ours = old is not None and old.text in (gesture["was"], text)
    if gesture["done"] and not text.strip():
        return name, RemoveNotes([name] if is_ours else [])
    if is_ours:
        return name, SetNote(name, {"text": text})
    x, y = gesture["at"]
    at = (round(x + (old.width + 20 if old else 0)), round(y))
    name = free_name("note", graph.notes)
    node = gesture["node"] if gesture["node"] in graph.nodes else None
    return name, SetNote(name, {"text": text, "node": node, "at": at, "width": gesture["width"]})


def carried(graph: Graph, places: Mapping[str, Point], moves: Mapping[str, Point]) -> dict[str, Point]:
    """Where the notes about moved nodes go. One with no position of its own follows by itself."""
    return {
        name: (
            note.at[0] + moves[note.node][0] - places[note.node][0],
            note.at[1] + moves[note.node][1] - places[note.node][1],
        )
        for name, note in graph.notes.items()
        if note.at and note.node and note.node in moves and note.node in places
    }


def placed(graph: Graph, corners: Mapping[str, Point | None]) -> list[Edit]:
    """Edits that put notes at these corners, or with `None` back where the layout finds room."""
    return [
        SetNote(name, {"at": at and (round(at[0]), round(at[1]))})
        for name, at in corners.items()
        if name in graph.notes
    ]


def about(graph: Graph, nodes: Collection[str]) -> list[str]:
    return [name for name, note in graph.notes.items() if note.node in nodes]
