"""A run's pauses for a caller who may change them.

The results of a thread that has very many share read-only pauses, since copying them all would cost more
than an answer does. So each is copied as it is first taken out of the list.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, SupportsIndex

from studio.engine.values import FrozenDict, thaw
from studio.runtime.run import Pause, Run


def with_own_pauses(run: Run) -> Run:
    return replace(run, pending=_Pending(run.pending)) if run.pending and _is_shared(run.pending[0]) else run


def _is_shared(item: object) -> bool:
    return type(item) is Pause and type(item.data) is FrozenDict


class _Pending(list[Pause]):
    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        if _is_shared(pause := super().__getitem__(place)):
            self[place] = pause = replace(pause, choices=thaw(pause.choices), data=thaw(pause.data))
        return pause

    def __iter__(self) -> Iterator[Pause]:
        return (self[place] for place, _ in enumerate(super().__iter__()))

    def __reversed__(self) -> Iterator[Pause]:
        return reversed(self.copy())

    def __add__(self, other: list[Any]) -> list[Any]:
        return list(self) + other

    def __radd__(self, other: list[Any]) -> list[Any]:
        return other + list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def copy(self) -> list[Pause]:
        return list(self)

    def pop(self, place: SupportsIndex = -1) -> Pause:
        pause: Pause = self[place]
        del self[place]
        return pause
