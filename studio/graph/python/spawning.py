"""Setting up the processes that `multiprocessing` spawns, which inherit nothing that is in memory.

Users create their own pools, so we cannot pass an `initializer`, and there is no other public hook.
A new process unpickles its parent's `_config` before its target.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import current_process
from typing import Any


@dataclass
class _Call:
    key: str
    function: Callable[..., None]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _make, (self.key, self.function, self.arguments)


def _inherited() -> dict[str, object]:
    config: dict[str, object] = vars(current_process())["_config"]
    return config


def _make(key: str, function: Callable[..., None], arguments: tuple[object, ...]) -> object:
    function(*arguments)
    return _inherited().get(key)  # the call registers itself again, for this process's children


def call_in_children(function: Callable[..., None], *arguments: object) -> None:
    """Have each process spawned from now on make this call. It replaces an earlier one of `function`."""
    key = f"{function.__module__}.{function.__name__}"
    _inherited()[key] = _Call(key, function, arguments)
