"""A graph as Python: builder code that makes the same graph.

Functions stay references such as `"steps.py:grade"`. They are found from the graph's folder, which the
code names relative to its own file, so it runs from any directory and nothing is imported to write it.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from studio.diagram.python_text import Brackets, Code, call, flat, statement
from studio.errors import GraphError, InputError, Problem
from studio.graph.fields import END, START, as_name
from studio.graph.files.from_data import why_broken
from studio.graph.files.graph_file import graph_to_data
from studio.graph.kinds import BrokenNode
from studio.graph.model import Graph
from studio.graph.names import free_names
from studio.graph.python.classes import require_plain
from studio.graph.python.references import relative_path
from studio.text.files import read_bytes

_DOCSTRING = '"""A graph exported from Graph Studio. Run it with `graph.compile().invoke()`."""'
_NOT_KEYWORDS = ("format", "state", "nodes", "edges", "notes")


def as_python(graph: Graph, path: Path | None = None) -> str:
    """A module that defines `graph`, to be saved at `path`, or else in the graph's folder."""
    problems = [
        Problem(f"{problem.message} Mend it, then export the graph.", node=name)
        for name, node in graph.nodes.items()
        if isinstance(node, BrokenNode)
        for problem in why_broken(node)
    ]
    if problems:
        raise GraphError(problems)
    require_plain(graph, "exported")
    data = graph_to_data(graph)
    if path and path.resolve() in {(graph.folder / file).resolve() for file in _python_files(data)}:
        raise InputError(f"{path} holds functions that the graph calls. Export to another name.")

    if path and path.is_file() and not _is_an_export(read_bytes(path)):
        raise InputError(f"{path} holds other code. Export to another name, or delete it first.")
    module = _Module()
    module.add_graph(data, "graph")
    names = sorted(module.imports, key=lambda name: (not name.isupper(), name))
    imports = f"from studio import {', '.join(names)}"
    if len(imports) > 88:
        imports = "from studio import (\n" + "".join(f"    {name},\n" for name in names) + ")"
    folder = _folder(relative_path(graph.folder, path.resolve().parent) if path else ".")
    return "\n\n".join([_DOCSTRING, "from pathlib import Path", imports, folder, *module.blocks]) + "\n"


def _is_an_export(content: bytes) -> bool:
    return not content.strip() or _DOCSTRING.encode() in content.partition(b"\n")[0]


def _python_files(data: object) -> Iterator[str]:
    """The file that each text in the data would name, if it is a reference to a function."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _python_files(item)
    elif isinstance(data, str) and (found := re.fullmatch(r"([^\0\n]{1,200}?)(\.py)?:[\w.]+", data.strip())):
        yield (found[1] if found[2] else found[1].replace(".", "/")) + ".py"


def _folder(relative: str) -> str:
    comment = "# The graph's Python files and subgraphs are found from here.\n"
    parts = PurePath(relative).parts  # which keeps the root of a folder on another drive
    up = parts.count("..")
    here = "Path(__file__).resolve()." + (f"parents[{up}]" if up else "parent")
    if not parts[up:]:
        return f"{comment}FOLDER = {here}"
    # A call, since the formatter breaks a long `/` in one way for each line width.
    return f"{comment}HERE = {here}\n" + statement(call("Path", Code("HERE"), *parts[up:]), "FOLDER = ")


class _Module:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.blocks: list[str] = []
        self._variables = {"graph"}

    def add_graph(self, data: dict[str, Any], variable: str) -> None:
        """Adds the code that builds a graph, after that of its subgraphs that have no file."""
        nodes = [self._node(variable, name, dict(fields)) for name, fields in data.get("nodes", {}).items()]
        edges = [self._edge(variable, dict(fields)) for fields in data.get("edges", [])]
        notes = [self._note(variable, name, dict(fields)) for name, fields in data.get("notes", {}).items()]
        self.blocks.append(statement(self._graph(data), f"{variable} = "))
        self.blocks += ["\n".join(map(statement, calls)) for calls in (nodes, edges, notes) if calls]

    def _graph(self, data: dict[str, Any]) -> Brackets:
        settings = {key: data[key] for key in data if key not in _NOT_KEYWORDS}
        if agents := settings.get("agents"):
            settings["agents"] = {name: self._call("Agent", **agent) for name, agent in agents.items()}
        if triggers := settings.get("triggers"):
            settings["triggers"] = {name: self._call("Trigger", **each) for name, each in triggers.items()}
        if termination := settings.get("termination"):
            settings["termination"] = self._termination(termination)
        if layout := settings.get("layout"):
            settings["layout"] = {self._name(name): call("", *corner) for name, corner in layout.items()}
        channels = {name: self._call("Channel", **fields) for name, fields in data.get("state", {}).items()}
        return self._call("StateGraph", *([channels] if channels else []), **settings, folder=Code("FOLDER"))

    def _node(self, variable: str, name: str, fields: dict[str, Any]) -> Brackets:
        arguments = [name]
        if fields["kind"] == "function" and "call" in fields:
            del fields["kind"]
            arguments.append(fields.pop("call"))
        if "retry" in fields:
            fields["retry"] = self._call("Retry", **fields["retry"])
        if isinstance(fields.get("graph"), dict):
            child = self._new_variable(name)
            self.add_graph(fields["graph"], child)
            fields["graph"] = Code(child)
        keywords = {key + "_" * keyword.iskeyword(key): value for key, value in fields.items()}
        return call(f"{variable}.add_node", *arguments, **keywords)

    def _edge(self, variable: str, fields: dict[str, Any]) -> Brackets:
        ends = [self._name(fields.pop(end)) for end in ("from", "to")]
        return call(f"{variable}.add_edge", *ends, **{key: as_name(value) for key, value in fields.items()})

    def _note(self, variable: str, name: str, fields: dict[str, Any]) -> Brackets:
        if "at" in fields:
            fields["at"] = call("", *fields["at"])
        return call(f"{variable}.add_note", name, fields.pop("text", ""), **fields)

    def _termination(self, data: dict[str, Any]) -> object:
        """A termination condition, with `|` or `&` if that is exact and fits a line, else as plain data."""
        parts = data.get("any") or data.get("all") or [data]
        conditions = [condition for part in parts if (condition := _condition(part))]
        written = (" | " if "any" in data else " & ").join(flat(call(*condition)) for condition in conditions)
        is_exact = len(conditions) == len(parts) and (len(parts) > 1 or parts == [data])
        if not is_exact or len(written.encode()) > 70:
            return data
        self.imports.update(condition[0] for condition in conditions)
        return Code(written)

    def _name(self, name: str) -> object:
        if name not in (START, END):
            return name
        self.imports.add(name)
        return Code(name)

    def _call(self, function: str, /, *arguments: object, **keywords: object) -> Brackets:
        self.imports.add(function)
        return call(function, *arguments, **keywords)

    def _new_variable(self, node: str) -> str:
        stem = "_".join([*re.findall(r"[a-z][a-z0-9]*", node.lower()[:24]), "subgraph"])
        name = next(free_names(stem, self._variables))
        self._variables.add(name)
        return name


def _condition(data: dict[str, Any]) -> list[Any] | None:
    """The function that makes a single termination condition, and its arguments."""
    functions = {
        ("max_steps",): "max_steps",
        ("text_match",): "text_match",
        ("text_match", "channel"): "text_match",
        ("call",): "custom_condition",
    }
    return [functions[tuple(data)], *data.values()] if tuple(data) in functions else None
