"""The `set` node: write the values of expressions to channels."""

from __future__ import annotations

from studio.agents.registry import AgentRegistry
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor, evaluator
from studio.engine.typed.state import for_python
from studio.engine.values import State
from studio.graph.fields import Call, Json
from studio.graph.kinds import SetNode
from studio.graph.model import Graph


class SetExecutor(Executor):
    def __init__(self, node: SetNode, graph: Graph, registry: AgentRegistry) -> None:
        self._values = {channel: evaluator(value, graph.folder) for channel, value in node.values.items()}
        self._in_python = {name for name, it in node.values.items() if isinstance(it, Call) or callable(it)}
        self.is_instant = not self._in_python

    def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json]:
        return {
            channel: value(for_python(state) if channel in self._in_python else state)
            for channel, value in self._values.items()
        }
