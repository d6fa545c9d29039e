"""Listing, reading and writing a project's Python functions, without running them."""

from __future__ import annotations

import builtins
import io
import keyword
import re
import tokenize
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

from studio.errors import Conflict, GraphError, InputError, NotFound, StudioError
from studio.graph.edits import free_name
from studio.graph.files.graph_file import EVAL_SUFFIXES
from studio.graph.python.references import relative_path
from studio.graph.python.source import (
    definitions,
    file_of,
    functions_in,
    parse_python,
    split_reference,
)
from studio.service.workspace.project import Project, is_skipped
from studio.text.decoding import Encoding, decode

_STUB = '''def {name}(state):
    """Read channels as state["name"], and return those to change."""
    return {{}}
'''


@dataclass(frozen=True)
class ProjectFunction:
    ref: str  # relative to the graph's folder
    name: str
    file: str
    line: int
    summary: str
    parameters: tuple[str, ...]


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


def list_python_files(project: Project) -> list[str]:
    return [project.relative(file) for file in dict.fromkeys(project.files((".py",))) if file.suffix == ".py"]


def own_python_file(project: Project, path: str) -> str | None:
    """A file's path in the project, if it is the user's own Python and not an installed library's."""
    with suppress(StudioError, OSError, ValueError):
        file, own = project.resolve(path), project.relative(path)
        if file.suffix == ".py" and file.is_file() and not any(map(is_skipped, own.split("/")[:-1])):
            return own
    return None


def find_line(text: str, line: int, quoted: str) -> int:
    """The line that reads `quoted` and is nearest to `line`, since edits move code. Else `line` itself."""
    wanted = quoted.strip()
    found = [number for number, each in enumerate(text.split("\n"), 1) if wanted and each.strip() == wanted]
    return min(found, key=lambda number: abs(number - line), default=line)


def _python_file(project: Project, graph_path: str, where: str) -> str:
    file = file_of(where, project.resolve(graph_path).parent)
    if file is None:
        raise NotFound(f"{where} is an installed module, not a file of this project.")
    return project.relative(file)


def _read(project: Project, path: str) -> tuple[str, Encoding]:
    file = project.resolve(path)
    if file.name.lower().endswith(EVAL_SUFFIXES):
        return decode(project.read(file), path)
    if file.suffix != ".py":
        raise InputError(f"{path} does not lead to a Python file.")
    content = project.read(file) if file.exists() else b""
    with suppress(SyntaxError, GraphError):  # Without a usable coding line, it must be Unicode.
        codec = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        if "utf-8" not in codec:
            return decode(content, path, codec)
    return decode(content, path)


def read_code(project: Project, path: str) -> str:
    """A Python file's text; empty if there is no such file yet."""
    return _read(project, path)[0]


def write_code(project: Project, path: str, text: str, expected: str) -> None:
    """Save `text`, finished or not, in the file's own encoding, provided that the file holds `expected`."""
    with project.lock:
        found, encoding = _read(project, path)
        if found == text:
            return
        if found != expected:
            raise Conflict(f"{path} was changed elsewhere while you edited it.")
        try:
            text.encode(encoding.codec)
        except UnicodeEncodeError:
            raise InputError(f"{path} is saved as {encoding.codec}, which cannot hold this text.") from None
        project.write(path, encoding.encode(text))


def locate_function(project: Project, graph_path: str, ref: str) -> tuple[str, int | None]:
    """The file that `ref` names, and the line of its definition. The file need not be valid Python."""
    where, name = split_reference(ref)
    path = _python_file(project, graph_path, where)
    text = read_code(project, path)
    found = re.search(
        rf"^(async\s+def|def|class)\s+{re.escape(name.partition('.')[0])}\b", text, re.MULTILINE
    )
    return path, text.count("\n", 0, found.start()) + 1 if found else None


def create_function(project: Project, graph_path: str, name: str, where: str = "steps.py") -> str:
    """Add a runnable stub function to a file beside the graph, and return its reference."""
    wanted = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_").lower()
    if not wanted.isidentifier() or keyword.iskeyword(wanted) or hasattr(builtins, wanted):
        wanted = f"step_{wanted}" if wanted and f"step_{wanted}".isidentifier() else "step"
    with project.lock:
        path = _python_file(project, graph_path, where)
        text = read_code(project, path)
        free = free_name(wanted, dict(definitions(parse_python(text, path))))
        before = text.rstrip("\n") + "\n\n\n" if text.strip() else ""
        write_code(project, path, before + _STUB.format(name=free), text)
    return f"{where}:{free}"


def ensure_function(project: Project, graph_path: str, ref: str, node: str) -> str:
    """Return `ref` if its function exists. Otherwise create one, named as in `ref` or after the node."""
    where, _, name = ref.rpartition(":")
    if not where.endswith(".py"):
        return create_function(project, graph_path, name or node)
    if name.isidentifier() and locate_function(project, graph_path, ref)[1] is not None:
        return ref
    return create_function(project, graph_path, name or node, where)
