"""A long list that knows which of its items were reached, so that only those need a check for changes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_REACHING_ALL = (
    *("__iter__", "__reversed__", "__add__", "__mul__", "__rmul__", "copy"),
    *("__setitem__", "__delitem__", "__iadd__", "__imul__"),
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"),
)


class WatchedList(list[Any]):
    reached: set[int] | None  # `None` once it may be any of them, or the list itself may have changed

    def __init__(self, items: list[Any]) -> None:
        super().__init__(items)
        self.reached = set()

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if self.reached is not None:
            places = range(len(self))[index]
            self.reached.update(places if isinstance(places, range) else [places])
        return found

    def __radd__(self, other: object) -> Any:
        self.reached = None
        return NotImplemented  # so the other list adds this one, as it would any list

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _reaching_all(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(self: WatchedList, *arguments: Any, **keywords: Any) -> Any:
        self.reached = None
        return method(self, *arguments, **keywords)

    return call


for _name in _REACHING_ALL:
    setattr(WatchedList, _name, _reaching_all(getattr(list, _name)))
