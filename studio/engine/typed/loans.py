"""The objects of a long list, kept from step to step so that each item is converted only once.

They are lent to one reader at a time. Each has a twin that nobody sees, by which a change in place shows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from operator import attrgetter, is_
from threading import Lock
from typing import Any

from pydantic import BaseModel

from studio.graph.fields import Json

_WORTH_KEEPING = 16  # items
_MOST_LISTS = 64  # for one channel, across the threads and subgraph calls of a process
_of_a_model = attrgetter("__dict__", "__pydantic_extra__")


def _contents(items: list[Any]) -> list[Any]:
    """What the items hold, in a form that compares without calling their `__eq__`, which is slow."""
    try:
        return list(map(_of_a_model, items))
    except AttributeError:
        return [_of_a_model(it) if isinstance(it, BaseModel) else getattr(it, "__dict__", it) for it in items]


@dataclass
class Loan:
    stored: Sequence[Json]
    items: list[Any]
    twins: list[Any]  # their contents

    @property
    def is_kept(self) -> bool:
        return len(self.stored) >= _WORTH_KEEPING

    def changed(self, reached: Iterable[int] | None) -> list[int]:
        """The places of the items that were changed in place, among those `reached` or else among all."""
        if reached is None and _contents(self.items) == self.twins:
            return []
        places = range(len(self.items)) if reached is None else reached
        return [place for place in places if _contents([self.items[place]])[0] != self.twins[place]]


class Loans:
    def __init__(self, decode: Callable[[Sequence[Json]], list[Any]]) -> None:
        self._decode = decode
        self._kept: dict[int, Loan] = {}  # by the identity of the first stored item
        self._lock = Lock()

    def take(self, stored: Sequence[Json]) -> Loan:
        with self._lock:
            loan = self._kept.pop(id(stored[0]), None) if stored else None
        if loan is None:
            return self._made(stored)
        if loan.stored is stored:
            return loan
        if len(loan.stored) > len(stored) or not all(map(is_, loan.stored, stored)):
            return self._rearranged(loan, stored)
        more = self._made(stored[len(loan.stored) :])
        loan.stored = stored
        loan.items += more.items
        loan.twins += more.twins
        return loan

    def give_back(self, loan: Loan, changed: list[int]) -> None:
        if not loan.is_kept:
            return
        for place in changed:
            fresh = self._made([loan.stored[place]])
            loan.items[place], loan.twins[place] = fresh.items[0], fresh.twins[0]
        with self._lock:
            self._kept[id(loan.stored[0])] = loan
            if len(self._kept) > _MOST_LISTS:
                del self._kept[next(iter(self._kept))]

    def _made(self, stored: Sequence[Json]) -> Loan:
        items, twins = self._decode(stored), _contents(self._decode(stored))
        if _contents(items) != twins:  # as when a field that is not stored gets a new default each time
            twins = _contents(deepcopy(items))
        return Loan(stored, items, twins)

    def _rearranged(self, loan: Loan, stored: Sequence[Json]) -> Loan:
        known = dict(zip(map(id, loan.stored), zip(loan.items, loan.twins, strict=True), strict=True))
        pairs = [known.pop(id(each), None) for each in stored]
        more = self._made([each for each, pair in zip(stored, pairs, strict=True) if pair is None])
        made = zip(more.items, more.twins, strict=True)
        whole = [pair or next(made) for pair in pairs]
        return Loan(stored, [item for item, _ in whole], [twin for _, twin in whole])
