"""Writes JSON values as the text of a graph or eval file: short entries on one line, long ones as blocks."""

from __future__ import annotations

import json
import re

from studio.graph.fields import Json
from studio.graph.files.yaml_reader import MERGE, UNPRINTABLE, resolve

WIDTH = 100
_SECTIONS = (
    "state",
    "agents",
    "triggers",
    "nodes",
    "edges",
    "notify",
    "groups",
    "notes",
    "layout",
    "cases",
    "checks",
)
_SPECIAL = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`=~\s]|^\.\.\.|[\s:]$|:\s|\s#|[\t\n]""")
_SPECIAL_IN_FLOW = re.compile(r"[,\[\]{}:?]")
# Other tools read these as something else than text, by the rules of YAML 1.1.
_AMBIGUOUS = re.compile(r"(?i:yes|no|on|off|[-+]?\.inf|\.nan)|[-+.]?\d[\w.:+-]*|\d{4}-\d.*")


def scalar(value: Json, *, flow: bool) -> str:
    if not isinstance(value, str):
        return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))  # without a point, YAML 1.1 reads text
    needs_quotes = (
        _SPECIAL.search(value)
        or UNPRINTABLE.search(value)
        or (flow and _SPECIAL_IN_FLOW.search(value))
        or _AMBIGUOUS.fullmatch(value)
        or value == MERGE
        or resolve(value) != value
    )
    if not needs_quotes:
        return value
    if '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def inline(value: Json, *, flow: bool = True) -> str:
    """The value on one line."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{scalar(key, flow=True)}: {inline(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return scalar(value, flow=flow)


def _is_prose(value: Json) -> bool:
    """Whether a `|` block holds this text exactly."""
    if not isinstance(value, str) or "\n" not in value.rstrip("\n") or UNPRINTABLE.search(value):
        return False
    return not value[0].isspace() and not value.removesuffix("\n")[-1].isspace()


def holds_prose(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_prose, value.values() if isinstance(value, dict) else value))
    return _is_prose(value)


def after(lead: str, value: Json, indent: int, *, spread: bool = False) -> str:
    """`lead` (a key with its colon, or a dash) at column `indent`, and its value. No final line break."""
    inner = "\n" + " " * (indent + 2)
    if _is_prose(value):
        body = "".join(inner + line if line else "\n" for line in value.removesuffix("\n").split("\n"))
        return f"{lead} {'|' if value.endswith(chr(10)) else '|-'}{body}"
    line = f"{lead} {inline(value, flow=False)}"
    if not (value and isinstance(value, dict | list)):
        return line
    if not spread and indent + len(line) <= WIDTH and not holds_prose(value):
        return line
    if isinstance(value, list):
        return lead + inner + inner.join(after("-", item, indent + 2) for item in value)
    parts = [entry(key, item, indent + 2) for key, item in value.items()]
    return lead + (" " if lead == "-" else inner) + inner.join(parts)


def entry(key: str, value: Json, indent: int, *, top: bool = False) -> str:
    """A key with its value. A section of the file has a line for each of its entries."""
    spread = top and key in _SECTIONS
    return after(f"{scalar(key, flow=False)}:", value, indent, spread=spread)


def to_yaml(data: dict[str, Json]) -> str:
    return "".join(f"{entry(key, value, 0, top=True)}\n" for key, value in data.items())


def to_json(data: dict[str, Json]) -> str:
    """JSON with one line for each node, edge and position."""

    def dump(value: Json) -> str:
        return json.dumps(value, ensure_ascii=False)

    def section(value: Json) -> str:
        if value and isinstance(value, dict):
            return (
                "{\n" + ",\n".join(f"    {dump(key)}: {dump(item)}" for key, item in value.items()) + "\n  }"
            )
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(f"    {dump(item)}" for item in value) + "\n  ]"
        return dump(value)

    return "{\n" + ",\n".join(f"  {dump(key)}: {section(value)}" for key, value in data.items()) + "\n}\n"
