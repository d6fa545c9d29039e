"""One reader's own copy of a stored value, in its declared type."""

from __future__ import annotations

from copy import deepcopy
from operator import is_
from typing import Any

from studio.engine.typed.codec import Codec
from studio.engine.typed.watched import WatchedList
from studio.engine.values import FrozenDict, FrozenList
from studio.graph.fields import Json

_WORTH_WATCHING = 200  # items
_IMMUTABLE = frozenset({str, int, float, bool, type(None), FrozenDict, FrozenList})


class Copy:
    """Use `value`, then ask for its `changes`, and `release` it once nothing refers to its items."""

    value: Any

    def __init__(self, codec: Codec, stored: Json) -> None:
        self.stored, self._codec = stored, codec
        self._loan = codec.loans.take(stored) if codec.loans and type(stored) is FrozenList else None
        self._changed: list[int] = []
        self.is_lent = self._loan is not None and self._loan.is_kept  # its items go to the next reader
        if self._loan is None:
            self.value = codec.decode(stored)
            self._before = codec.fingerprint(self.value)
        else:
            self.value = (WatchedList if len(stored) > _WORTH_WATCHING else list)(self._loan.items)

    def changes(self) -> list[Any]:
        """What was changed in place: the value itself, or some of its items."""
        if self._loan is None:
            return [] if self._codec.fingerprint(self.value) == self._before else [self.value]
        reached = getattr(self.value, "reached", None)
        lent, self._changed = self._loan.items, self._loan.changed(reached)
        is_same_list = reached is not None or (
            len(lent) == len(self.value) and all(map(is_, lent, self.value))
        )
        return [lent[place] for place in self._changed] if is_same_list else [self.value]

    def with_stored_items(self, written: Any) -> Any:
        """A new value for the channel, in which the unchanged items need no converting back."""
        if self._loan is None or not isinstance(written, list) or len(written) < 2:
            return written
        known = dict(zip(map(id, self._loan.items), self.stored, strict=True))
        for place in self._changed:
            known.pop(id(self._loan.items[place]), None)
        return list(map(known.get, map(id, written), written))

    def release(self) -> None:
        if self._loan is not None and self._codec.loans is not None:
            self._codec.loans.give_back(self._loan, self._changed)


def detached(value: Any) -> Any:
    """A value that shares nothing with what was lent, since another branch may change that."""
    if type(value) in (list, WatchedList):
        return [item if type(item) in _IMMUTABLE else detached(item) for item in value]
    try:
        return value if type(value) in _IMMUTABLE else deepcopy(value)
    except TypeError:  # it cannot be stored either, and the write will say so
        return value
