"""References to Python, such as `steps.py:grade` and `package.module:grade`: importing and making them."""

from __future__ import annotations

import importlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from studio.errors import GraphError, Problem, did_you_mean
from studio.graph.python.importer import PREFIX, import_file
from studio.graph.python.source import file_of, is_importable_script, split_reference


def import_function(ref: str, folder: Path) -> Callable[..., Any]:
    """The function or class that `ref` names. This runs the user's code."""
    where, name = split_reference(ref)
    module = import_module(where, Path(folder))
    try:
        found: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        raise GraphError(f'{where} has no function "{name}".{did_you_mean(name, known)}') from None
    if not callable(found):
        raise GraphError(f'"{name}" in {where} is not a function.')
    function: Callable[..., Any] = found
    return function


def import_module(where: str, folder: Path) -> ModuleType:
    file = file_of(where, folder)
    if file and not file.is_file():
        siblings = [path.name for path in folder.glob("*.py")]
        raise GraphError(f"There is no file {where} in {folder}.{did_you_mean(where, siblings)}")
    try:
        if file is None:
            return importlib.import_module(where)
        return import_file(file.resolve(), folder.resolve())
    except SyntaxError as error:
        problem = Problem(
            f"Python cannot read it: {error.msg}.", file=error.filename or where, line=error.lineno
        )
        raise GraphError(problem) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if file and frame.filename == str(file.resolve())]
        message = f"Importing {where} raised {type(error).__name__}: {error}"
        raise GraphError(
            Problem(message, file=str(file) if lines else None, line=(lines or [None])[-1])
        ) from error


def reference_to(fn: Callable[..., Any], folder: Path) -> str | None:
    """A reference by which another process can import `fn`, or `None` if there is none."""
    name = getattr(fn, "__qualname__", "<")
    module = sys.modules.get(getattr(fn, "__module__", None) or "")
    found: object = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if module is None or found != fn:
        return None
    file = Path(path).resolve() if (path := getattr(module, "__file__", None)) else None
    if module.__name__ == "__main__":
        if file is None or not is_importable_script(file, name):
            return None
    elif file is None or (not module.__name__.startswith(PREFIX) and is_installed(file)):
        home = "operator" if module.__name__ == "_operator" else module.__name__
        return f"{home}:{name}" if module.__spec__ else None
    return f"{relative_path(file, folder)}:{name}"


def is_installed(file: Path) -> bool:
    homes = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2])
    packaged = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return packaged or any(file.is_relative_to(home) for home in homes)


def relative_path(file: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(file.resolve(), Path(folder).resolve())).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()


def is_python_graph(path: str) -> bool:
    """Whether the path names a graph that is built in Python, as `file.py:name` does."""
    return path.rpartition(":")[0].endswith(".py")
