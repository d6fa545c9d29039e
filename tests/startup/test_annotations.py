"""Users' annotations may name what is imported only for a type checker."""

import sys
from textwrap import dedent

import pytest

from studio import END, START, GraphError, StateGraph
from studio.graph.python.references import import_module
from tests.agents.graphs import calls, chat, failure, says, scripted

HEAD = """
import functools, operator
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict
from pydantic import BaseModel

if TYPE_CHECKING:
    from shop import Order, merge
    from studio import Context

def logged(function):
    return functools.wraps(function)(lambda *given, **named: function(*given, **named))
"""
LAZY = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")


@pytest.fixture(params=["from __future__ import annotations", pytest.param("", marks=LAZY, id="lazy")])
def module_of(request, project):
    def module(source):
        (project / "steps.py").write_text(request.param + HEAD + dedent(source), encoding="utf-8")
        return import_module("steps.py", project)

    return module


def test_a_tools_context_and_result_need_no_type(module_of):
    steps = module_of("""
        def plain(size: Size, ctx: Context) -> Order:
            return f"{size.cups * 2} at {ctx.node}"

        @logged
        def wrapped(size: Size, ctx: Context, order: Order = None) -> Order:
            return plain(size, ctx)

        class Shop:
            def __call__(self, size: Size, ctx: Context | None) -> list[Order]:
                return plain(size, ctx)

        class Size(BaseModel):
            cups: int

        tools = [plain, functools.partial(wrapped, order=None), Shop()]
    """)
    asked = calls(*((name, {"size": {"cups": "2"}}) for name in ("plain", "wrapped", "Shop")))

    run = chat(scripted(asked, "Done.", tools=steps.tools)).invoke(says("Go"))

    assert [each["content"] for each in run.state["messages"] if each["role"] == "tool"] == ["4 at ask"] * 3


@pytest.mark.parametrize("hint", ["Order", "list[Order] | None"])
def test_a_parameter_that_the_model_fills_needs_its_type(module_of, hint):
    steps = module_of(f"def ship(count: int, order: {hint}, ctx: Context): pass")

    message = failure(chat(scripted("Done.", tools=[steps.ship])), says("Go"))

    assert 'the parameter "order" of the tool "ship"' in message
    assert "'Order' is not defined" in message and "TYPE_CHECKING" in message


def test_nodes_routers_and_reducers_need_no_types(module_of):
    steps = module_of("""
        @logged
        def wrapped(state: Order, ctx: Context) -> Order:
            return {"seen": ctx.node}

        class Shop:
            def method(self, state: Order, ctx: Context) -> Order:
                return {"seen": ctx.node}

        def route(state: Order) -> Literal["second"]:
            return "second"

        def joined(old: Order, new: Order) -> Order:
            return f"{old} {new}"
    """)
    graph = StateGraph({"seen": {"default": "saw", "reducer": steps.joined}})
    graph.add_node("first", steps.wrapped).add_node("second", steps.Shop().method)
    graph.add_edge(START, "first").add_conditional_edges("first", steps.route).add_edge("second", END)

    assert [(edge.target, edge.route) for edge in graph.edges_from("first")] == [("second", "second")]
    assert graph.compile().invoke().state == {"seen": "saw first second"}


@pytest.mark.parametrize("base", ["TypedDict", "BaseModel"])
def test_a_state_class_may_name_a_class_that_follows_it(module_of, base):
    steps = module_of(f"""
        class State({base}):
            items: Annotated[list[Item], operator.add]

        class Item(BaseModel):
            name: str
    """)

    assert StateGraph(steps.State).model.state["items"].reducer == "extend"


@pytest.mark.parametrize("base", ["TypedDict", "BaseModel"])
@pytest.mark.parametrize("hint", ["Annotated[list, merge]", "'Annotated[list[Order], operator.add]'"])
def test_a_state_class_never_loses_a_reducer_silently(module_of, base, hint):
    steps = module_of(f"class State({base}):\n    orders: {hint}")

    with pytest.raises(GraphError, match=r"state's types cannot be read.*TYPE_CHECKING"):
        StateGraph(steps.State)
