"""Reads YAML and JSON text into JSON values, remembering where each one stands.

libyaml does the parsing. Values are resolved as in YAML 1.2, so `yes`, `no`, `on` and dates stay text,
and keys are always text. The positions serve error messages and saves that change only what was edited.
"""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

import yaml

from studio.errors import GraphError, Problem
from studio.graph.fields import Json
from studio.graph.limits import MAX_FILE_VALUES, MAX_NESTING
from studio.text.files import MAX_FILE_BYTES

MERGE = "<<"
UNPRINTABLE = re.compile("[^\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Json] = {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,3999})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}
_UNQUOTED = 'Text that starts with {{ needs quotes, as in prompt: "{{ topic }}".'
_FENCE = "Remove the ``` lines around the graph."
_TOO_DEEP = f"Values are nested more than {MAX_NESTING} deep."


@dataclass(slots=True, eq=False)
class YamlNode:
    """One value and its position in the text. A mapping's `items` go with its `keys`."""

    kind: Literal["scalar", "list", "mapping", "alias"]
    start: int
    end: int
    line: int
    value: Json = None
    text: str = ""  # a scalar before it is resolved
    flow: bool = False
    keys: list[YamlNode] = field(default_factory=list)
    items: list[YamlNode] = field(default_factory=list)


def resolve(text: str) -> Json:
    """The value of a scalar that has no quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        if not any(number.groups()):
            return int(text)
        return float(text) if math.isfinite(float(text)) else text
    return text


class _Reader:
    def __init__(self, text: str, file: str | None) -> None:
        self.text, self.file = text, file
        self.events = yaml.parse(text, _LOADER)
        self.anchors: dict[str, tuple[YamlNode, int, int, int]] = {}
        self.values = self.characters = self.deepest = 0

    def refuse(self, message: str, line: int | None) -> NoReturn:
        raise GraphError(Problem(message, file=self.file, line=line)) from None

    def document(self) -> YamlNode | None:
        root = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if root is None:
                    root = self.read(event, 1)
                elif (extra := self.read(event, 1)).value is not None:
                    self.refuse("A second YAML document starts here. Keep one graph in a file.", extra.line)
        return root

    def read(self, event: Any, depth: int) -> YamlNode:
        node = YamlNode("scalar", event.start_mark.index, event.end_mark.index, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                self.refuse(f"*{event.anchor} has no anchor before it. If it is text, quote it.", node.line)
            original, values, characters, height = self.anchors[event.anchor]
            node.kind, node.value, node.text = "alias", original.value, original.text
            self.count(node, values, characters, depth + height)
            return node
        if event.tag and event.tag not in _TAGS:
            self.refuse(f"The tag {event.tag} is not supported. If it is text, quote it.", node.line)
        values, characters, deepest, self.deepest = self.values, self.characters, self.deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            node.text = event.value
            quoted = event.tag.endswith(":str") if event.tag else event.style
            node.value = node.text if quoted else resolve(node.text)
            self.count(node, 1, len(node.text), depth)
        else:
            self.count(node, 1, 0, depth)
            self.fill(node, event, depth)
        if event.anchor:
            size = self.values - values, self.characters - characters, self.deepest - depth
            self.anchors[event.anchor] = (node, *size)
        self.deepest = max(self.deepest, deepest)
        return node

    def count(self, node: YamlNode, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_NESTING:
            self.refuse(_TOO_DEEP, node.line)
        if self.values > MAX_FILE_VALUES or self.characters > MAX_FILE_BYTES:
            limits = f"{MAX_FILE_VALUES:,} values or {MAX_FILE_BYTES // 10**6} MB"
            self.refuse(f"The file holds more than {limits}, with its aliases expanded.", node.line)

    def fill(self, node: YamlNode, opening: Any, depth: int) -> None:
        parts = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            parts.append(self.read(event, depth + 1))
        node.flow = bool(opening.flow_style)
        # A block's own end lies past the comments that follow it.
        node.end = event.end_mark.index if node.flow else parts[-1].end  # type: ignore[union-attr]
        if isinstance(opening, yaml.SequenceStartEvent):
            node.kind, node.items, node.value = "list", parts, [part.value for part in parts]
            return
        node.kind, node.keys, node.items, node.value = "mapping", parts[::2], parts[1::2], {}
        own: set[str] = set()
        for key, item in zip(node.keys, node.items, strict=True):
            if isinstance(key.value, dict | list):
                self.refuse(_UNQUOTED if key.kind == "mapping" else "A key must be text.", key.line)
            if key.text in own:
                self.refuse(f'"{key.text}" appears twice. Rename or remove one.', key.line)
            own.add(key.text)
            if key.text == MERGE and key.end - key.start == len(MERGE):
                for other in item.value if isinstance(item.value, list) else [item.value]:
                    if not isinstance(other, dict):
                        self.refuse("<< merges mappings only.", key.line)
                    node.value.update({k: v for k, v in other.items() if k not in node.value})
            else:
                node.value[key.text] = item.value

    def explain(self, error: yaml.YAMLError) -> NoReturn:
        lines = self.text.split("\n")
        if marker := next((n for n, line in enumerate(lines, 1) if line.startswith("<<<<<<< ")), None):
            self.refuse("The file has an unresolved merge conflict. Keep one side of it.", marker)
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            found = yaml.reader.Reader.NON_PRINTABLE.search(self.text)
            line = self.text.count("\n", 0, found.start()) + 1 if found else None
            self.refuse("The file holds a control character. Remove it.", line)
        mark = error.problem_mark
        if error.context_mark and re.search("simple key|quoted scalar", error.context or ""):
            mark = error.context_mark
        number = min(mark.line + 1, len(self.text.rstrip("\n").split("\n")))
        text, cause = lines[number - 1], error.problem or ""
        if "nesting depth" in cause:
            self.refuse(_TOO_DEEP, number)
        if "\t" in text[: len(text) - len(text.lstrip())]:
            hint = "Indent with spaces, not tabs."
        elif text.startswith("```"):
            hint = _FENCE
        elif any("\xa0" in line for line in lines[max(number - 2, 0) : number]):
            hint = "Replace the no-break spaces on this line or the one above with ordinary ones."
        elif re.search(r"[:-]\s+\{[{%]", text):
            hint = _UNQUOTED
        elif "mapping values" in cause:
            hint = 'Check the indentation, and put text that holds ": " in quotes.'
        elif "flow" in (error.context or "") and error.context_mark:
            hint = (
                f"Close the bracket from line {error.context_mark.line + 1}, and quote text with , [ ] {{ }}."
            )
        elif "escape" in cause or "hexdecimal" in cause:
            hint = "Put text with backslashes in single quotes."
        elif re.search(r""":\s+("[^"]*"|'[^']*')\s+[^\s#]""", text):
            hint = "A value that starts with a quote must end with it. Put all of it in other quotes."
        else:
            hint = "Check the indentation and the quotes."
        self.refuse(f"This is not valid YAML: {cause}. {hint}", number)


def parse_yaml(text: str, file: str | None = None) -> YamlNode | None:
    """The top value, or `None` if the text holds none."""
    reader = _Reader(text, file)
    try:
        return reader.document()
    except yaml.YAMLError as error:
        reader.explain(error)
    except UnicodeError:
        reader.refuse("The text is not valid Unicode.", None)


def parse_json(text: str, file: str | None = None) -> YamlNode | None:
    if not text.strip():
        return None
    try:
        data = json.loads(text, parse_constant=str)
    except RecursionError:
        raise GraphError(Problem(_TOO_DEEP, file=file)) from None
    except ValueError as error:
        hint = _FENCE if "```" in text[:9] else "JSON has double quotes, no comments and no trailing commas."
        message = f"This is not valid JSON: {getattr(error, 'msg', error)}. {hint}"
        raise GraphError(Problem(message, file=file, line=getattr(error, "lineno", None))) from None
    # But for a few characters and escapes, JSON is YAML, which gives the places and keeps the limits.
    root = parse_yaml(UNPRINTABLE.sub("_", re.sub(r"\\(?=u[dD])", "_", text)).replace("\t", " "), file)
    if root:
        root.value = data
    return root
