"""The `set` node: write the values of expressions to channels."""

from __future__ import annotations

from studio.agents.registry import AgentRegistry
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor, evaluator
from studio.engine.values import State
from studio.graph.fields import Call, Json
from studio.graph.kinds import SetNode
from studio.graph.model import Graph


class SetExecutor(Executor):
    def __init__(self, node: SetNode, graph: Graph, registry: AgentRegistry) -> None:
        self._values = {channel: evaluator(value, graph.folder) for channel, value in node.values.items()}
        self.is_instant = not any(
            isinstance(value, Call) or callable(value) for value in node.values.values()
        )

    def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json]:
        return {channel: value(state) for channel, value in self._values.items()}
