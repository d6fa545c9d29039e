"""Telling a copy of a project from a folder that only uses its store.

A thread names the folder that it began in. A copy must not go back there for its Python or its `.env`.
"""

from __future__ import annotations

import filecmp
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.graph.python.source import find_definition


def copied_project(store: str, original: Path) -> Path | None:
    """The copy of `original` that holds this store, known by another store at the same place in each."""
    file = Path(store)
    for folder in file.parents if file.is_absolute() and not file.is_relative_to(original) else ():
        if original.is_relative_to(folder):
            break
        with suppress(OSError):
            if not file.samefile(original / file.relative_to(folder)):
                return folder
    return None


def is_copy_of(folder: Path, original: Path, file: str, graphs: Callable[[], list[dict[str, Json]]]) -> bool:
    """Whether `folder` has a thread's graph file, under any name, or a function that the thread calls."""
    if file and (os.path.exists(folder / file) or _has_renamed(folder, original, file)):
        return True
    return any(
        _defines(reference, (folder / entry["file"]).parent, Fence(folder))
        for entry in graphs()
        for reference in _references(entry["graph"])
    )


def _has_renamed(folder: Path, original: Path, file: str) -> bool:
    """Whether the same content is there, after the file or the folder around it was renamed."""
    path = Path(file)
    if path.is_absolute() or ".." in path.parts:
        return False
    with suppress(OSError):
        for other in (folder / path.parent.parent).glob(f"{'*/' if path.parent.name else ''}*{path.suffix}"):
            if other != original / file and filecmp.cmp(other, original / file, shallow=False):
                return True
    return False


def _references(data: Json) -> Iterator[str]:
    """Each text that looks like `steps.py:grade`."""
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _references(part)
    elif isinstance(data, str) and ":" in data:
        yield data


def _defines(reference: str, folder: Path, fence: Fence) -> bool:
    try:
        return find_definition(reference, folder, fence) is not None
    except (StudioError, OSError, ValueError):
        return False
