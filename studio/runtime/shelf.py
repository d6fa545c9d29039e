"""A small cache of things that their users change, so each is taken out while it is in use."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Shelf(Generic[T]):
    """Keeps the latest `count` things that fit in `room`, and always the very latest.

    Each change is one operation on a dict, so it needs no lock, which a fork could leave held.
    """

    def __init__(self, count: int, room: int) -> None:
        self._count, self._room = count, room
        self._things: dict[Hashable, tuple[T, int]] = {}

    def take(self, key: Hashable) -> T | None:
        found = self._things.pop(key, None)
        return None if found is None else found[0]

    def put(self, key: Hashable, thing: T, weight: int) -> None:
        """Shelve it, unless another was put there meanwhile."""
        self._things.setdefault(key, (thing, weight))
        total = 0
        for place, (other, (_, its_weight)) in enumerate(reversed(self._things.copy().items())):
            total += its_weight
            if place >= self._count or (place and total > self._room):
                self._things.pop(other, None)

    def clear(self) -> None:
        self._things.clear()
