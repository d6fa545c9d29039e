"""`typed=True`: Python code reads values in their declared types, and JSON is stored."""

import asyncio
import copy
import dataclasses
import enum
import json
import operator
import subprocess
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Any, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

from studio import (
    END,
    START,
    Agent,
    Channel,
    Command,
    Flow,
    GraphError,
    InputError,
    RunFailed,
    StateGraph,
    custom_condition,
    load,
)
from tests.sdk.states import chain, watched
from tests.service.working import at_work, reaches


class Risk(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Item(BaseModel):
    name: str = Field(alias="Name")
    count: int = 1
    tags: list[str] = []

    model_config = ConfigDict(validate_by_name=True)


@dataclasses.dataclass
class Place:
    town: str
    since: date


class Section(TypedDict):
    risk: Risk
    note: NotRequired[str]


class Strict(BaseModel, strict=True):
    day: date


def state_of(**hints):
    return TypedDict("State", hints)


@pytest.mark.parametrize(
    ("hint", "value", "stored"),
    [
        (Risk, Risk.HIGH, "high"),
        (date | None, date(2031, 2, 3), "2031-02-03"),
        (Decimal, Decimal("0.10"), "0.10"),
        (Item, Item(name="tent"), {"name": "tent", "count": 1, "tags": []}),
        (list[Place], [Place("Leeds", date(2031, 2, 3))], [{"town": "Leeds", "since": "2031-02-03"}]),
        (dict[int, Risk], {1: Risk.LOW}, {"1": "low"}),
        (set[Risk], {Risk.LOW}, ["low"]),
        (tuple[int, Risk], (1, Risk.LOW), [1, "low"]),
        (list[Section], [{"risk": Risk.LOW}], [{"risk": "low"}]),
        (Strict, Strict(day=date(2031, 2, 3)), {"day": "2031-02-03"}),
        (bytes, b"\xff", "_w=="),
    ],
)
def test_a_value_is_stored_as_json_and_read_in_its_type(hint, value, stored, store):
    read = []
    graph = chain(
        state_of(x=hint, y=hint), lambda state: {"y": state["x"]}, lambda state: read.append(state.y)
    )
    for given in (value, stored):
        assert graph.compile(store).invoke({"x": given}).state == {"x": stored, "y": stored}
    assert watched(graph, {"x": value})[1] == []
    assert [(type(each), each) for each in read] == [(type(value), value)] * 3


class Order(BaseModel):
    risk: Risk = Risk.LOW
    items: Annotated[list[Item], operator.add] = []
    total: Annotated[Decimal, operator.add] = Decimal(0)
    left: Annotated[int, Field(ge=0), operator.add] = 1
    best: Item | None = None
    said: Annotated[list[str], operator.add] = []

    @property
    def names(self):
        return [item.name for item in self.items]


TENT = {"name": "tent", "count": 1, "tags": []}


def test_every_function_of_a_graph_reads_typed_values_and_expressions_read_json():
    def is_high(state):
        return state["risk"] is Risk.HIGH

    async def later(state):
        return Command(update={"said": [f"async {is_high(state)}"]})

    graph = chain(
        Order,
        lambda state: {"risk": Risk.HIGH},
        later,
        {"kind": "set", "values": {"said": lambda state: [f"set {is_high(state)}"], "best": "items[0]"}},
        {"kind": "set", "values": {"said": "[risk]"}},
        termination=custom_condition(lambda state: is_high(state) and state.total > 0),
    )
    graph.add_node("decide", kind="decision", condition=is_high)
    graph.add_node("pay", lambda state: {"total": Decimal("0.1")})
    graph.add_conditional_edges("d", lambda state: state.risk, {Risk.HIGH: "decide", Risk.LOW: END})
    graph.add_edge("decide", "pay", route=True)
    run = graph.compile().invoke({"items": [TENT]})

    assert (run.reason, run.state["said"]) == ("custom_condition", ["async True", "set True", "high"])


def test_a_tool_reads_typed_values_from_its_context():
    def look(ctx):
        """Look."""
        return ctx.state.best.name

    agents = {
        "a": Agent(model="scripted", tools=[look], replies=[{"tool_calls": [{"name": "look"}]}, "Done."])
    }
    llm = {"kind": "llm", "agent": "a", "prompt": "On {{ best.name }}", "messages": "chat"}
    graph = chain(state_of(best=Item, chat=list), llm, agents=agents)
    chat = watched(graph, {"best": TENT})[0]["chat"]
    assert [message["content"] for message in chat] == ["On tent", "", "tent", "Done."]


def test_the_state_reads_as_a_dict_and_as_its_class():
    def node(state):
        for each in ({**state}, dict(state), state.copy(), copy.deepcopy(state), state | {}):
            assert each["items"] == [Item(name="tent")]
            assert each == state
        assert state.get("risk") is Risk.LOW
        assert Risk.LOW in state.values()
        return {"said": [*state.names, state.items[0].name, state.model_dump()["risk"].value]}

    flow = Flow(Order, typed=True).add_system(node)
    assert flow.compile().invoke({"items": [TENT]}).state["said"] == ["tent", "tent", "low"]


def test_a_dataclass_state_works_with_the_functions_for_dataclasses():
    def move(state):
        assert dataclasses.asdict(state) == {"town": "Leeds", "since": date(2031, 2, 3)}
        return dataclasses.replace(state, since=state.since.replace(year=2032))

    state, _ = watched(chain(Place, move), Place("Leeds", date(2031, 2, 3)))
    assert state == {"town": "Leeds", "since": "2032-02-03"}


@pytest.mark.parametrize("name", ["items", "keys", "values", "get", "copy", "update", "changed"])
def test_a_field_hides_the_method_of_its_name(name):
    state = dataclasses.make_dataclass("State", [(name, Risk), ("out", str, "")])
    graph = chain(state, lambda state: {"out": getattr(state, name).name}, lambda state: state)
    assert graph.compile().invoke({name: "low"}).state["out"] == "LOW"


def test_reducers_get_typed_values_also_where_branches_meet():
    def put(old, new):
        return [*(item for item in old if item.name != new.name), new]

    def patch(old, new):
        return old.model_copy(update=new) if isinstance(new, dict) else new

    state = state_of(
        items=Annotated[list[Item], put],
        best=Annotated[Item, patch],
        total=Annotated[Decimal, operator.add],
        risks=Annotated[set[Risk], operator.or_],
    )
    graph = StateGraph(state, typed=True)
    for count, best in ((1, Item(name="tent")), (2, {"count": 2})):
        update = {"items": Item(name="tent", count=count), "total": Decimal("0.1"), "risks": {Risk.LOW}}
        graph.add_node(f"n{count}", lambda state, update=update | {"best": best}: update)
        graph.add_edge(START, f"n{count}")

    two = {**TENT, "count": 2}
    merged = {"items": [two], "best": two, "total": "0.2", "risks": ["low"]}
    assert watched(graph, {"best": {"name": "old"}}) == (merged, [])


@pytest.mark.parametrize(
    ("update", "said"),
    [
        ({"risk": "hihg"}, "\"risk\". Input should be 'low' or 'high' \\(given 'hihg'\\)"),
        (
            {"items": [{"name": "a", "count": "many"}]},
            "not fit Item .*count: Input should be a valid integer",
        ),
        ({"best": {}}, "Field required"),
        ({"best": Item.model_construct(name="a", count="many")}, "count: Input should be a valid integer"),
        ({"risk": None}, "given None"),
        ({"left": -2}, "greater than or equal to 0"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_where_it_is_written(update, said, store):
    with pytest.raises(RunFailed, match=f'Node "a" wrote .*{said}'):
        watched(chain(Order, lambda state: update))
    runner = chain(Order, lambda state: {"left": -1}).compile(store)
    assert runner.invoke(thread_id="t").state["left"] == 0
    if update != {"risk": None}:  # which, as an input, is a channel left empty
        with pytest.raises(InputError, match=said):
            runner.invoke(update)
    with pytest.raises(InputError, match=said):
        runner.update_state("t", update)


def test_an_answer_may_hold_objects_and_is_checked_before_it_is_stored(store):
    check = {"kind": "approval", "edit": ["total"]}
    runner = chain(Order, check, lambda state: {"said": [repr(state.total)]}).compile(store)
    runner.invoke(thread_id="t")
    with pytest.raises(InputError, match="Decimal"):
        runner.answer("t", "approve", updates={"total": "lots"})
    assert runner.answer("t", "approve", updates={"total": Decimal(2)}).state["said"] == ["Decimal('2')"]


def test_what_would_not_read_back_is_not_written_without_a_word():
    class Tent(Item):
        poles: int = 2

    for hint, value in ((Item, Tent(name="a")), (list, [Item(name="a")]), (Any, date(2031, 2, 3))):
        (warning,) = watched(chain(state_of(x=hint), lambda state, value=value: {"x": value}))[1]
        assert "will not read back" in warning
        assert watched(chain(state_of(x=hint), lambda state: None), {"x": value})[1]
    with pytest.raises(RunFailed, match="stored as stars"):
        watched(chain(state_of(x=SecretStr), lambda state: {"x": "key"}))


def test_typed_needs_a_class_whose_types_pydantic_knows():
    with pytest.raises(GraphError, match="state's class"):
        StateGraph({"x": Channel()}, typed=True)
    with pytest.raises(GraphError, match='"client" cannot be stored as JSON'):
        StateGraph(state_of(client=threading.Thread), typed=True)


CHANGES = [
    lambda state: setattr(state.best, "count", 9),
    lambda state: state.best.tags.append("x"),
    lambda state: state.items.pop() and None,
    lambda state: setattr(state.items[-1], "count", 9),
    lambda state: setattr(state.items[3:0:-1][0], "count", 9),
    lambda state: setattr(([None] + state.items)[1], "count", 9),  # noqa: RUF005
    lambda state: setattr(next(iter(state.items)), "count", 9),
    lambda state: state.items[0].tags.append("x") or {"items": [TENT]},
]


@pytest.mark.parametrize("length", [2, 40, 300])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_place_that_is_not_returned_fails_its_node_and_reaches_no_other(change, length):
    def look(state, ctx):
        assert [state.best, *state.items] == [Item(name="tent")] * (length + 1)
        return {"said": [ctx.error["message"]]} if ctx.error else None

    graph = chain(Order, look, change).add_node("handler", look).add_edge("b", "handler", kind="error")
    (said,) = watched(graph, {"best": TENT, "items": [TENT] * length})[0]["said"]
    assert "was changed in place" in said


def test_a_router_cannot_change_the_state_either():
    graph = chain(Order, lambda state: None)
    graph.add_conditional_edges("a", lambda state: state.items.clear() or END)
    with pytest.raises(RunFailed, match='"items" was changed in place'):
        watched(graph, {"items": [TENT]})


def test_a_value_may_be_changed_and_returned_and_a_parallel_branch_does_not_see_it():
    changed = asyncio.Event()

    async def change(state):
        state["items"][0].count = 9
        changed.set()
        return {"items": state["items"]}

    async def look(state):
        items = state["items"]
        await changed.wait()
        return {"seen": items[0].count}

    graph = chain(state_of(items=list[Item], seen=int), lambda state: state["items"] and None, look)
    graph.add_node("change", change).add_edge("a", "change")
    state, _ = watched(graph, {"items": [TENT] * 40})
    assert ([item["count"] for item in state["items"]], state["seen"]) == ([9] + [1] * 39, 1)


def test_what_one_branch_returned_is_safe_from_the_next_to_read_it():
    returned = asyncio.Event()

    async def pick(state):
        returned.set()
        return {"best": state["items"][0]}

    async def change(state):
        await returned.wait()
        state["items"][0].count = 9
        return {"items": state["items"]}

    graph = StateGraph(state_of(items=list[Item], best=Item), typed=True).add_node(change).add_node(pick)
    graph.add_edge(START, "change").add_edge(START, "pick")
    state = asyncio.run(graph.compile().ainvoke({"items": [TENT] * 40})).state
    assert (state["best"]["count"], state["items"][0]["count"]) == (1, 9)


@pytest.mark.parametrize("reducer", [operator.add, lambda old, new: old + new, None])
def test_each_item_of_a_growing_list_is_converted_only_a_few_times(reducer):
    conversions = []

    class Counted(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def count(cls, n):
            conversions.append(n)
            return n

    def grow(state):
        return {"all": [*(() if reducer else state["all"]), Counted(n=state["all"][-1].n + 1)]}

    hint = Annotated[list[Counted], reducer] if reducer else list[Counted]
    graph = chain(state_of(all=hint), grow, max_iterations=200)
    graph.add_conditional_edges("a", lambda state: END if state["all"][-1].n == 100 else "a")

    assert watched(graph, {"all": [{"n": 0}]}) == ({"all": [{"n": n} for n in range(101)]}, [])
    assert max(conversions.count(n) for n in range(20, 101)) < 10


def listed(state) -> list[Item]:
    return state.items


@pytest.mark.parametrize("over", ["items", listed])
def test_types_hold_in_maps_and_subgraphs(over):
    inner = chain(Order, lambda state: {"total": Decimal(state.best.count) / 10})
    graph = chain(Order, {"kind": "map", "over": over, "as_": "item"})
    graph.add_node("name", lambda state: {"said": [state.item.name]}).add_edge("a", "name", route="body")
    graph.add_node("price", inner, inputs={"best": lambda state: state.item}, outputs={"total": "total"})
    graph.add_edge("name", "price")
    state, warnings = watched(graph, {"items": [Item(name="a"), Item(name="b", count=2)]})
    assert (state["said"], state["total"], warnings) == (["a", "b"], "0.3", [])


def test_objects_that_go_where_no_type_is_declared_give_a_warning():
    graph = chain(Order, {"kind": "map", "over": lambda state: state.items, "as_": "item"})
    inner = chain(None, lambda state: {"said": [state["it"]["name"]]}, typed=False)
    graph.add_node("call", inner, inputs={"it": lambda state: state.items[0]}, outputs={"said": "said"})
    state, warnings = watched(graph.add_edge("a", "call", route="body"), {"items": [TENT]})
    assert state["said"] == ["tent"]
    assert ["maps over an Item" in warnings[0], "typed=True" in warnings[1]] == [True, True]


def test_a_typed_graph_is_neither_saved_nor_exported_without_its_types(tmp_path):
    inner = chain(Order, {"kind": "set"})
    for graph in (inner, chain(None, {"fn": inner, "inputs": {}}, typed=False)):
        with pytest.raises(GraphError, match="typed=True cannot be saved"):
            graph.save(tmp_path / "g.graph.yaml")
        with pytest.raises(GraphError, match="typed=True cannot be exported"):
            graph.compile().export_diagram(tmp_path / "g.py")
    (tmp_path / "g.graph.yaml").write_text("typed: true\n")
    with pytest.raises(GraphError, match="built in Python"):
        load(tmp_path / "g.graph.yaml")


FLOW = """
    from __future__ import annotations
    import operator, sys, uuid
    from datetime import date
    from typing import Annotated
    from pydantic import BaseModel, Field
    from studio import START, StateGraph, Store

    class State(BaseModel):
        due: date = Field(alias="dueOn")
        ticket: uuid.UUID = Field(default_factory=uuid.uuid4)
        found: Annotated[list[Hit], operator.add] = []
        said: str = ""

    class Hit(BaseModel):
        page: int

    def look(state):
        return {"found": [Hit(page=2)]}

    def say(state):
        assert not any(name.startswith(("langchain", "langgraph")) for name in sys.modules)
        return {"said": f"{state.due.year} {state.ticket.version} {[hit.page for hit in state.found]}"}

    graph = StateGraph(State, typed=True).add_node(look).add_node(say)
    graph.add_node("check", kind="approval", edit=["due"])
    graph.add_edge(START, "look").add_edge("look", "check").add_edge("check", "say")

    if __name__ == "__main__":
        graph.compile(Store()).invoke({"due": date(2031, 2, 3)}, thread_id="script")
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / ".studio").mkdir()
    (tmp_path / "flow.py").write_text(dedent(FLOW), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STUDIO_DB", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return tmp_path


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)


def test_types_hold_when_a_command_resumes_in_a_new_process(project):
    given = '{"dueOn": "2031-02-03", "found": [{"page": 1}]}'
    python("-m", "studio", "run", "flow.py:graph", "--thread", "t", "--input", given)
    done = python("-m", "studio", "resume", "t", "--choice", "approve")
    assert json.loads(done.stdout)["said"] == "2031 4 [1, 2]", done.stderr


def test_a_server_runs_a_typed_graph_and_a_value_that_does_not_fit_can_be_mended(project):
    assert python("flow.py").returncode == 0

    async def scenario(studio):
        async def settled(thread):
            await reaches(studio, thread, "paused", "completed", "failed", "crashed")
            return studio.threads.get(thread)

        assert not studio.threads.summary("script").runnable  # from its stored copy, it would run untyped
        good = await studio.runs.start("flow.py:graph", {"dueOn": "2031-02-03"})
        bad = await studio.runs.start("flow.py:graph", {"due": "soon"})
        assert (
            'The input wrote a value that does not fit date to channel "due"' in (await settled(bad)).reason
        )
        await studio.runs.update_state(bad, {"due": "2032-01-01"})
        await studio.runs.resume(bad)
        assert (await settled(good)).state["ticket"] != (await settled(bad)).state["ticket"]

        await studio.runs.answer(good, "approve")
        assert (await settled(good)).state["said"] == "2031 4 [2]"
        await studio.runs.answer(bad, "approve", updates={"due": "later"})
        assert "The answer wrote a value that does not fit date" in (await settled(bad)).reason
        await studio.runs.update_state(bad, {"due": "2033-01-01"})
        await studio.runs.resume(bad)
        assert (await settled(bad)).state["said"] == "2033 4 [2]"

    at_work(project, scenario)
