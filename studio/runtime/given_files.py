"""The files that people give to a thread: each `pathlib.Path` is saved, and each file's value is checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from studio.engine.files import Files, describe
from studio.engine.typed.codec import field_names
from studio.engine.values import MAX_VALUE_DEPTH, FrozenDict, FrozenList
from studio.graph.file_values import FileValue, is_file

_PLAIN = frozenset((str, int, float, bool, type(None), FrozenList, FrozenDict))


def with_paths(value: Any, change: Callable[[Path], object]) -> Any:
    """The value with `change` applied to each `Path` in it. A part that has none is the very same."""
    done: dict[int, tuple[Any, Any]] = {}  # by id, so that a value which contains itself comes to an end

    def walk(part: Any, room: int) -> Any:
        if type(part) in _PLAIN or not room:
            return part
        if id(part) not in done:
            done[id(part)] = part, part
            done[id(part)] = part, changed(part, room - 1)
        return done[id(part)][1]

    def changed(part: Any, room: int) -> Any:
        if not isinstance(part, Mapping | list | tuple):
            return change(part) if isinstance(part, Path) else part
        old = list(part.values() if isinstance(part, Mapping) else part)
        new = [walk(item, room) for item in old]
        if all(a is b for a, b in zip(old, new, strict=True)):
            return part
        return dict(zip(part, new, strict=True)) if isinstance(part, Mapping) else new

    return walk(value, MAX_VALUE_DEPTH)


def described(value: Any) -> Any:
    """The value as it will be once its paths are saved. This saves nothing."""
    return with_paths(value, describe)


def saved(value: Any, files: Files) -> Any:
    return with_paths(value, files.save)


def files_given(value: Any) -> list[FileValue]:
    """`files_in` for what a program gave, which may hold its own objects, or contain itself."""
    found, pending, seen = [], [value], set()
    while pending:
        if isinstance(part := pending.pop(), str | int | float | None) or id(part) in seen:
            continue
        seen.add(id(part))
        if is_file(part):
            found.append(part)
        elif isinstance(part, Mapping | list | tuple):
            pending += part.values() if isinstance(part, Mapping) else part
        else:
            pending += [getattr(part, name, None) for name in field_names(type(part))]
    return found
