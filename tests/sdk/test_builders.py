import asyncio
import importlib
import operator
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, Field

from studio import (
    END,
    START,
    Agent,
    Channel,
    Flow,
    GraphError,
    InputError,
    Retry,
    RunFailed,
    StateGraph,
    StudioError,
    build_custom_agent,
    load,
    make_command,
    max_steps,
)
from studio.sdk.built import graph_of
from tests.engine.graphs import LOG, broken, draw, log_of, logs


class Typed(TypedDict):
    log: Annotated[list[str], operator.add]
    best: NotRequired[Annotated[int, max]]
    note: str | None


class Modelled(BaseModel):
    log: Annotated[list[str], operator.add] = Field(default_factory=list)
    best: Annotated[int, max] = 0
    note: str


@pytest.mark.parametrize("schema", [Typed, Modelled])
def test_a_class_gives_channels_with_their_types_and_reducers(schema):
    graph = StateGraph(schema)
    for name, best in (("a", 3), ("b", 2)):
        graph.add_node(name, lambda state, name=name, best=best: {"log": [name + state.note], "best": best})
        graph.add_edge(START, name)
    assert graph.compile().invoke({"note": "!"}).state == {"log": ["a!", "b!"], "best": 3, "note": "!"}
    with pytest.raises(InputError, match="Its type is string"):
        graph.compile().invoke({"note": 1})


def by_name(state) -> Literal["b", "c"]:
    return "c"


@pytest.mark.parametrize(
    ("source", "router", "mapping", "log"),
    [
        ("a", lambda state: bool(state["log"]), {True: "b", False: END}, "ab"),
        ("a", lambda state: "both", {"both": ["c", "b"]}, "acb"),
        ("a", lambda state: END, ["b", END], "a"),
        ("a", by_name, None, "ac"),
        ("a", lambda state: "b", None, "ab"),
        (START, lambda state: "x", {"x": "c"}, "ac"),
    ],
)
def test_conditional_edges(source, router, mapping, log):
    graph = StateGraph(LOG).add_edge(START, "a").add_conditional_edges(source, router, mapping)
    for name in "abc":
        graph.add_node(name, logs(name))
    assert log_of(graph) == list(log)


def test_a_graph_can_be_asked_about_and_changed():
    graph = draw("START>a>b>END a>c>b b>a:again", b={"router": "[]"})
    assert graph.paths() == [[START, "a", "b", END], [START, "a", "c", "b", END]]
    assert [edge.source for edge in graph.edges_to("b")] == ["a", "c"]
    assert [edge.target for edge in graph.remove_node("c").remove_edge("b", "a").edges_from("b")] == [END]
    assert (graph.validate(), log_of(graph)) == ([], ["a", "b"])


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda graph: graph.add_node("a", print), "already a node"),
        (lambda graph: graph.add_node(END, print), "cannot be a node's name"),
        (lambda graph: graph.add_node("m", kind="mapp"), 'Did you mean "map"'),
        (lambda graph: graph.add_node("b", print, retyr=3), 'node "b".*retry'),
        (lambda graph: graph.add_edge("a", "nowhere").compile(), "nowhere"),
        (lambda graph: graph.compile(interrupt_before=["b"]), '"b"'),
        (lambda graph: graph.remove_edge("a", "a"), "no such edge"),
        (lambda graph: graph.add_node("b", {"n": 1}), 'node "b": Give a function or a graph'),
        (lambda graph: graph.add_edge(["a", "b"], "c"), "Add an edge for each"),
        (lambda graph: graph.add_edge("a", print), "by their names"),
        (lambda graph: graph.add_conditional_edges("a", {1: END}, len), "router before the mapping"),
        (lambda graph: graph.add_conditional_edges("aa", len).compile(), '"aa" is not a node'),
        (
            lambda graph: graph.add_conditional_edges("b", len, [END]).add_node("b", print, router="'x'"),
            "before its conditional edges",
        ),
    ],
)
def test_a_mistake_in_building_is_named(build, said):
    with pytest.raises(GraphError, match=said):
        build(draw("START>a"))


def test_a_saved_graph_loads_equal_and_runs(tmp_path):
    (tmp_path / "steps.py").write_text("def double(state):\n    return {'n': state['n'] * 2}\n")
    graph = (
        StateGraph(folder=tmp_path, output="n")
        .add_node("each", kind="loop", times=3)
        .add_node("a", "steps.py:double")
    )
    file = graph.add_edge(START, "each").add_edge("each", "a", route="body").save(tmp_path / "g.graph.yaml")
    assert load(file).compile().invoke({"n": 1}).output == 8


async def forever(state):
    await asyncio.Event().wait()


def test_a_flow_nests_and_its_handlers_rejoin_the_chain():
    again = logs("again")
    flow = (
        Flow(LOG)
        .add_system(broken, retry=Retry(attempts=2, wait=0), on_error=Flow().add_system(logs("cache")))
        .add_system(forever, timeout=0.01, on_timeout=logs("late"), on_error=broken)
        .add_conditional_branch(lambda state: False, then=Flow().add_system(broken))
        .add_switch(lambda state: state["log"][-1], {"late": Flow().add_system(again).add_system(again)})
        .add_switch(lambda state: 0, {1: broken}, default=Flow())
        .add_parallel([Flow().add_loop(logs("x"), times=2), Flow().add_system(logs("y"))])
        .add_loop(Flow().add_system(logs("z")), until=lambda state: len(state["log"]) == 9)
    )
    assert log_of(flow) == ["cache", "late", "again", "again", "x", "x", "y", "z", "z"]
    with pytest.raises(RunFailed, match='route "pdf"'):
        Flow().add_switch(lambda state: "pdf", {"txt": broken}).compile().invoke()


def start(state):
    return make_command("classify", {"seen": True})


def classify(state):
    if "rain" in state["query"]:
        return make_command("weather")
    return make_command("general")


ROUTER = {
    "start": start,
    "classify": classify,
    "weather": lambda s: make_command("__end__", {"reply": "wet"}),
    "general": lambda s: {"reply": "hm"},
}


def test_a_custom_agent_moves_by_commands_and_draws_them():
    calls = []
    agent = build_custom_agent(
        ROUTER,
        "start",
        default_state={"query": "", "lang": "en"},
        checkpointer=lambda state, node: calls.append((state["seen"], node)),
        output="both",
        subgraphs={"Replies": ["weather", "general"]},
    )
    assert agent.run({"query": "rain?"}) == {"query": "rain?", "lang": "en", "seen": True, "reply": "wet"}
    assert calls == [(True, "classify"), (True, "weather")]
    assert agent.run()["reply"] == "hm"
    assert "Replies" in agent.mermaid and agent.mermaid.count("-.") == 4


def test_a_custom_agent_takes_edges_in_each_spelling_and_says_when_it_was_cut_short():
    count = {"up": lambda state: {"n": state["n"] + 1}, "test": lambda state: None}
    branch = {
        "node_name": "test",
        "condition_fun": lambda s: s["n"] < 30,
        "mapping_list": {True: "up", False: "__end__"},
    }
    for edge in (("up", "test"), {"from": "up", "to": "test"}):
        assert build_custom_agent(count, "up", [edge], [branch])({"n": 20}) == {"n": 30}
    with pytest.raises(StudioError, match="max_iterations"):
        build_custom_agent(count, "up", [edge], [branch])({"n": 0})


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Retry(attempts=0), '"attempts" should be greater'),
        (lambda: Channel(reducer="apend"), '"reducer" should be'),
        (lambda: Agent(modle="scripted"), 'Did you mean "model"'),
        (lambda: max_steps(0), '"max_steps" should be greater'),
        (lambda: max_steps(1) | len, "custom_condition"),
        (lambda: Agent("scripted"), r"as in Agent\(model="),
        (lambda: StateGraph({"n": int}), 'channel "n" .* Give a Channel'),
    ],
)
def test_a_bad_setting_is_a_graph_error(make, said):
    with pytest.raises(GraphError, match=said):
        make()


def test_a_flow_serves_as_a_subgraph_and_one_with_nothing_mapped_is_warned_of():
    inner = Flow().add_system(lambda state: {"n": state["n"] + 1})
    graph = StateGraph().add_node("inner", inner, inputs={"n": "n"}, outputs={"n": "n"})

    assert graph.add_edge(START, "inner").compile().invoke({"n": 1}).state == {"n": 2}
    with pytest.warns(UserWarning, match="shares no channel"):
        graph.add_node("apart", inner)


def test_a_flow_numbers_the_steps_that_share_a_name():
    def step_2(state): ...

    flow = (
        Flow()
        .add_system(step_2)
        .add_system(step_2)
        .add_system(lambda state: None)
        .add_system(lambda state: None)
    )
    assert list(flow.model.nodes) == ["step_2", "step_2_2", "step", "step_3"]


def test_a_removed_node_leaves_the_interrupts_and_an_edge_is_removed_as_it_was_added():
    graph = draw("START>a>b", settings={"interrupt_before": ["b"], "groups": {"all": ["a", "b"]}})
    graph.add_edge("a", "__end__").remove_edge("a", "__end__").remove_node("b")

    assert (graph.edges_from("a"), graph.model.groups, log_of(graph)) == ([], {"all": ["a"]}, ["a"])


def test_a_graph_saved_in_another_folder_still_finds_its_module(tmp_path):
    (tmp_path / "steps.py").write_text("def one(state):\n    return {'n': 1}\n")
    graph = StateGraph(folder=tmp_path).add_node("a", "steps:one").add_edge(START, "a")

    assert load(graph.save(tmp_path / "copies" / "g.graph.yaml")).compile().invoke().state == {"n": 1}


def test_an_installed_function_is_saved_under_its_modules_own_name(tmp_path, monkeypatch):
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "crane_operator.py").write_text("def lift(state): ...\n")
    monkeypatch.syspath_prepend(packages)
    graph = StateGraph({"text": Channel(reducer=operator.add)})

    graph.add_node(importlib.import_module("crane_operator").lift).save(file := tmp_path / "g.graph.yaml")

    assert '"crane_operator:lift"' in file.read_text() and '"operator:add"' in file.read_text()


def test_a_reference_to_no_graph_lists_those_of_its_file(tmp_path):
    (file := tmp_path / "app.py").write_text("from studio import Flow\nwf = Flow()\nsize = 1\n")
    with pytest.raises(GraphError, match=r"Its graphs are: wf\.$"):
        graph_of(f"{file}:graph")
