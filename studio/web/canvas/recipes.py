"""A recipe is what it takes to make a node. Palette items carry one, and the canvas's search offers them."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterable
from typing import Any

from nicegui import ui

from studio.diagram import triggers
from studio.graph.fields import Json
from studio.graph.kinds import KINDS, FunctionNode, Node
from studio.graph.model import Graph
from studio.graph.names import free_name
from studio.graph.schedules import zone_names

_MEDIA_TYPE = "application/x-studio-node"
NOTE = {"title": "Note", "hint": "Text on the canvas, for people", "icon": "sticky_note_2", "hue": "#ca8a04"}
TRIGGERS = {
    kind: {"title": triggers.TITLES[kind], "hint": hint, "icon": triggers.ICONS[kind], "hue": triggers.HUE}
    for kind, hint in {
        "schedule": "A trigger that starts the graph at set times",
        "webhook": "A trigger that starts the graph when a request arrives",
    }.items()
}


def recipe(kind: str, name: str | None = None, /, **fields: Any) -> dict[str, Any]:
    return {"kind": kind, "name": name, "fields": fields}


def new_trigger(graph: Graph, kind: str, zone: str | None) -> tuple[str, dict[str, Json]]:
    """The name and the first settings of a trigger from the palette. `zone` is the browser's."""
    name = free_name(kind, graph.triggers)
    if kind == "schedule":
        return name, {"cron": "0 9 * * *", "timezone": zone if zone in zone_names() - {"UTC"} else None}
    # Named after the file, since a project's webhooks share their addresses.
    stem = re.sub(r"[^a-z0-9]+", "_", graph.file.name.partition(".")[0].lower()) if graph.file else ""
    hook = free_name(stem.strip("_") or "hook", {each.webhook or "" for each in graph.triggers.values()})
    return name, {"webhook": hook, "secret_env": "HOOK_SECRET"}


def make_draggable(element: ui.element, kind: str, name: str | None = None, **fields: Any) -> None:
    """Let a palette item be dragged onto the canvas, where it becomes a node with these settings."""
    element.props["draggable"] = "true"
    payload = json.dumps(json.dumps(recipe(kind, name, **fields)))
    element.on("dragstart", js_handler=f"(event) => event.dataTransfer.setData('{_MEDIA_TYPE}', {payload})")


def offers(functions: Iterable[str] = ()) -> list[dict[str, Any]]:
    """Every kind of node, a note, the triggers, then a node for each of the project's functions."""

    def offer(kind: type[Node], title: str, hint: str, made_by: dict[str, Any]) -> dict[str, Any]:
        return {"recipe": made_by, "title": title, "hint": hint, "icon": kind.icon, "hue": kind.hue}

    found = [
        offer(kind, kind.title, (inspect.getdoc(kind) or "").rstrip("."), recipe(name))
        for name, kind in KINDS.items()
    ]
    found.append({**NOTE, "recipe": recipe("note")})
    found += [{**look, "recipe": recipe("trigger", kind)} for kind, look in TRIGGERS.items()]
    for call in functions:
        name = call.rpartition(":")[2]
        found.append(offer(FunctionNode, name, call, recipe("function", name, call=call)))
    return found
