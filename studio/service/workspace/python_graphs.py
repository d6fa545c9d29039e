"""Graphs built in Python, named as `file.py:graph`.

Finding them only parses. Building one runs its file, so that happens only on request and in a child process,
which hands back the graph as data.
"""

from __future__ import annotations

import ast
import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound, Problem, StudioError
from studio.graph.channels import ClassChannel
from studio.graph.files.graph_file import graph_from_data
from studio.graph.model import Graph
from studio.graph.python.source import parse_python
from studio.graph.record_classes import with_class_schemas
from studio.service.workspace.children import ask_child
from studio.service.workspace.class_schemas import ClassSchemas
from studio.service.workspace.project import Project
from studio.text.files import Stamp, stamp

BUILD_SECONDS = 120
_BUILDERS = frozenset({"StateGraph", "Flow"})


@dataclass(frozen=True)
class Built:
    graph: Graph
    problems: list[Problem]
    file: Path
    seen: Stamp

    def is_stale(self) -> bool:
        return stamp(self.file) != self.seen


class PythonGraphs:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.class_schemas = ClassSchemas(project.folder)
        self.built: dict[str, Built] = {}
        """The graphs whose files the user has agreed to run, by path."""

    def find(self) -> list[str]:
        """The path of each top-level name that is given a `StateGraph(...)` or a `Flow(...)`."""
        return [path for file in self._project.files((".py",)) for path in self._found_in(file)]

    def require_listed(self, path: str) -> None:
        if path not in self._found_in(self.file_of(path)):
            raise NotFound(f"{path} is not among the project's graphs. GET /api/graphs lists them.")

    def _found_in(self, file: Path) -> list[str]:
        with suppress(StudioError):
            content = self._project.read(file)
            if b"studio" in content and any(name.encode() in content for name in _BUILDERS):
                names = _graphs_in(parse_python(content, file.name))
                return [f"{self._project.relative(file)}:{name}" for name in names]
        return []

    def file_of(self, path: str) -> Path:
        where, _, name = path.rpartition(":")
        file = self._project.resolve(where)
        if file.suffix != ".py" or not name.isidentifier():
            raise InputError(f'"{path}" does not name a graph. Write it as in file.py:graph.')
        if not file.is_file():
            raise NotFound(f"There is no file {where} in the project.")
        return file

    async def build(self, path: str) -> Built:
        """Build a graph by running its file. Call this only when the user has agreed to that."""
        self.built[path] = await asyncio.to_thread(self._build, path)
        return self.built[path]

    def agreed(self, file: Path, name: str) -> Graph:
        """A graph whose file the user has agreed to run, as it now stands. This blocks."""
        path = f"{self._project.relative(file)}:{name}"
        if path not in self.built:
            raise InputError(f"Building {path} runs its file. Open that graph first, or use `studio eval`.")
        if self.built[path].is_stale():
            self.built[path] = self._build(path)
        if errors := [problem for problem in self.built[path].problems if problem.severity == "error"]:
            raise GraphError(errors)
        return self.built[path].graph

    def _build(self, path: str) -> Built:
        file = self.file_of(path)
        seen, name = stamp(file), path.rpartition(":")[2]
        found = ask_child(f"{__name__}_child", self._project.folder, file, name, BUILD_SECONDS)
        if "error" in found:
            raise GraphError(found["error"])
        graph = graph_from_data(found["graph"], file)
        state = graph.state | {
            name: ClassChannel(**vars(graph.state[name]), aliases=aliases)
            for name, aliases in found["aliases"].items()
        }
        graph = graph.model_copy(update={"fence": self._project.fence, "state": state})
        graph = with_class_schemas(graph, found["schemas"])
        return Built(graph, [Problem(**problem) for problem in found["problems"]], file, seen)


def _graphs_in(tree: ast.Module) -> list[str]:
    names = []
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if _builds(value):
                names.append(name)
            case ast.AnnAssign(target=ast.Name(id=name), value=value) if _builds(value):
                names.append(name)
    return list(dict.fromkeys(names))


def _builds(value: ast.expr | None) -> bool:
    """Whether a chain of calls, such as `Flow().add_system(a)`, starts with a builder."""
    while isinstance(value, ast.Call):
        if getattr(value.func, "id", getattr(value.func, "attr", None)) in _BUILDERS:
            return True
        value = getattr(value.func, "value", None)
    return False
