"""One clock for all the machines that share a database: the server's.

Code reads and writes times by its own clock, and `SharedTime` columns translate them. So a lease or a
deadline ends at the same moment for every machine, however its clock is set.
"""

from __future__ import annotations

from time import time
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Double, TypeDecorator

TOLERANCE_SECONDS = 0.1

_ahead: WeakKeyDictionary[Dialect, float] = WeakKeyDictionary()  # each engine has a dialect of its own


def observe(dialect: Dialect, asked: float, told: float, answered: float) -> None:
    """The server told its time between two readings of ours. A slow reply proves little, so it is let be."""
    if not asked - TOLERANCE_SECONDS <= told - _ahead.get(dialect, 0.0) <= answered + TOLERANCE_SECONDS:
        _ahead[dialect] = told - (asked + answered) / 2


def now(connection: Connection) -> float:
    """The time by the database's clock."""
    return time() + _ahead.get(connection.dialect, 0.0)


class SharedTime(TypeDecorator[float]):
    impl, cache_ok = Double, True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> float | None:
        return None if value is None else value + _ahead.get(dialect, 0.0)

    def process_result_value(self, value: float | None, dialect: Dialect) -> float | None:
        return None if value is None else value - _ahead.get(dialect, 0.0)
