"""Finding a graph's project folder, whose Python it can import and whose `.env` it reads."""

from __future__ import annotations

import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

_opened: set[Path] = set()


def open_project(folder: Path) -> None:
    """Count the folder as a project in this process. With its store elsewhere, it may have no `.studio/`."""
    _opened.add(folder)


def projects_around(folder: Path) -> list[Path]:
    """The projects that hold the folder, nearest first. Projects may be nested."""
    upwards = folders_upwards(folder.absolute())
    marked = next((place for place in upwards if os.path.isdir(os.path.join(place, ".studio"))), None)
    found = [place for place in upwards if place == marked or place in _opened]
    return found or ([here] if (here := Path.cwd()) in upwards else [])


@lru_cache(maxsize=256)
def folders_upwards(folder: Path) -> tuple[Path, ...]:
    return (folder, *folder.parents)


def is_installed_too(name: str, file: Path) -> bool:
    """Whether another module of this name is importable. If so, it takes precedence over `file`."""
    try:
        spec = find_spec(name)
    except ValueError:  # it was put into `sys.modules` by hand
        return True
    return bool(spec and spec.origin and os.path.realpath(spec.origin) != os.path.realpath(file))
