"""Brings a graph file's text up to date by changing only what differs.

Comments, order, quoting and spacing stay as they are, byte for byte. The result is read back and compared
with the graph before it is trusted.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.graph.files.graph_file import is_json, parse_graph
from studio.graph.files.to_data import graph_to_data
from studio.graph.files.yaml_reader import YamlNode
from studio.graph.files.yaml_writer import WIDTH, after, entry, holds_prose, inline, scalar, to_json, to_yaml
from studio.graph.merge import same
from studio.graph.model import Graph

_DASH = re.compile(r"^ *(-)(?=\s|$)", re.MULTILINE)
_parsed = lru_cache(maxsize=2)(parse_graph)  # What one save reads back, the next one patches.


@dataclass(frozen=True)
class _Part:
    """An entry of the new text: the file's entry at `index`, if it has one, changed from `old` to `new`."""

    index: int | None
    key: str | None
    old: Json
    new: Json


def _alike(old: Json, new: Json) -> bool:
    if isinstance(old, dict) and isinstance(new, dict) and old:
        return 2 * sum(new.get(key) == value for key, value in old.items()) > len(old)
    return bool(old == new)


def _mapping_parts(node: YamlNode, old: dict[str, Json], new: dict[str, Json]) -> list[_Part] | None:
    places = {key.text: index for index, key in enumerate(node.keys)}
    if any(key not in new and key not in places for key in old):
        return None  # It came from a `<<`, so it has no line to remove.
    renamed = {
        was: now
        for tag, i, j, k, m in SequenceMatcher(None, list(old), list(new), autojunk=False).get_opcodes()
        if tag == "replace"
        for was, now in zip(list(old)[i:j], list(new)[k:m], strict=False)
        if was not in new and now not in old and now not in places and _alike(old[was], new[now])
    }
    kept: dict[str, _Part] = {}
    for key, index in places.items():
        value, now = old.get(key, node.items[index].value), renamed.get(key, key)
        if now in new or key not in old:  # A default that the file spells out is in neither.
            kept[now] = _Part(index, now, value, new.get(now, value))
    following: dict[str | None, list[_Part]] = {}
    previous = None
    for key, value in new.items():
        if key in kept:
            previous = key
        elif key not in old or not same(old[key], value):
            following.setdefault(previous, []).append(_Part(None, key, None, value))
    return following.get(None, []) + [
        x for key, part in kept.items() for x in (part, *following.get(key, ()))
    ]


def _list_parts(old: list[Json], new: list[Json]) -> list[_Part]:
    parts = []
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
    # A pair, such as a position, keeps its two places.
    for _, i, j, k, m in [("", 0, 2, 0, 2)] if len(old) == len(new) == 2 else matcher.get_opcodes():
        for index, value in enumerate(new[k:m], i):
            parts.append(
                _Part(index, None, old[index], value) if index < j else _Part(None, None, None, value)
            )
    return parts


class _Patcher:
    def __init__(self, text: str, root: YamlNode, as_json: bool) -> None:
        self.text, self.root, self.as_json = text, root, as_json
        # Sections with comments between their entries. One that is emptied stays, for its comments' sake.
        self.sections = {
            item: key.text
            for key, item in zip(root.keys, root.items, strict=True)
            if item.items and not item.flow and re.search(r"\n *#", text[item.start : item.end])
        }

    def patched(self, old: dict[str, Json], new: dict[str, Json]) -> str | None:
        emptied = {key: type(item.value)() for item, key in self.sections.items() if key in old}
        body = self.within(
            self.root, old, new | {key: empty for key, empty in emptied.items() if key not in new}
        )
        return body and self.text[: self.root.start] + body + self.text[self.end(self.root) :]

    def line_end(self, index: int) -> int:
        end = self.text.find("\n", index)
        return len(self.text) if end < 0 else end

    def end(self, node: YamlNode) -> int:
        """Where a value's text ends. A block's includes the comment on its last line."""
        if node.items and not node.flow:
            return self.line_end(self.end(node.items[-1]))
        return node.start + len(self.text[node.start : node.end].rstrip("\n "))

    def inline(self, value: Json) -> str:
        return json.dumps(value, ensure_ascii=False) if self.as_json else inline(value)

    def within(self, node: YamlNode, old: Json, new: Json) -> str | None:
        """The new text of a list or mapping, entry by entry; `None` if it must be written anew."""
        parts = None
        if node.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
            parts = _mapping_parts(node, old, new)
        elif node.kind == "list" and isinstance(old, list) and isinstance(new, list):
            parts = _list_parts(old, new)
        if not node.items or not (parts or (not new and node in self.sections)):
            return None
        return self.flow(node, parts or []) if node.flow else self.block(node, parts or [])

    def flow(self, node: YamlNode, parts: list[_Part]) -> str:
        text, heads = self.text, [part.start for part in node.keys or node.items]
        opening, closing = text[node.start : heads[0]], text[node.items[-1].end : node.end]
        gaps = [text[item.end : head] for item, head in zip(node.items, heads[1:], strict=False)]
        usual = re.sub(r"[ \t]*#.*", "", gaps[0]) if gaps else ", "
        pieces = []
        for part in parts:
            value = self.inline(part.new)
            lead = "" if part.key is None else f"{self.inline(part.key)}: "
            if part.index is not None:
                item = node.items[part.index]
                if part.key is not None and part.key == node.keys[part.index].text and item.end > item.start:
                    lead = text[heads[part.index] : item.start]
                unchanged = same(part.old, part.new)
                value = (
                    text[item.start : item.end]
                    if unchanged
                    else self.within(item, part.old, part.new) or value
                )
            pieces += [gaps[part.index - 1] if part.index else usual, lead + value]
        return opening + "".join(pieces[1:]) + closing

    def heads(self, node: YamlNode) -> list[int]:
        """Where each entry of a block starts: at its key or its dash."""
        if node.keys:
            return [key.start for key in node.keys]
        heads: list[int] = []
        for start in [node.start, *map(self.end, node.items[:-1])]:
            dash = None if not heads and self.text[start] == "-" else _DASH.search(self.text, start)
            heads.append(dash.start(1) if dash else start)
        return heads

    def block(self, node: YamlNode, parts: list[_Part]) -> str:
        text, heads = self.text, self.heads(node)
        ends = [self.line_end(self.end(item)) for item in node.items]
        column = heads[0] - text.rfind("\n", 0, heads[0]) - 1
        lines: list[str] = []
        passed = 0

        def keep_comments(until: int) -> None:
            nonlocal passed
            for index in range(passed, until):
                between = text[ends[index] : heads[index + 1]].split("\n")[1:-1]
                # Of the blank lines around a removed entry, those before it go.
                spare = (
                    index + 1 not in kept and not any(between) and text.startswith("\n\n", ends[index + 1])
                )
                lines.extend([] if spare else between)
            passed = max(passed, until)

        kept = {part.index for part in parts}
        for part in parts:
            if part.index is None:
                lines.append(" " * column + self.fresh(node, part, column))
            else:
                keep_comments(part.index)
                lines.append(" " * column + self.edited(node, part, part.index, heads[part.index], column))
        keep_comments(len(heads) - 1)
        return text[node.start : heads[0]] + "\n".join(lines).lstrip("\n").lstrip(" ")

    def fresh(self, node: YamlNode, part: _Part, column: int) -> str:
        if part.key is None:
            return after("-", part.new, column)
        return entry(part.key, part.new, column, top=node is self.root)

    def edited(self, node: YamlNode, part: _Part, index: int, head: int, column: int) -> str:
        text, item = self.text, node.items[index]
        end = self.end(item)
        lead, old, rest = text[head : item.start], text[item.start : end], text[end : self.line_end(end)]
        if part.key is not None and part.key != node.keys[index].text:
            lead = scalar(part.key, flow=False) + text[node.keys[index].end : item.start]
        if same(part.old, part.new):
            return lead + old + rest
        new = self.within(item, part.old, part.new)
        if new is not None and item.flow and "\n" not in old:
            too_long = len(old) <= WIDTH + 20 < len(new)
            new = None if too_long or holds_prose(part.new) > holds_prose(part.old) else new
        if new is not None:
            return lead + new + rest
        first, newline, others = self.fresh(node, part, column).partition("\n")
        return first + rest + newline + others


def _aliases(node: YamlNode) -> Iterator[YamlNode]:
    if node.kind == "alias":
        yield node
    for item in node.items:
        yield from _aliases(item)


def _candidates(text: str, graph: Graph, data: dict[str, Any]) -> Iterator[str]:
    old, root = _parsed(text, graph.file)
    if root is None:
        comments = text.rstrip("\n") + "\n" * bool(text.strip())
        yield to_json(data) if is_json(graph.file) else comments + to_yaml(data)
        return
    if patched := _Patcher(text, root, is_json(graph.file)).patched(graph_to_data(old), data):
        yield patched
    if aliases := list(_aliases(root)):
        # An edit within an anchor would change all that use it, so each gets a copy of its own.
        for alias in reversed(aliases):
            text = text[: alias.start] + inline(alias.value) + text[alias.end :]
        yield from _candidates(text, graph, data)


def patch_text(text: str, graph: Graph) -> tuple[str, Graph]:
    """`text` changed to describe `graph`, and the graph as read back from it."""
    data = graph_to_data(graph)
    for candidate in _candidates(text, graph, data):
        with suppress(GraphError):
            read = _parsed(candidate, graph.file)[0]
            if same(graph_to_data(read), data):
                return candidate, read
    # The text is laid out in a way that cannot be edited in place. Its comments move to the top.
    comments = "".join(f"{line.strip()}\n" for line in text.split("\n") if line.lstrip().startswith("#"))
    text = to_json(data) if is_json(graph.file) else comments + to_yaml(data)
    return text, parse_graph(text, graph.file)[0]
