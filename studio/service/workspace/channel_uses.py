"""Finds where other files use a channel's name: the graph's Python, its parents and its subgraphs.

A rename rewrites none. Python is parsed and never run, so a name that it computes is not found.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.files.graph_file import parse_graph, subgraph_of
from studio.graph.files.to_data import graph_to_data
from studio.graph.files.yaml_reader import YamlNode
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph
from studio.graph.python.source import definitions, file_of, parse_python, split_reference
from studio.service.workspace.project import Project
from studio.service.workspace.python_files import list_python_files, read_code
from studio.text.decoding import decode


@dataclass(frozen=True, order=True)
class Use:
    path: str
    line: int
    text: str


def uses_of_channel(project: Project, graph: Graph, name: str) -> list[Use]:
    python = _Python(project, name)
    for ref in _references(graph_to_data(graph, lenient=True)):
        with suppress(StudioError):
            where, function = split_reference(ref)
            python.follow(file_of(where, graph.folder), function.partition(".")[0])
    if graph.file is None:
        return sorted(python.uses)
    for path in list_python_files(project):  # Scripts run a graph, or include it, by its file's name.
        with suppress(StudioError):
            if graph.file.name in read_code(project, path):
                python.follow(project.resolve(path), None)
    return sorted(
        {*python.uses, *_in_parents(project, graph.file, name), *_in_subgraphs(project, graph, name)}
    )


def _references(data: Json, key: str = "") -> Iterator[str]:
    if isinstance(data, dict):
        for inner, value in data.items():
            if not (inner == "graph" and data.get("kind") == "subgraph"):  # It has channels of its own.
                yield from _references(value, inner)
    elif isinstance(data, list):
        for item in data:
            yield from _references(item, key)
    elif isinstance(data, str) and key in ("call", "tools"):
        yield data


class _Python:
    """Searches functions, and whatever they name in their own file or import from the project."""

    def __init__(self, project: Project, channel: str) -> None:
        self._project, self._channel = project, channel
        self._files: dict[Path, tuple[ast.Module, list[str]]] = {}
        self._seen: set[tuple[Path, str | None]] = set()
        self.uses: set[Use] = set()

    def follow(self, file: Path | None, name: str | None) -> None:
        """Search from a top-level name, or with `None` a whole file."""
        waiting = [(file, name)]
        while waiting:
            file, name = waiting.pop()
            with suppress(StudioError):
                if file and (place := (self._project.resolve(file), name)) not in self._seen:
                    self._seen.add(place)
                    waiting += self._search(*place)

    def _search(self, file: Path, name: str | None) -> Iterator[tuple[Path | None, str | None]]:
        path = self._project.relative(file)
        if file not in self._files:
            self._files[file] = self._read(path)
        tree, lines = self._files[file]
        for statement in tree.body:
            if name is not None and name not in dict(definitions(ast.Module([statement], []))):
                continue
            called = {id(each.func) for each in ast.walk(statement) if isinstance(each, ast.Call)}
            for part in ast.walk(statement):
                if line := self._line_of_use(part, is_called=id(part) in called):
                    self.uses.add(Use(path, line, lines[line - 1].strip()))
                if isinstance(part, ast.Name):
                    yield file, part.id
                elif isinstance(part, ast.Import | ast.ImportFrom):
                    yield from _imported(part, file, name if part is statement else None)

    def _read(self, path: str) -> tuple[ast.Module, list[str]]:
        lines = (text := read_code(self._project, path)).split("\n")
        try:
            return parse_python(text, path), lines
        except StudioError:  # It is being typed in. Any line that quotes the name will do.
            quoted = f'"{self._channel}"', f"'{self._channel}'"
            self.uses.update(
                Use(path, number, line.strip())
                for number, line in enumerate(lines, 1)
                if any(each in line for each in quoted)
            )
            return ast.Module([], []), lines

    def _line_of_use(self, part: ast.AST, *, is_called: bool) -> int | None:
        match part:
            case ast.Constant(value=str(word), lineno=line) if word == self._channel:
                return line
            case ast.Attribute(value=ast.Name(id="state"), attr=word) if word == self._channel:
                return None if is_called else part.lineno
            case ast.Call(func=ast.Name(id="dict") | ast.Attribute(attr="update"), keywords=keywords):
                return next((each.lineno for each in keywords if each.arg == self._channel), None)
        return None


def _imported(
    statement: ast.Import | ast.ImportFrom, file: Path, wanted: str | None
) -> Iterator[tuple[Path | None, str | None]]:
    """The files and names that an import may lead to. A module is searched whole."""
    for alias in statement.names:
        if wanted not in (None, (alias.asname or alias.name).partition(".")[0]):
            continue
        if isinstance(statement, ast.Import):
            yield file_of(alias.name, file.parent), None
            continue
        folder = file.parents[min(max(statement.level - 1, 0), len(file.parents) - 1)]
        yield file_of(".".join(filter(None, (statement.module, alias.name))), folder), None
        if statement.module:
            yield file_of(statement.module, folder), alias.name


def _in_parents(project: Project, file: Path, name: str) -> Iterator[Use]:
    for entry in project.graphs():
        with suppress(StudioError):
            text = decode(project.read(entry.path))[0]
            if file.name.isascii() and file.name not in text:  # JSON may escape other letters.
                continue
            parent, root = parse_graph(text, project.resolve(entry.path))
            for place in _settings_using(parent, file, name):
                line = _line_of(root, place) if root else 1
                yield Use(entry.path, line, text.split("\n")[line - 1].strip())


def _in_subgraphs(project: Project, graph: Graph, name: str) -> Iterator[Use]:
    """Those that still have the name, and lack one that their node shares with them."""
    for key, node in graph.nodes.items():
        with suppress(StudioError):
            if not (isinstance(node, SubgraphNode) and node.graph and node.shares):
                continue
            child, is_inline = subgraph_of(graph, node), isinstance(node.graph, Graph)
            file = graph.file if is_inline else child.file
            if file and name in child.state and not {*node.shares} <= child.state.keys():
                text = decode(project.read(file))[0]
                place = ("nodes", key, "graph", "state", name) if is_inline else ("state", name)
                line = _line_of(root, place) if (root := parse_graph(text, file)[1]) else 1
                yield Use(project.relative(file), line, text.split("\n")[line - 1].strip())


def _line_of(node: YamlNode, place: tuple[str, ...]) -> int:
    for key, item in zip(node.keys, node.items, strict=False):
        if key.text == place[0]:
            return _line_of(item, place[1:]) if place[1:] else key.line
    return node.line


def _settings_using(parent: Graph, file: Path, name: str) -> Iterator[tuple[str, ...]]:
    for key, node in parent.nodes.items():
        if not isinstance(node, SubgraphNode):
            continue
        if isinstance(node.graph, Graph):
            yield from (("nodes", key, "graph", *place) for place in _settings_using(node.graph, file, name))
        elif node.graph and (parent.folder / node.graph.replace("\\", "/")).resolve() == file:
            if name in node.shares:
                yield "nodes", key, "shares"
            if name in node.inputs:
                yield "nodes", key, "inputs", name
            yield from (("nodes", key, "outputs", ours) for ours, its in node.outputs.items() if its == name)
