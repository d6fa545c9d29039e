"""The project's Python that a function reaches, so that an edit of any of it can be told.

That is the function, and each top-level statement that names what it names, through the project's
imports. The text is compared, since syntax trees and bytecode differ between versions of Python.
"""

from __future__ import annotations

import ast
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from studio.graph.python.importer import PREFIX
from studio.graph.python.references import import_module, is_installed
from studio.graph.python.source import split_reference
from studio.text.files import Stamp, stamp

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True, eq=False)
class _Statement:
    tree: ast.stmt
    text: str  # without blank lines and lines of comment


@dataclass
class Reach:
    name: str
    _statements: dict[_Statement, None] = field(default_factory=dict)
    _seen: set[tuple[str, str]] = field(default_factory=set)

    @property
    def digest(self) -> str:
        texts = sorted(each.text for each in self._statements if not isinstance(each.tree, _IMPORTS))
        return sha256(ascii([self.name, texts]).encode()).hexdigest()[:16]

    @property
    def is_readable(self) -> bool:
        return bool(self._statements)

    def nodes(self) -> Iterator[ast.AST]:
        return (node for each in self._statements for node in ast.walk(each.tree))

    def follow(self, module: ModuleType | None, name: str, attributes: frozenset[str] = frozenset()) -> None:
        """`attributes` are those that may be read of it, if it is a module."""
        if module is None or not _is_the_projects(module):
            return
        if isinstance(value := vars(module).get(name), ModuleType) and _is_the_projects(value):
            for attribute in attributes:
                if (module.__name__, f"{name}.{attribute}") not in self._seen:
                    self._seen.add((module.__name__, f"{name}.{attribute}"))
                    self.follow(value, attribute, attributes)
        if (module.__name__, name) in self._seen:
            return
        self._seen.add((module.__name__, name))
        file = str(module.__file__)
        for statement in _statements_in(file, stamp(file)).get(name, ()):
            self._statements[statement] = None
            nodes = list(ast.walk(statement.tree))
            read = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
            for node in nodes:
                if isinstance(node, ast.Name):
                    self.follow(module, node.id, read)
                elif isinstance(node, _IMPORTS):
                    self._follow_import(module, node, None if node is not statement.tree else name, read)
        for statement in _statements_in(file, stamp(file)).get("*", ()):
            self._follow_import(module, statement.tree, name, attributes)

    def _follow_import(self, module: ModuleType, node: Any, bound: str | None, read: frozenset[str]) -> None:
        """`bound` is the one name that matters of an import at the top of a module."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                for attribute in read:
                    self.follow(_imported(module, alias.name, 0), attribute)
            elif bound in (None, alias.asname or alias.name) or alias.name == "*":
                name = str(bound) if alias.name == "*" else alias.name
                self.follow(_imported(module, node.module or "", node.level), name, read)


def reach_of(function: Callable[..., Any], reference: str | None = None, folder: Path | None = None) -> Reach:
    """`reference` is how the graph names the function, which may be the result of a call."""
    inner: Any = inspect.unwrap(function.func if isinstance(function, partial) else function)
    inner = inner if hasattr(inner, "__qualname__") else type(inner)
    reach = Reach(inner.__qualname__)
    reach.follow(sys.modules.get(inner.__module__ or ""), inner.__qualname__.partition(".")[0])
    if reference is not None and folder is not None:
        where, name = split_reference(reference)
        reach.follow(import_module(where, folder), name.partition(".")[0])
    return reach


def _is_the_projects(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    return isinstance(file, str) and (module.__name__.startswith(PREFIX) or not _is_installed(file))


@lru_cache(maxsize=1024)
def _is_installed(file: str) -> bool:
    return is_installed(Path(file).resolve())


def _imported(module: ModuleType, name: str, level: int) -> ModuleType | None:
    """A project's module that a function imports only when it runs is imported now. No library is."""
    top, folder = name.partition(".")[0], Path(str(module.__file__)).parent
    if not (level or (folder / top).is_dir() or (folder / f"{top}.py").is_file()):
        known = (each for each in list(sys.modules) if each.startswith(PREFIX) and each.endswith(f".{name}"))
        if name not in sys.modules and not any(known):
            return None
    builtins = vars(module)["__builtins__"]
    load = builtins["__import__"] if isinstance(builtins, dict) else __import__
    with suppress(Exception):  # the function will meet that itself
        found: ModuleType = load(name, vars(module), None, ["__name__"], level)
        return found
    return None


@lru_cache(maxsize=64)
def _statements_in(file: str, version: Stamp) -> dict[str, list[_Statement]]:
    """A module's top-level statements, by the names that they may bind or change."""
    found = defaultdict(list)
    with suppress(OSError, SyntaxError, ValueError):
        source = decode_source(Path(file).read_bytes())
        lines = source.split("\n")
        for tree in ast.parse(source).body:
            if isinstance(tree, ast.If) and "__name__" in _names(tree.test):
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
            for name in _bound(tree):
                found[name].append(statement)
    return found


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _bound(tree: ast.stmt) -> set[str]:
    if isinstance(tree, _DEFINITIONS):
        return {tree.name}
    if isinstance(tree, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return set().union(*map(_names, tree.targets if isinstance(tree, ast.Assign) else [tree.target]))
    nodes = list(ast.walk(tree))
    imported = {(it.asname or it.name).partition(".")[0] for it in nodes if isinstance(it, ast.alias)}
    return _names(tree) | imported | {node.name for node in nodes if isinstance(node, _DEFINITIONS)}
