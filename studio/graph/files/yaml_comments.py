"""Finds a file's comments, which the parser skips, and the settings that must stay for their sake."""

from __future__ import annotations

import re
from collections.abc import Iterator

from studio.graph.agent import Agent
from studio.graph.channels import Channel
from studio.graph.fields import Json, Settings
from studio.graph.files.yaml_reader import YamlNode
from studio.graph.kinds import KINDS
from studio.graph.model import Edge, Graph, Note
from studio.graph.triggers import Trigger

_COMMENT = re.compile(r"[ \t]*(?<![^\s,\[\]{}])#.*")
# What stands before a scalar's own text: its anchor and tag, and a block's `|` or `>`.
_HEADER = re.compile(r"(?:[&!]\S*(?:\s+#.*)*\s*)*(?:[|>][-+\d]*.*)?")
_SECTIONS: dict[str, type[Settings]] = {
    "state": Channel,
    "agents": Agent,
    "edges": Edge,
    "notes": Note,
    "triggers": Trigger,
}


def _scalars(node: YamlNode) -> Iterator[YamlNode]:
    if node.kind == "scalar":
        yield node
    for index, item in enumerate(node.items):
        if node.keys:
            yield node.keys[index]
        yield from _scalars(item)


def comments_in(text: str, node: YamlNode | None, start: int, end: int) -> list[re.Match[str]]:
    """The comments in a stretch of text that holds no value but `node`, each with the spaces before it."""
    found: list[re.Match[str]] = []
    if text.find("#", start, end) < 0:
        return found
    for each in _scalars(node) if node else ():
        header = _HEADER.match(text, each.start, each.end)
        found += _COMMENT.finditer(text, start, header.end() if header else each.start)
        start = max(start, each.end)
    return [*found, *_COMMENT.finditer(text, start, end)]


def settings_of(path: tuple[str | None, ...], data: Json) -> type[Settings] | None:
    """The class of the graph, node, channel or the like that stands at `path`."""
    if not path:
        return Graph
    if len(path) != 2 or not isinstance(data, dict):
        return None
    if path[0] == "nodes":
        return KINDS.get(kind) if isinstance(kind := data.get("kind"), str) else None
    return _SECTIONS.get(path[0] or "")


def defaults_of(settings: type[Settings]) -> dict[str, Json]:
    """By key, the defaults that a file can spell out."""
    fields = {field.alias or name: field for name, field in settings.model_fields.items()}
    defaults = {
        key: field.get_default(call_default_factory=True)
        for key, field in fields.items()
        if not field.is_required()
    }
    return {
        key: value
        for key, value in defaults.items()
        if value is None or isinstance(value, str | int | float | list | dict)
    }
