"""A kind of work node is registered once: its class is listed in `KINDS`, and names its executor."""

from pkgutil import resolve_name
from typing import Literal

import pytest

from studio import START, GraphError, StateGraph
from studio.engine.plan import Executor
from studio.graph.kinds import KINDS, SubgraphNode, WorkNode


class ShoutNode(WorkNode):
    kind: Literal["shout"] = "shout"
    text: str = ""


class ShoutExecutor(Executor):
    def __init__(self, node, graph, registry):
        self.text = node.text

    def run(self, state, attempt):
        return {"said": self.text.upper()}


@pytest.fixture
def shouting(monkeypatch):
    monkeypatch.setitem(KINDS, "shout", ShoutNode)
    return StateGraph().add_node("greet", kind="shout", text="hello").add_edge(START, "greet")


def test_a_new_kind_runs_the_executor_that_it_names(shouting, monkeypatch):
    monkeypatch.setattr(ShoutNode, "executor", f"{__name__}:ShoutExecutor")

    assert shouting.compile().invoke().state == {"said": "HELLO"}


def test_a_work_kind_without_an_executor_is_refused(shouting):
    with pytest.raises(GraphError, match=r'"greet".*"shout" cannot run. Name its `executor` in ShoutNode'):
        shouting.compile().invoke()


def test_every_work_kind_names_an_executor_that_exists():
    for kind in KINDS.values():
        if issubclass(kind, WorkNode) and kind is not SubgraphNode:
            assert issubclass(resolve_name(kind.executor), Executor)
