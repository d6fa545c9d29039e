"""What a function was made with at run time: the source of a closure, a partial or an object does not say."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

_DEEPEST = 4
_MOST_ITEMS = 200  # more are data, such as an index, which every run would take long to read
_CREDENTIAL = re.compile(r"(?:api_?key|token|secret|password|authorization)$", re.IGNORECASE)


def held_by(function: Any) -> dict[str, Any]:
    held: dict[str, Any] = {}
    if isinstance(function, partial):
        given = {str(at): value for at, value in enumerate(function.args)} | function.keywords
        held = held_by(function.func) | given
    elif inspect.ismethod(function := inspect.unwrap(function)):
        held = held_by(function.__self__)
    elif inspect.isfunction(function):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                held[name] = cell.cell_contents
        if "<" in function.__qualname__:  # as in a loop, which gives each its own defaults
            held |= {f"default {at}": value for at, value in enumerate(function.__defaults__ or ())}
            held |= function.__kwdefaults__ or {}
    elif not inspect.isclass(function):
        held = dict(getattr(function, "__dict__", {}))
    return held


def settings_in(value: Any, changing: Collection[str], depth: int = _DEEPEST) -> Any:
    """Its plain data, without credentials, which differ between machines. An object gives its type."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict | list | tuple) and len(value) > _MOST_ITEMS:
        return [len(value)]
    if depth and isinstance(value, dict):
        kept = [key for key in list(value) if key not in changing and not _CREDENTIAL.search(str(key))]
        return [settings_in((key, value.get(key)), changing, depth) for key in kept]
    if depth and isinstance(value, list | tuple):
        return [settings_in(item, changing, depth - 1) for item in value]
    return type(value).__name__


def changed_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The variables and attributes that calls may change, such as a counter. They are no settings."""
    for function in nodes:
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or "init__" in function.name:
            continue
        for node in ast.walk(function):
            match node:
                case ast.Nonlocal(names):
                    yield from names
                case ast.Attribute(attr=name, ctx=ast.Store()):
                    yield name
                case ast.Subscript(ast.Name(name) | ast.Attribute(attr=name), ctx=ast.Store()) | ast.Expr(
                    ast.Call(ast.Attribute(ast.Name(name) | ast.Attribute(attr=name)))
                ):
                    yield name
