"""What surrounds the work of each node in a typed graph."""

from __future__ import annotations

from typing import Any

from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.typed.state import Offered, Reading, Types
from studio.engine.values import State


class TypedExecutor(Executor):
    """The executor reads stored values, and `for_python` gives the user's code typed ones."""

    def __init__(self, executor: Executor, types: Types) -> None:
        self._executor, self._types = executor, types
        self.is_async, self.is_instant = executor.is_async, executor.is_instant

    def run(self, state: State, attempt: NodeAttempt) -> Any:
        reading = Reading(self._types, state)
        attempt.state = offered = Offered.of(reading)
        return reading.finish(self._executor.run(offered, attempt))
