"""A recipe is what it takes to make a node. Palette items carry one, and the canvas's search offers them."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterable
from typing import Any

from nicegui import ui

from studio.graph.kinds import KINDS, FunctionNode, Node

_MEDIA_TYPE = "application/x-studio-node"
NOTE = {"title": "Note", "hint": "Text on the canvas, for people", "icon": "sticky_note_2", "hue": "#ca8a04"}


def recipe(kind: str, name: str | None = None, /, **fields: Any) -> dict[str, Any]:
    return {"kind": kind, "name": name, "fields": fields}


def make_draggable(element: ui.element, kind: str, name: str | None = None, **fields: Any) -> None:
    """Let a palette item be dragged onto the canvas, where it becomes a node with these settings."""
    element.props["draggable"] = "true"
    payload = json.dumps(json.dumps(recipe(kind, name, **fields)))
    element.on("dragstart", js_handler=f"(event) => event.dataTransfer.setData('{_MEDIA_TYPE}', {payload})")


def offers(functions: Iterable[str] = ()) -> list[dict[str, Any]]:
    """Every kind of node, a note, then a node for each of the project's functions."""

    def offer(kind: type[Node], title: str, hint: str, made_by: dict[str, Any]) -> dict[str, Any]:
        return {"recipe": made_by, "title": title, "hint": hint, "icon": kind.icon, "hue": kind.hue}

    found = [
        offer(kind, kind.title, (inspect.getdoc(kind) or "").rstrip("."), recipe(name))
        for name, kind in KINDS.items()
    ]
    found.append({**NOTE, "recipe": recipe("note")})
    for call in functions:
        name = call.rpartition(":")[2]
        found.append(offer(FunctionNode, name, call, recipe("function", name, call=call)))
    return found
