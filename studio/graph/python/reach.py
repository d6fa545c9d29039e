"""The project's Python that a function reaches, so that an edit of any of it can be told.

That is the function and each top-level statement that gives a name which it uses, through the project's
imports. Nothing is imported. Text is compared, since syntax trees differ between versions of Python.
"""

from __future__ import annotations

import ast
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.python.importer import PREFIX
from studio.graph.python.made import changed_in, held_by, settings_in
from studio.graph.python.projects import projects_around
from studio.graph.python.references import is_installed
from studio.graph.python.source import UNIMPORTABLE, file_of, parse_python, split_reference
from studio.text.files import Stamp, read_bytes, stamp

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LAMBDA = "<lambda>"
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True, eq=False)
class _Statement:
    tree: ast.stmt
    text: str  # without blank lines and lines of comment


class _Name(NamedTuple):
    file: Path
    name: str
    attributes: frozenset[str] = frozenset()  # that may be read of it, if it is a module


class Reach:
    def __init__(
        self, function: Callable[..., Any] | None, reference: str | None = None, folder: Path | None = None
    ) -> None:
        """`reference` is how a graph in `folder` names the function, which may be the result of a call.

        It is enough alone, for a function that has not been imported.
        """
        self._name, self._search = _name_of(_own(function)), _Search([folder] if folder else [], Fence())
        # With a reference, the statement that makes it is among those reached.
        self._held = held_by(function) if reference is None else {}
        self._lambdas: list[str] = []
        functions = [function, *filter(inspect.isfunction, self._held.values())]
        names = [name for each in functions for name in self._names_of(_own(each))]
        if reference is not None and folder is not None:
            names += _named_by(reference, folder)
        self._statements = self._search.reached(names)

    def _names_of(self, function: Any) -> list[_Name]:
        home = getattr(function, "__module__", None) or ""
        if not (path := getattr(sys.modules.get(home), "__file__", None)):
            return []
        if is_installed(file := Path(path).resolve()) and not home.startswith(PREFIX):
            return []
        if _name_of(function) != _LAMBDA:
            return [_Name(file, function.__qualname__.partition(".")[0])]
        code = function.__code__
        trees = {each.tree for named in self._search.statements_in(file).values() for each in named}
        found = [it for tree in trees for it in ast.walk(tree) if isinstance(it, ast.Lambda)]
        found = [it for it in found if it.lineno == code.co_firstlineno]
        # Its texts and names tell it from another on that line.
        own = [it for it in (*code.co_consts, *code.co_names) if isinstance(it, str)]
        self._lambdas += [*sorted(map(ast.unparse, found)), *sorted(own)]
        nodes = [node for each in found for node in ast.walk(each)]
        read = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
        return [_Name(file, node.id, read) for node in nodes if isinstance(node, ast.Name)]

    @property
    def digest(self) -> str:
        texts = sorted({each.text for each in self._statements if not isinstance(each.tree, _IMPORTS)})
        settings = settings_in(self._held, set(changed_in(self.nodes()))) if self._held else []
        return sha256(ascii([self._name, texts, *self._lambdas, *settings]).encode()).hexdigest()[:16]

    def nodes(self) -> Iterator[ast.AST]:
        return (node for each in self._statements for node in ast.walk(each.tree))


def _own(function: Any) -> Any:
    """The function or class whose source it runs."""
    inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
    return inner if hasattr(inner, "__qualname__") else type(inner)


def _name_of(function: Any) -> str:
    """Before Python 3.12, that of a lambda in a comprehension begins with `<listcomp>` or the like."""
    name = str(function.__qualname__)
    return _LAMBDA if name.startswith("<") and inspect.isfunction(function) else name


def source_reached(reference: str, folder: Path, fence: Fence, script: Path | None = None) -> str:
    """What a graph's function reaches, without comments or formatting. The function is not loaded.

    One that exists only in the `script` that built the graph stands for all of that script.
    """
    search, names = _Search([folder], fence), []
    if script is not None and reference.startswith(UNIMPORTABLE):
        names = [_Name(script, name) for name in search.statements_in(script)]
    else:
        with suppress(StudioError):  # It is among the graph's problems.
            names = _named_by(reference, folder)
    trees = (each.tree for each in search.reached(names) if not isinstance(each.tree, _IMPORTS))
    return "\n".join(sorted(set(map(ast.unparse, trees))))


def _named_by(reference: str, folder: Path) -> list[_Name]:
    where, name = split_reference(reference)
    file = file_of(where, folder)
    return [_Name(Path(os.path.realpath(file)), name.partition(".")[0])] if file else []


@dataclass(frozen=True)
class _Search:
    folders: list[Path]  # where modules may be, besides the importing file's own project
    fence: Fence

    def statements_in(self, file: Path) -> dict[str, list[_Statement]]:
        with suppress(StudioError):
            return _statements_in(self.fence.check(file, file.name), stamp(file))
        return {}

    def reached(self, left: list[_Name]) -> set[_Statement]:
        seen, reached = set(left), set[_Statement]()
        while left:
            file, name, attributes = left.pop()
            statements, found = self.statements_in(file), set[_Name]()
            for statement in (*statements.get(name, ()), *statements.get("*", ())):
                nodes = list(ast.walk(statement.tree))
                if statement not in reached:
                    reached.add(statement)
                    read = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
                    found |= {_Name(file, node.id, read) for node in nodes if isinstance(node, ast.Name)}
                    if isinstance(statement.tree, _DEFINITIONS):
                        found.update(self._imported(file, nodes, None, read))
                if not isinstance(statement.tree, _DEFINITIONS):
                    found.update(self._imported(file, nodes, name, attributes))
            left += found - seen
            seen |= found
        return reached

    def _imported(
        self, file: Path, nodes: list[ast.AST], bound: str | None, read: frozenset[str]
    ) -> Iterator[_Name]:
        """What the imports among the nodes give the name `bound`, or any name."""
        for node in nodes:
            for alias in node.names if isinstance(node, _IMPORTS) else ():
                if bound is not None and _bound_by(alias) not in (bound, "*"):
                    continue
                level, parts = 0, alias.name.split(".")
                if isinstance(node, ast.ImportFrom):
                    name = bound or "" if alias.name == "*" else alias.name
                    level, parts = node.level, [*filter(None, (node.module or "").split(".")), name]
                    if module := self._module(file, level, parts[:-1]):
                        yield _Name(module, name, read)
                for length in range(1, len(parts) + 1):
                    if module := self._module(file, level, parts[:length]):
                        yield from (_Name(module, attribute, read) for attribute in read)

    def _module(self, file: Path, level: int, parts: list[str]) -> Path | None:
        if level:
            folders = list(file.parents[level - 1 : level])
        elif parts[0] in sys.stdlib_module_names or parts[0] == "studio":
            return None
        else:
            root = next((it for it in file.parents if not (it / "__init__.py").is_file()), file.parent)
            folders = [root, file.parent, *self.folders, *projects_around(file.parent)]
        places = (folder.joinpath(*parts) for folder in folders)
        files = (each for place in places for each in (place / "__init__.py", Path(f"{place}.py")))
        return next((each.resolve() for each in files if each.is_file()), None)


@lru_cache(maxsize=64)
def _statements_in(file: Path, version: Stamp) -> dict[str, list[_Statement]]:
    """A module's top-level statements, by the names that they may bind or change."""
    found = defaultdict(list)
    with suppress(StudioError, SyntaxError, ValueError, RecursionError):
        source = decode_source(read_bytes(file))
        lines = source.split("\n")
        for tree in parse_python(source, file.name).body:
            if isinstance(tree, ast.If) and "__name__" in ast.dump(tree.test):
                continue
            first = min(each.lineno for each in (tree, *getattr(tree, "decorator_list", ())))
            texts = [it for it in ast.walk(tree) if isinstance(it, ast.Constant | ast.JoinedStr)]
            quoted = {n for it in texts for n in range(it.lineno + 1, (it.end_lineno or 0) + 1)}
            kept = (
                line.rstrip()
                for number, line in enumerate(lines[first - 1 : tree.end_lineno], first)
                if number in quoted or line.strip()[:1] not in ("", "#")
            )
            statement = _Statement(tree, "\n".join(kept))
            for name in set(_bound(tree)):
                found[name].append(statement)
    return found


def _bound(node: ast.AST) -> Iterator[str]:
    """Also `table` for `table["a"] = 1` and for `table.update(a=1)`."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
        return
    if isinstance(node, ast.alias):
        yield _bound_by(node)
    elif isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store):
        root: Any = node
        while isinstance(root, ast.Expr | ast.Attribute | ast.Subscript | ast.Call):
            root = root.func if isinstance(root, ast.Call) else root.value
        if isinstance(root, ast.Name):
            yield root.id
    for child in ast.iter_child_nodes(node):
        yield from _bound(child)


def _bound_by(alias: ast.alias) -> str:
    return (alias.asname or alias.name).partition(".")[0]
