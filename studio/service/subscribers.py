"""The functions that want to hear of changes. One that raises is logged, and the others still hear."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Subscribers(Generic[T]):
    def __init__(self) -> None:
        self._functions: dict[object, Callable[[T], object]] = {}

    def __len__(self) -> int:
        return len(self._functions)

    def add(self, function: Callable[[T], object]) -> Callable[[], None]:
        """Gives the function that ends the subscription."""
        self._functions[key := object()] = function

        def remove() -> None:
            self._functions.pop(key, None)

        return remove

    def tell(self, news: T) -> None:
        for function in list(self._functions.values()):
            try:
                function(news)
            except Exception:
                logging.getLogger("studio").exception("A subscriber failed.")
