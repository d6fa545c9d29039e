"""Brings a graph file's text up to date by changing only what differs.

Comments, order, quoting and spacing stay as they are, byte for byte. The result is read back and compared
with the graph before it is trusted.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from studio.errors import GraphError
from studio.graph.fields import Json
from studio.graph.files.graph_file import is_json, parse_graph
from studio.graph.files.to_data import graph_to_data
from studio.graph.files.yaml_comments import comments_in, defaults_of, settings_of
from studio.graph.files.yaml_matching import Part, list_parts, mapping_parts
from studio.graph.files.yaml_reader import MERGE, YamlNode, parse_yaml
from studio.graph.files.yaml_writer import WIDTH, after, entry, holds_prose, inline, scalar, to_json, to_yaml
from studio.graph.merge import same
from studio.graph.model import Graph

_DASH = re.compile(r"^ *(-)(?=\s|$)", re.MULTILINE)
_COMMENT = re.compile(r"[ \t]*#.*")
_parsed = lru_cache(maxsize=2)(parse_graph)  # What one save reads back, the next one patches.

Place = tuple[str | None, ...]  # the keys that lead to a value, with `None` for a list's item


class _Patcher:
    """With `quoting`, it writes no `|` block, which would swallow a deeply indented comment after it."""

    def __init__(self, text: str, root: YamlNode, as_json: bool, quoting: bool) -> None:
        self.text, self.root, self.as_json, self.quoting = text, root, as_json, quoting
        # Sections with comments between their entries. One that is emptied stays, for its comments' sake.
        self.sections = {
            item: key.text
            for key, item in zip(root.keys, root.items, strict=True)
            if item.items and not item.flow and re.search(r"\n *#", text[item.start : item.end])
        }

    def patched(self, old: dict[str, Json], new: dict[str, Json]) -> str | None:
        emptied = {key: type(item.value)() for item, key in self.sections.items() if key in old}
        new = new | {key: empty for key, empty in emptied.items() if key not in new}
        body = self.within(self.root, old, new, ())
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

    def within(self, node: YamlNode, old: Json, new: Json, place: Place) -> str | None:
        """The new text of a list or mapping, entry by entry; `None` if it must be written anew."""
        parts = None
        if node.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
            parts = mapping_parts(node, *self.spelled_out(node, old, new, place))
        elif node.kind == "list" and isinstance(old, list) and isinstance(new, list):
            parts = list_parts(old, new)
        if not node.items or not (parts or (not new and node in self.sections)):
            return None
        return (self.flow if node.flow else self.block)(node, parts or [], place)

    def spelled_out(
        self, node: YamlNode, old: dict[str, Json], new: dict[str, Json], place: Place
    ) -> tuple[dict[str, Json], dict[str, Json]]:
        """Both values, with the defaults that concern the file.

        A cleared setting stays as its default if it has a comment, since it is often about to be typed anew.
        A default that a node's new kind does not know has to go.
        """
        if (settings := settings_of(place, new)) is None:
            return old, new
        old, new, defaults = dict(old), dict(new), defaults_of(settings)
        for index, (key, item) in enumerate(zip(node.keys, node.items, strict=True)):
            if key.text in new:
                continue
            if key.text in old and key.text in defaults and self.has_comment(node, index):
                new[key.text] = defaults[key.text]
            elif key.text not in (*defaults, MERGE) and settings is not settings_of(place, old):
                old.setdefault(key.text, item.value)
        return old, new

    def has_comment(self, node: YamlNode, index: int) -> bool:
        item = node.items[index]
        end = self.line_end(self.end(item))
        if node.flow:
            end = min(end, node.keys[index + 1].start if index + 1 < len(node.keys) else node.end)
        return bool(comments_in(self.text, item, node.keys[index].end, end))

    def flow(self, node: YamlNode, parts: list[Part], place: Place) -> str:
        text, heads = self.text, [part.start for part in node.keys or node.items]
        # Gap n comes before entry n. The comment on its first line belongs to the entry before.
        starts, ends = [node.start, *(item.end for item in node.items)], [*heads, node.end]
        gaps = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        usual = re.sub(r"\s*#.*", "", gaps[1]) if len(heads) > 1 else ", "
        kept, last = {part.index for part in parts}, len(heads)
        margin = "\n" + " " * (heads[0] - text.rfind("\n", 0, heads[0]) - 1)

        def comments_after(index: int) -> str:
            """An entry's own comment, and those on lines of their own up to the next entry that stays."""
            found = "".join(_COMMENT.findall(gaps[index + 1].partition("\n")[0]))
            for gap in range(index + 1, last + 1):
                found += "".join(margin + each for each in re.findall("#.*", gaps[gap].partition("\n")[2]))
                if gap in kept:
                    break
            return found

        def gap(before: int | None, after: int | None, displaced: list[str]) -> str:
            if before is not None and after == before + 1 and not displaced:
                return gaps[before + 1]
            comments = "" if before is None else comments_after(before)
            comments += "".join(margin + each for each in displaced)
            bare = gaps[0] if before == -1 else gaps[last] if after == last else usual
            if not comments and before != -1 and after and after < last and "#" not in gaps[after]:
                return gaps[after]
            first, newline, rest = re.sub(r"\s*#.*", "", bare).partition("\n")
            if comments and not newline:
                first, newline, rest = ("", margin, first) if after == last else (first.rstrip(), margin, "")
            return first + comments + newline + rest

        pieces: list[str] = []
        previous: int | None = -1
        displaced: list[str] = []
        for part in parts:
            pieces.append(gap(previous, part.index, displaced))
            written, displaced = self.in_flow(node, part, place)
            pieces.append(written)
            previous = part.index
        return "".join(pieces) + gap(previous, last, displaced)

    def in_flow(self, node: YamlNode, part: Part, place: Place) -> tuple[str, list[str]]:
        """An entry's text, and the comments for which that has no room."""
        lead = "" if part.key is None else f"{self.inline(part.key)}: "
        if part.index is None:
            return lead + self.inline(part.new), []
        text, item = self.text, node.items[part.index]
        if part.key is not None and item.end > item.start:
            key = node.keys[part.index]
            name = text[key.start : key.end] if part.key == key.text else self.inline(part.key)
            lead = name + text[key.end : item.start]
        if same(part.old, part.new):
            return lead + text[item.start : item.end], []
        if value := self.within(item, part.old, part.new, (*place, part.key)):
            return lead + value, []
        comments = comments_in(text, item, item.start, item.end)
        return lead + self.inline(part.new), [each[0].strip() for each in comments]

    def heads(self, node: YamlNode) -> list[int]:
        """Where each entry of a block starts: at its key or its dash."""
        if node.keys:
            return [key.start for key in node.keys]
        heads: list[int] = []
        for start in [node.start, *map(self.end, node.items[:-1])]:
            dash = None if not heads and self.text[start] == "-" else _DASH.search(self.text, start)
            heads.append(dash.start(1) if dash else start)
        return heads

    def block(self, node: YamlNode, parts: list[Part], place: Place) -> str:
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
                edited = self.edited(node, part, part.index, heads[part.index], column, (*place, part.key))
                lines.append(" " * column + edited)
        keep_comments(len(heads) - 1)
        return text[node.start : heads[0]] + "\n".join(lines).lstrip("\n").lstrip(" ")

    def fresh(self, node: YamlNode, part: Part, column: int) -> str:
        if self.quoting and holds_prose(part.new):
            return ("- " if part.key is None else f"{scalar(part.key, flow=False)}: ") + inline(part.new)
        if part.key is None:
            return after("-", part.new, column)
        return entry(part.key, part.new, column, top=node is self.root)

    def edited(self, node: YamlNode, part: Part, index: int, head: int, column: int, place: Place) -> str:
        text, item = self.text, node.items[index]
        end = self.end(item)
        lead, old, rest = text[head : item.start], text[item.start : end], text[end : self.line_end(end)]
        if part.key is not None and part.key != node.keys[index].text:
            lead = scalar(part.key, flow=False) + text[node.keys[index].end : item.start]
        if same(part.old, part.new):
            return lead + old + rest
        new = self.within(item, part.old, part.new, place)
        if new is not None and item.flow and "\n" not in old:
            too_long = len(old) <= WIDTH + 20 < len(new)
            new = None if too_long or holds_prose(part.new) > holds_prose(part.old) else new
        if new is not None:
            return lead + new + rest
        # The value is written anew. Its first comment stays on the key's line, and any others go above.
        start = node.keys[index].end if node.keys else head
        own, *more = [each[0] for each in comments_in(text, item, start, self.line_end(end))] or [""]
        above = "".join(f"{comment.strip()}\n{' ' * column}" for comment in more)
        first, newline, others = self.fresh(node, part, column).partition("\n")
        return above + first + ("  " + own if own.startswith("#") else own) + newline + others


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
    for quoting in (False, True):
        if patched := _Patcher(text, root, is_json(graph.file), quoting).patched(graph_to_data(old), data):
            yield patched
    if (expanded := _without_aliases(text, root)) != text:
        yield from _candidates(expanded, graph, data)


def _without_aliases(text: str, root: YamlNode) -> str:
    """An edit within an anchor would change all that use it, so each gets a copy of its own."""
    for alias in reversed(list(_aliases(root))):
        text = text[: alias.start] + inline(alias.value) + text[alias.end :]
    return text


def patch_data(text: str, data: dict[str, Json]) -> str:
    """The text of any YAML mapping, changed to hold `data`."""
    root = parse_yaml(text)
    assert root is not None
    for quoting in (False, True):
        with suppress(GraphError):
            patched = _Patcher(text, root, False, quoting).patched(root.value, data)
            if patched and (read := parse_yaml(patched)) and same(read.value, data):
                return patched
    if (expanded := _without_aliases(text, root)) != text:
        return patch_data(expanded, data)
    return "".join(f"{each[0].strip()}\n" for each in comments_in(text, root, 0, len(text))) + to_yaml(data)


def patch_text(text: str, graph: Graph) -> tuple[str, Graph]:
    """`text` changed to describe `graph`, and the graph as read back from it."""
    data = graph_to_data(graph)
    for candidate in _candidates(text, graph, data):
        with suppress(GraphError):
            read = _parsed(candidate, graph.file)[0]
            if same(graph_to_data(read), data):
                return candidate, read
    # The text is laid out in a way that cannot be edited in place. Its comments move to the top.
    found = comments_in(text, _parsed(text, graph.file)[1], 0, len(text))
    comments = "".join(f"{comment[0].strip()}\n" for comment in found)
    text = to_json(data) if is_json(graph.file) else comments + to_yaml(data)
    return text, parse_graph(text, graph.file)[0]
