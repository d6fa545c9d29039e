"""Counts the work of one expression or template, and stops it at the limits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from time import thread_time
from typing import Any, TypeVar

from studio.errors import ExpressionError
from studio.graph.limits import ITEM_SIZE, MAX_CPU_SECONDS, MAX_PASSES, MAX_SIZE

T = TypeVar("T")
_ADVICE = "Do this much work in a function node."


class Meter:
    room = MAX_SIZE
    passes = 0
    deadline = 0.0

    def spend(self, size: int) -> None:
        self.room -= max(size, 0)
        if self.room < 0:
            raise ExpressionError(f"It builds more than {MAX_SIZE // 10**6} MB of values. {_ADVICE}")

    def made(self, value: T) -> T:
        """Count a new value whose parts exist already."""
        if isinstance(value, Sized):
            self.spend(len(value) * (1 if isinstance(value, str) else ITEM_SIZE))
        return value

    def whole(self, value: T, times: int = 1) -> T:
        """Count a value with all that it holds, since parts that are shared grow when it is printed."""
        waiting: list[Any] = [value]
        while waiting and times > 0:
            part = waiting.pop()
            if isinstance(part, str):
                self.spend(len(part) * times)
            elif isinstance(part, int):
                self.spend(part.bit_length() // 3 * times)
            elif isinstance(part, list | tuple | set | dict):
                self.spend(len(part) * ITEM_SIZE * times)
                waiting.extend(part)
                if isinstance(part, dict):
                    waiting.extend(part.values())
        return value

    def each(self, items: Iterable[T], size: int = 0) -> Iterator[T]:
        """Count the passes of a loop, each of which makes `size` besides what is counted elsewhere."""
        if items is None:
            raise ExpressionError("It loops over null. Give the channel a default, such as [].")
        self.deadline = self.deadline or thread_time() + MAX_CPU_SECONDS
        for item in items:
            self.passes += 1
            if self.passes > MAX_PASSES:
                raise ExpressionError(f"It loops more than {MAX_PASSES:,} times. {_ADVICE}")
            if not self.passes % 8 and thread_time() > self.deadline:
                raise ExpressionError(f"It takes more than {MAX_CPU_SECONDS} seconds. {_ADVICE}")
            if size:
                self.spend(size)
            yield item
