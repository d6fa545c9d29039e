"""Running one node alone, in real workers."""

import asyncio
from textwrap import dedent

import pytest

from studio.errors import GraphError, InputError, NotFound
from studio.runtime.inputs import BadValue
from studio.runtime.trace.reader import traced
from studio.service.approvals import inbox_page, inbox_sizes, open_pauses
from studio.service.trying import Given, Shown, earlier_than, fields_of, given_by, outcome_of, tries_of
from studio.store import by_graph, ledger, listing
from tests.agents import tooling
from tests.service.working import at_work, reaches

PATH = "g.graph.yaml"
RESTING = ("completed", "failed", "crashed", "stopped", "paused")

STEPS = """
import os, time
from pathlib import Path
from studio import Command

def grow(state):
    with open("grown", "a") as file:
        file.write("x")
    goto = "grow" if len(state["log"]) < 3 else "each"
    return Command(update={"log": f"{len(state['log'])} so far"}, goto=goto)

def fail(state):
    raise ValueError("no " + state["topic"])

def leave(state):
    os._exit(3)

def spin(state):
    while True:
        time.sleep(0.02)
"""

MAIN = """
state:
  topic: {type: string, required: true}
  log: {type: list, default: [first], reducer: append}
  said: {type: list, default: [], reducer: append}
  why: {type: string}
agents:
  writer: {model: scripted, replies: [Hello]}
nodes:
  grow: {kind: function, call: "steps.py:grow"}
  each: {kind: map, over: "['a', 'b']", as: letter}
  inner: {kind: subgraph, graph: sub.graph.yaml, inputs: {word: "topic + letter"}, outputs: {said: loud}}
  good: {kind: decision, condition: "topic == 'tides'"}
  risky: {kind: function, call: "steps.py:fail"}
  mend: {kind: set, values: {why: error.message}}
  write: {kind: llm, agent: writer, prompt: "On {{ topic }}: {{ why }}", into: why}
edges:
  - {from: START, to: grow}
  - {from: grow, to: each, kind: jump}
  - {from: each, to: inner, route: body}
  - {from: each, to: good}
  - {from: good, to: risky, route: true}
  - {from: risky, to: mend, kind: error}
  - {from: risky, to: write}
interrupt_before: [write]
"""

SUB = """
state:
  word: {type: string}
  loud: {type: string}
agents:
  crier: {model: scripted, replies: [Hear]}
nodes:
  cry: {kind: llm, agent: crier, prompt: "Cry {{ word }}", into: loud}
  shout: {kind: set, values: {loud: "loud + ' ' + word"}}
edges: [{from: START, to: cry}, {from: cry, to: shout}]
"""


@pytest.fixture
def folder(tmp_path):
    for name, text in {PATH: MAIN, "sub.graph.yaml": SUB, "steps.py": STEPS}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


async def whole_run(studio, values=None, path=PATH):
    thread = await studio.runs.start(path, {"topic": "tides"} if values is None else values)
    await reaches(studio, thread, *RESTING)
    return thread


async def given(studio, *address, thread=None, visit=None, step=None, path=PATH):
    key = None if visit is None else traced(studio.database, thread)[1].visits[address][visit].key
    graph = await studio.tries.graph(path, address)
    return given_by(studio.database, path, graph, address, Shown(thread, step, key))


async def tried(studio, *address, on=None, path=PATH, **where):
    on = on or await given(studio, *address, path=path, **where)
    thread = await studio.tries.start(path, address, on)
    return outcome_of(studio.database, await reaches(studio, thread, *RESTING))


def earlier(studio, *address, path=PATH):
    newest, *others = tries_of(studio.database, path, address)
    return earlier_than(studio.database, newest, others)


def routes(result):
    return [(move.route, move.to) for move in result.routes]


def test_each_kind_of_node_runs_once_on_what_its_visit_saw(folder):
    async def scenario(studio):
        thread = await whole_run(studio)
        before = studio.threads.get(thread), list(studio.threads.records(thread))

        again = await tried(studio, "grow", thread=thread, visit=1)  # it jumps to itself
        assert (again.output, routes(again)) == ({"log": "2 so far"}, [(None, "grow")])
        assert (folder / "grown").read_text(encoding="utf-8") == "xxxx"
        assert earlier(studio, "grow").result.output == again.output

        call = await tried(studio, "inner", thread=thread, visit=1)
        assert (call.output, call.spent.calls) == ({"said": "Hear tidesb"}, 1)
        assert earlier(studio, "inner").result.spent.calls == 1
        assert (await tried(studio, "inner", "shout", thread=thread, visit=0)).output == {
            "loud": "Hear tidesa"
        }
        assert (await tried(studio, "mend", thread=thread, visit=0)).output == {"why": "no tides"}
        assert routes(await tried(studio, "good", thread=thread, visit=0)) == [("true", "risky")]
        assert routes(await tried(studio, "good", on=Given({"topic": "x"}, ""))) == [("false", "END")]

        failed = await tried(studio, "risky", thread=thread, visit=0)  # its handler does not take over
        assert (failed.writes, failed.failure["message"]) == (None, "no tides")
        assert earlier(studio, "risky").result.failure["message"] == "no tides"

        assert (studio.threads.get(thread).state, list(studio.threads.records(thread))) == (
            before[0].state,
            before[1],
        )
        assert (folder / PATH).read_text(encoding="utf-8") == MAIN
        assert [each.thread_id for each in studio.threads.summaries()] == [thread]
        assert by_graph.last_runs(studio.database, [PATH])[PATH].thread_id == thread
        with pytest.raises(InputError, match="cannot run alone"):
            await tried(studio, "each", thread=thread)
        with pytest.raises(NotFound, match='no node "gone"'):
            await tried(studio, "gone", thread=thread)

    at_work(folder, scenario)


def test_a_try_takes_edits_and_is_set_beside_the_one_before(folder):
    async def scenario(studio):
        thread = await whole_run(studio)
        for number in range(3):
            edit(folder / "sub.graph.yaml", "Cry", f"Cry{number}")
            result = await tried(studio, "inner", "cry", thread=thread, visit=0)
            last = earlier(studio, "inner", "cry")
            assert last.is_try == bool(number)
        prompts = [each.notes[0]["request"]["prompt"] for each in (last.result, result)]
        assert prompts == ["Cry10 tidesa", "Cry210 tidesa"]
        assert len(tries_of(studio.database, PATH, ["inner", "cry"])) == 2

        await tried(studio, "inner", "cry", thread=thread, visit=1)
        assert not earlier(studio, "inner", "cry").is_try  # on another state, it starts from that visit
        with studio.database.read() as connection:
            assert [(each.graph, each.node) for each in ledger.entries(connection)] == [(PATH, "cry")] * 6

        edit(folder / "steps.py", 'raise ValueError("no " + state["topic"])', 'return {"why": "mended"}')
        assert (await tried(studio, "risky", thread=thread, visit=0)).output == {"why": "mended"}

    at_work(folder, scenario)


def test_without_a_visit_the_best_state_at_hand_is_named(folder):
    async def scenario(studio):
        first = await given(studio, "write")
        assert (first.values["log"], first.visit) == (["first"], None)
        assert "defaults" in first.words
        assert (await tried(studio, "write", on=first)).output == {"why": "Hello"}  # despite its interrupt

        thread = await whole_run(studio)
        unreached, reached = await given(studio, "write"), await given(studio, "inner")
        assert (unreached.values["why"], unreached.visit) == ("no tides", None)
        assert unreached.words == f"the state of the latest run, {thread}, which had not reached it"
        assert (reached.values["letter"], reached.visit[0]) == ("b", thread)
        assert len((await given(studio, "mend", thread=thread, step=1)).values["log"]) == 2
        assert "had not begun" in (await given(studio, "inner", "cry", thread=thread, step=1)).words

        graph = await studio.tries.graph(PATH, ["write"])
        read = {name: fields_of(graph, name)[1] for name in ("write", "inner", "mend", "risky")}
        assert read == {
            "write": ["topic", "why"],
            "inner": ["letter", "topic"],
            "mend": ["error"],
            "risky": ["topic"],
        }

    at_work(folder, scenario)


def test_only_the_node_has_to_be_sound(folder):
    edit(folder / PATH, "sub.graph.yaml", "missing.graph.yaml")
    edit(folder / PATH, "steps.py:grow", "missing.py:grow")

    async def scenario(studio):
        assert (await tried(studio, "write")).output == {"why": "Hello"}
        with pytest.raises(GraphError, match=r"missing\.graph\.yaml"):
            await tried(studio, "inner")
        with pytest.raises(BadValue, match="Its type is string"):
            await tried(studio, "write", on=Given({"topic": 3}, ""))
        assert (await tried(studio, "write", on=Given({"removed": 1}, ""))).failure is None

        edit(folder / "steps.py", "import os", "import no_such_module, os")
        assert "no_such_module" in (await tried(studio, "risky")).failure["message"]

    at_work(folder, scenario)


def test_a_try_is_started_once_can_be_stopped_and_never_goes_on_as_the_graph(folder):
    async def scenario(studio):
        edit(folder / PATH, "steps.py:fail", "steps.py:spin")
        on = Given({"topic": "tides"}, "")
        first, second = await asyncio.gather(*(studio.tries.start(PATH, ["risky"], on) for _ in "12"))
        assert first == second
        await reaches(studio, first, "running")
        await studio.runs.stop(first)
        await reaches(studio, first, "stopped")

        edit(folder / PATH, "steps.py:spin", "steps.py:fail")
        edit(folder / "steps.py", "while True:", "if True:")
        await studio.runs.resume(first, latest=True)
        await reaches(studio, first, "completed")
        assert [step.node for step in studio.threads.history(first)] == ["START", "risky"]

        edit(folder / PATH, "steps.py:fail", "steps.py:leave")
        assert "exit" in (await tried(studio, "risky", on=on)).failure["message"]
        assert listing.crashed(studio.database, lambda _: False) == []

    at_work(folder, scenario)


def test_a_tool_is_asked_about_outside_the_inbox(tmp_path):
    (tmp_path / PATH).write_text(tooling.REFUNDS, encoding="utf-8")
    (tmp_path / "refunds.py").write_text(tooling.STEPS, encoding="utf-8")

    async def scenario(studio):
        await tried(studio, "help")
        thread, database = tries_of(studio.database, PATH, ["help"])[0].thread.thread_id, studio.database
        assert (tooling.refunds_in(tmp_path), open_pauses(database)) == ({}, [])
        for pause, choice in zip(open_pauses(database, thread), ("approve", "reject"), strict=True):
            assert (inbox_sizes(database, None), studio.threads.inbox()) == ((0, 0), [])
            await studio.runs.answer(thread, choice, pause=pause)
        assert outcome_of(database, await reaches(studio, thread, "completed")).output == {"result": "Done."}
        assert sorted(tooling.refunds_in(tmp_path)) == [1, 2]
        assert inbox_page(database, None, 0, 10, past=True) == []

    at_work(tmp_path, scenario)


def test_a_graph_built_in_python_keeps_its_types_and_its_speakers(tmp_path):
    source = """
        import operator
        from typing import Annotated, TypedDict
        from pydantic import BaseModel
        from studio import START, Agent, StateGraph

        class Line(BaseModel):
            price: int

        class State(TypedDict):
            lines: list[Line]
            total: Annotated[int, operator.add]
            chat: Annotated[list, operator.add]

        agents = {name: Agent(model="scripted", replies=[name]) for name in ("pro", "con")}
        graph = StateGraph(State, typed=True, agents=agents)
        graph.add_node("each", kind="map", over="lines")
        graph.add_node("add", lambda state: {"total": state["item"].price})
        for name in agents:
            graph.add_node(name, kind="llm", agent=name, prompt="Speak", messages="chat")
        graph.add_edge(START, "each").add_edge("each", "add", route="body")
        graph.add_edge("each", "pro").add_edge("pro", "con")
    """
    (tmp_path / "built.py").write_text(dedent(source), encoding="utf-8")
    path = "built.py:graph"

    async def scenario(studio):
        thread = await whole_run(studio, {"lines": [{"price": 2}, {"price": 5}], "total": 1}, path)
        assert studio.threads.get(thread).state["total"] == 8
        assert (await tried(studio, "add", path=path, thread=thread, visit=1)).output == {"total": 5}
        spoken = await tried(studio, "pro", path=path, thread=thread, visit=0)
        assert spoken.output["chat"][-1]["name"] == "pro"
        assert spoken.output == earlier(studio, "pro", path=path).result.output

    at_work(tmp_path, scenario)
