"""Finding the functions and jumps in a project's Python by parsing it. Nothing here imports or runs it."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType

from studio.errors import GraphError, Problem, StudioError, did_you_mean
from studio.graph.fence import Fence
from studio.graph.fields import END, FINISH
from studio.graph.kinds import FunctionNode
from studio.graph.model import Edge, Graph
from studio.graph.python.parsing import parse_module
from studio.graph.python.projects import is_installed_too, projects_around
from studio.text.files import Stamp, read_bytes, stamp

UNIMPORTABLE = "<python>"
_OPEN = Fence()
_COMMANDS = frozenset({"Command", "make_command"})
_Def = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class FunctionInfo:
    name: str
    line: int  # the first, decorators included
    parameters: tuple[str, ...]  # the required ones
    summary: str  # the first line of its docstring


def split_reference(ref: str) -> tuple[str, str]:
    """Split a reference such as `steps.py:grade` into the file or module, and the name within it."""
    where, _, name = ref.strip().rpartition(":")
    if where == UNIMPORTABLE:
        raise GraphError(f'"{name}" exists only in the script that built this graph. Run that script again.')
    parts = name.split(".") + ([] if where.endswith(".py") else where.split("."))
    if not all(part.isidentifier() for part in parts) or "\0" in where:
        raise GraphError(f'"{ref}" does not name a function. Write it as in "steps.py:grade".')
    return where.replace("\\", "/"), name


def file_of(where: str, folder: Path) -> Path | None:
    """The file that the first half of a reference names; `None` for a module outside the project."""
    if where.endswith(".py"):
        return folder / where
    base = where.replace(".", "/")
    top = where.partition(".")[0]
    for place in (folder, *projects_around(folder)):
        for file in (place / f"{base}/__init__.py", place / f"{base}.py"):
            if stamp(file):
                own = place / top / "__init__.py" if (place / top).is_dir() else file
                return None if place != folder and is_installed_too(top, own) else file
    return None


def parse_python(source: str | bytes, file: str) -> ast.Module:
    try:
        return parse_module(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        message = f"Python cannot read it: {getattr(error, 'msg', error)}."
        raise GraphError(Problem(message, file=file, line=getattr(error, "lineno", None))) from None


@lru_cache(maxsize=256)
def _parsed(path: Path, _: Stamp) -> tuple[ast.Module, dict[str, ast.AST]]:
    tree = parse_python(read_bytes(path), path.name)
    return tree, dict(definitions(tree))


def definitions(parent: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _Def | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.alias):
            yield (node.asname or node.name).partition(".")[0], node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        elif not isinstance(node, ast.expr) or isinstance(node, ast.Tuple):
            yield from definitions(node)


def functions_in(path: Path) -> list[FunctionInfo]:
    """The functions at the top level of a Python file, in order."""
    found = []
    for node in _parsed(path, stamp(path))[0].body:
        if isinstance(node, _Def):
            names = [arg.arg for arg in node.args.posonlyargs + node.args.args]
            found.append(
                FunctionInfo(
                    name=node.name,
                    line=min(part.lineno for part in (node, *node.decorator_list)),
                    parameters=tuple(names[: len(names) - len(node.args.defaults)]),
                    summary=(ast.get_docstring(node) or "").partition("\n")[0],
                )
            )
    return found


def find_definition(ref: str, folder: Path, fence: Fence = _OPEN) -> ast.AST | None:
    """The definition of `ref`, or `None` if only an import could find it. Raises if there is surely none."""
    where, name = split_reference(ref)
    file = file_of(where, folder)
    if file is None:
        top = where.partition(".")[0]
        if top not in sys.modules and find_spec(top) is None:
            hint = f' For a file, write "{where}.py:{name}".' if top == where else ""
            raise GraphError(f'No module "{where}" is installed or in the project.{hint}')
        return None
    fence.check(file, where)
    if (seen := stamp(file)) is None:
        siblings = [path.name for path in folder.glob("*.py")]
        raise GraphError(f"There is no file {where} beside the graph.{did_you_mean(where, siblings)}")
    defined = _parsed(file, seen)[1]
    if name.partition(".")[0] not in defined and not {"*", "__getattr__"} & defined.keys():
        raise GraphError(f'{where} has no function "{name}".{did_you_mean(name, defined)}')
    return defined.get(name)


def is_importable_script(file: Path, name: str) -> bool:
    """Whether importing a script defines `name` without doing the script's work again."""
    try:
        body = _parsed(file, stamp(file))[0].body
    except StudioError:
        return False
    guarded = any(isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test) for node in body)
    return guarded and any(isinstance(node, _Def | ast.ClassDef) and node.name == name for node in body)


def _literals(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Constant(value=str(name)):
            yield END if name == "__end__" else name
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in (END, FINISH):
            yield name
        case ast.List(elts=options) | ast.Tuple(elts=options):
            for option in options:
                yield from _literals(option)
        case ast.IfExp(body=first, orelse=second):
            yield from _literals(first)
            yield from _literals(second)


@lru_cache(maxsize=4096)
def _targets(function: ast.AST) -> tuple[str, ...]:
    calls, assigned = [], dict[str, list[ast.expr]]()
    for node in ast.walk(function):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _COMMANDS:
                calls.append(node)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                assigned.setdefault(name, []).append(value)
    found: list[str] = []
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        for goto in [option.value for option in call.keywords if option.arg == "goto"] or call.args[:1]:
            for value in assigned.get(goto.id, [goto]) if isinstance(goto, ast.Name) else [goto]:
                found += _literals(value)
    return tuple(dict.fromkeys(found))


@lru_cache(maxsize=64)
def _functions_by_line(source: str) -> dict[int, list[_Def | ast.Lambda]]:
    found: dict[int, list[_Def | ast.Lambda]] = {}
    for node in ast.walk(parse_python(source, "")):
        if isinstance(node, _Def | ast.Lambda):
            line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            found.setdefault(line, []).append(node)
    return found


@lru_cache(maxsize=4096)
def _targets_of_code(code: CodeType, file: str) -> tuple[str, ...]:
    options = _functions_by_line("".join(linecache.getlines(file))).get(code.co_firstlineno, [])
    if len(options) > 1:  # lambdas on one line: ours is the one that holds our last instruction with a place
        columns = [start for _, _, start, end in code.co_positions() if start and end]
        options = [node for node in options if node.col_offset <= max(columns, default=0)]
        options.sort(key=lambda node: -node.col_offset)
    return _targets(options[0]) if options else ()


def jump_targets(call: object, folder: Path, fence: Fence = _OPEN) -> tuple[str, ...]:
    """The literal targets of a function's `Command(goto=...)` and `make_command(...)` calls."""
    try:
        if isinstance(call, str):
            definition = find_definition(call, folder, fence)
            return _targets(definition) if isinstance(definition, _Def) else ()
        while isinstance(call, partial):
            call = call.func
        if callable(call) and hasattr(call, "__wrapped__"):
            call = inspect.unwrap(call)
        code = getattr(call, "__code__", None)
        if code is None or _COMMANDS.isdisjoint(code.co_names + code.co_freevars):
            return ()
        return _targets_of_code(code, code.co_filename)
    except StudioError:
        return ()  # The checks report what cannot be read.


def literal_jumps(graph: Graph) -> Iterator[tuple[str, str]]:
    """A pair of node and target for each literal jump in the function nodes' source."""
    folder = graph.folder
    known: dict[str | int, tuple[str, ...]] = {}
    for name, node in graph.nodes.items():
        if type(node) is FunctionNode and (call := node.call) is not None:
            key = call if isinstance(call, str) else id(call)
            if key not in known:
                known[key] = jump_targets(call, folder, graph.fence)
            for target in known[key]:
                yield name, target


def with_found_jumps(graph: Graph) -> Graph:
    """The graph with a `jump` edge for each literal jump that has no edge yet."""
    jumps = [
        (name, target) for name, target in literal_jumps(graph) if target == END or target in graph.nodes
    ]
    if not jumps:
        return graph
    declared = {(edge.source, edge.target) for edge in graph.edges if edge.kind not in ("error", "timeout")}
    found = [Edge(source=a, target=b, kind="jump") for a, b in jumps if (a, b) not in declared]
    return graph.model_copy(update={"edges": [*graph.edges, *found]}) if found else graph
