"""A project's Python functions, listed, read and written in their real files. None of them is run."""

from __future__ import annotations

import ast
import builtins
import io
import keyword
import re
import tokenize
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import Conflict, GraphError, InputError, NotFound, StudioError
from studio.graph.code import relative_path
from studio.graph.edits import free_name
from studio.graph.source import (
    FunctionInfo,
    definitions,
    file_of,
    functions_in,
    functions_of,
    parse_python,
    split_reference,
)
from studio.graph.text import Encoding, decode
from studio.service.project import Project

_STEPS = "steps.py"
_STUB = '''def {name}(state):
    """Read channels as state["name"], and return those to change."""
    return {{}}
'''


@dataclass(frozen=True)
class ProjectFunction:
    ref: str  # as the graph that asked would write it
    name: str
    file: str
    line: int
    summary: str
    parameters: tuple[str, ...]


@dataclass(frozen=True)
class FunctionSource:
    ref: str
    file: str
    line: int
    text: str


def list_functions(project: Project, graph_path: str) -> list[ProjectFunction]:
    """The public functions that could be a node, taking `state` or `state, ctx`. The nearest come first."""
    folder, found = project.resolve(graph_path).parent, []
    for file in dict.fromkeys(project.files((".py",))):
        if file.name.startswith("test_") or file.name in ("conftest.py", "setup.py"):
            continue
        with suppress(StudioError):
            where, path = relative_path(file, folder), project.relative(file)
            found += [
                ProjectFunction(f"{where}:{one.name}", one.name, path, one.line, one.summary, one.parameters)
                for one in functions_in(file)
                if not one.name.startswith("_") and len(one.parameters) in (1, 2)
            ]
    return sorted(found, key=lambda function: function.ref.count("/"))


class _PythonFile:
    def __init__(self, project: Project, graph_path: str, where: str) -> None:
        file = file_of(where, project.resolve(graph_path).parent)
        if file is None:
            raise NotFound(f"{where} is an installed module, not a file of this project.")
        self.project, self.where, self.path = project, where, project.relative(file)
        if Path(self.path).suffix != ".py":
            raise InputError(f"{where} does not lead to a Python file.")
        content = project.read(file) if file.exists() else b""
        self.tree = parse_python(content, self.path)
        codec = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        self.text, found = decode(
            content.decode(codec).encode() if "utf-8" not in codec else content, self.path
        )
        self.encoding = Encoding(codec.removesuffix("-sig"), found.mark, found.newline)

    def find(self, name: str) -> FunctionInfo:
        for function in reversed(functions_of(self.tree)):
            if function.name == name:
                return function
        raise NotFound(f'{self.path} defines no function "{name}" at its top level.')

    def span(self, function: FunctionInfo) -> tuple[int, int]:
        """Its lines from 0, with the indented comments after its last statement."""
        lines, end = self.text.split("\n"), function.end_line
        for index in range(end, len(lines)):
            if re.match(r"\s+#", lines[index]):
                end = index + 1
            elif lines[index].strip():
                break
        return function.line - 1, end

    def source(self, name: str) -> FunctionSource:
        start, end = self.span(self.find(name))
        text = "\n".join(self.text.split("\n")[start:end]) + "\n"
        return FunctionSource(f"{self.where}:{name}", self.path, start + 1, text)

    def save(self, text: str) -> None:
        self.text, self.tree = text, parse_python(text, self.path)
        content = self.encoding.encode(text)
        if ast.dump(parse_python(content, self.path)) != ast.dump(self.tree):
            raise InputError(f"{self.path} is saved as {self.encoding.codec}, which cannot hold this text.")
        self.project.write(self.path, content)


def read_function(project: Project, graph_path: str, ref: str) -> FunctionSource:
    where, name = split_reference(ref)
    return _PythonFile(project, graph_path, where).source(name)


def write_function(
    project: Project, graph_path: str, ref: str, text: str, expected: str | None = None
) -> FunctionSource:
    """Put `text` in the function's place. It may bring imports and other functions, or rename this one.

    `expected` is the text that was being edited. The result's `ref` follows a rename.
    """
    where, name = split_reference(ref)
    text = text.replace("\r\n", "\n").strip("\n")
    defined = [function.name for function in functions_of(parse_python(text, "The function"))]
    if not defined:
        raise GraphError(f"The text defines no function. Start it with def {name}(state):")
    with project.lock:
        file = _PythonFile(project, graph_path, where)
        if expected is not None and file.source(name).text.strip() != expected.strip():
            raise Conflict(f'"{name}" was changed in {file.path} while you edited it. Reload it to go on.')
        others = {function.name for function in functions_of(file.tree)} - {name}
        if taken := others.intersection(defined):
            raise InputError(f'{file.path} has a function "{min(taken)}" already. Choose another name.')
        lines, (start, end) = file.text.split("\n"), file.span(file.find(name))
        file.save("\n".join([*lines[:start], text, *(lines[end:] or [""])]))
        return file.source(name if name in defined else defined[-1])


def create_function(project: Project, graph_path: str, name: str) -> str:
    """Add a function that runs as it is to `steps.py` beside the graph, and give its reference."""
    wanted = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_").lower()
    if not wanted.isidentifier() or keyword.iskeyword(wanted) or hasattr(builtins, wanted):
        wanted = f"step_{wanted}" if wanted and f"step_{wanted}".isidentifier() else "step"
    with project.lock:
        file = _PythonFile(project, graph_path, _STEPS)
        free = free_name(wanted, dict(definitions(file.tree)))
        before = file.text.rstrip("\n") + "\n\n\n" if file.text.strip() else ""
        file.save(before + _STUB.format(name=free))
    return f"{_STEPS}:{free}"
