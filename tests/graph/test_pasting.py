"""Pasted nodes do what they did where they were copied, or the paste says why not."""

from textwrap import dedent

import pytest

from studio.graph import edits as e
from studio.graph.checks.validation import validate
from studio.graph.edits.clipboard import Paste, copy_nodes
from studio.graph.fence import Fence
from studio.graph.files.graph_file import graph_to_data
from studio.graph.python.channel_use import use_by_function
from studio.service.workspace.project import Project

STEPS = """
def grade(state):
    return {"log": state["topic"]}

def hop(state):
    return Command(goto="grade")

def title(state, ctx):
    return {"log": ctx.agents["bot"].chat((ctx.folder / "brief.txt").read_text()).text}
"""


@pytest.fixture
def write(tmp_path):
    def write(path, text, project="project"):
        (file := tmp_path / project / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text), encoding="utf-8")
        (file.parent / "steps.py").write_text(STEPS, encoding="utf-8")
        return Project(tmp_path / project).read_graph(path) if ".graph." in path else None

    return write


def pasted(source, target):
    return Paste(copy_nodes(source, source.nodes)).with_remarks(target)


def test_every_path_still_names_the_file_that_it_did(write):
    write("a b/server.py", "")
    source = write(
        "a b/g.graph.yaml",
        """
        state: {log: {reducer: {call: "steps.py:join"}}}
        agents:
          bot:
            tools: [steps.py:look, {call: "steps:pay"}, {mcp: python server.py run}, {mcp: "http://127.0.0.1/x"}]
        nodes:
          grade: {kind: function, call: "steps.py:grade", router: {call: "steps.py:pick"}}
          gone: {kind: function, call: "only_there.py:f"}
          installed: {kind: function, call: "json:dumps"}
          ask: {kind: llm, agent: bot, schema: "steps.py:Verdict", prompt: "steps.py:grade"}
          put: {kind: set, values: {log: {call: "steps.py:value"}, call: "'steps.py:text'"}}
          child: {kind: subgraph, graph: child.graph.yaml}
          inline: {kind: subgraph, graph: {nodes: {n: {kind: function, call: "steps.py:grade"}}}}
          broken: {kind: funktion, call: "steps.py:grade"}
        """,
    )
    graph, remarks = pasted(source, write("b/g.graph.yaml", "name: B"))

    data, there = graph_to_data(graph), "../a b/steps.py"
    assert data["state"]["log"] == {"reducer": {"call": f"{there}:join"}}
    assert data["agents"]["bot"]["tools"] == [
        f"{there}:look",
        {"call": f"{there}:pay"},
        {"mcp": "python '../a b/server.py' run"},
        {"mcp": "http://127.0.0.1/x"},
    ]
    assert [{k: v for k, v in node.items() if k != "kind"} for node in data["nodes"].values()] == [
        {"call": f"{there}:grade", "router": {"call": f"{there}:pick"}},
        {"call": "../a b/only_there.py:f"},
        {"call": "json:dumps"},
        {"agent": "bot", "prompt": "steps.py:grade", "schema": f"{there}:Verdict"},
        {"values": {"log": {"call": f"{there}:value"}, "call": "'steps.py:text'"}},
        {"graph": "../a b/child.graph.yaml"},
        {"graph": {"format": 1, "nodes": {"n": {"kind": "function", "call": f"{there}:grade"}}}},
        {"call": f"{there}:grade"},
    ]
    assert len(remarks) == 1
    assert "MCP server" in remarks[0]
    assert source.nodes["broken"].settings["call"] == "steps.py:grade"


def test_files_of_another_project_are_named_as_left_behind(write, tmp_path):
    source = write("g.graph.yaml", "nodes: {grade: {kind: function, call: 'steps.py:grade'}}")
    graph, remarks = pasted(source, write("g.graph.yaml", "name: B", project="other"))

    assert graph.nodes == source.nodes
    assert 'searched for "steps.py:grade"' in remarks[0]
    assert str(tmp_path) not in copy_nodes(source, ["grade"])


def test_another_agent_of_the_same_name_is_not_used(write):
    text = "agents: {bot: {model: scripted, replies: [%s]}}\nnodes: {ask: {kind: llm, agent: bot}}"
    source, target = write("a.graph.yaml", text % "Yes"), write("b.graph.yaml", text % "Never")
    once, remarks = pasted(source, target)
    twice = pasted(source, once)[0]

    assert {name: agent.replies for name, agent in twice.agents.items()} == {
        "bot": ["Never"],
        "bot_2": ["Yes"],
    }
    assert [node.agent for node in twice.nodes.values()] == ["bot", "bot_2", "bot_2"]
    assert remarks == ['This graph has another agent "bot", so the pasted one is "bot_2".']

    edited = e.SetAgent("bot", {"instructions": "Be brief."}).apply(source)
    assert list(pasted(source, edited)[0].agents) == ["bot"]


def test_an_agent_that_only_python_asks_comes_along_or_is_named(write):
    agents = "agents: {bot: {model: scripted, replies: [A]}, idle: {model: scripted}}\n"
    source = write("g.graph.yaml", agents + "nodes: {a: {kind: function, call: 'steps.py:title'}}")

    graph, remarks = pasted(source, write("other.graph.yaml", "name: Other"))
    assert (list(graph.agents), remarks) == (["bot"], [])

    folder, agent = pasted(source, write("b/g.graph.yaml", agents.replace("[A]", "[B]")))[1]
    assert "ctx.folder" in folder
    assert 'Python that asks for "bot" gets this graph\'s' in agent


def test_interrupts_survive_a_cut_and_follow_a_copy(write):
    graph = write("g.graph.yaml", "nodes: {a: {kind: set}}\ninterrupt_before: [a]\ninterrupt_after: [a]")
    back, beside = pasted(graph, e.Remove(["a"]).apply(graph))[0], pasted(graph, graph)[0]

    assert (back.interrupt_before, back.interrupt_after) == (["a"], ["a"])
    assert beside.interrupt_before == beside.interrupt_after == ["a", "a_2"]


COLLECTING = """
    state: {topic: {type: string}, log: {default: [], reducer: append}, unused: {}}
    nodes: {n: %s}
"""
BY_PYTHON, BY_SETTINGS = "{kind: function, call: 'steps.py:grade'}", "{kind: set, values: {log: topic}}"


@pytest.mark.parametrize("node", [BY_PYTHON, BY_SETTINGS])
def test_a_reducer_comes_along_into_a_graph_with_open_state(write, node):
    target = write(
        "b.graph.yaml", "nodes: {own: {kind: set, values: {x: y}}}\nedges: [{from: START, to: own}]"
    )
    graph, remarks = pasted(write("a.graph.yaml", COLLECTING % node), target)

    assert {name: each.reducer for name, each in graph.state.items()} == {
        "x": None,
        "y": None,
        "topic": None,
        "log": "append",
    }
    assert [problem for problem in validate(graph) if problem.severity == "error"] == []
    assert 'It now has "log"' in remarks[0]


def test_a_channel_with_another_reducer_is_kept_apart_or_else_named(write):
    target = write("b.graph.yaml", "state: {log: {}}")

    graph, remarks = pasted(write("a.graph.yaml", COLLECTING % BY_SETTINGS), target)
    assert (graph.nodes["n"].values, graph.state["log_2"].reducer) == ({"log_2": "topic"}, "append")
    assert remarks == [
        'Here the channel "log" has the reducer replace, not append, so the pasted nodes use "log_2".'
    ]

    graph, remarks = pasted(write("a.graph.yaml", COLLECTING % BY_PYTHON), target)
    assert list(graph.state) == ["log", "topic"]
    assert remarks[0].endswith("The pasted nodes use it as it is.")


def test_a_jump_to_a_node_that_had_to_be_renamed_is_named(write):
    graph = write("g.graph.yaml", "nodes: {hop: {kind: function, call: 'steps.py:hop'}, grade: {kind: set}}")
    assert pasted(graph, graph)[1] == ['The Python of "hop_2" jumps to "grade", not to its copy "grade_2".']


@pytest.mark.parametrize(
    ("body", "reads", "writes", "is_whole"),
    [
        ("return {'a': s['b'] + s.get('c', 0) + s.d}", "bcd", "a", True),
        ("u = {'a': 1}\n    if 'b' in s: u['c'] = {'no': 1}\n    return u", "b", "ac", True),
        ("return Command(goto='x', update=helper(1, s))", "h", "i", True),
        ("return {'a': 1} if s.b else None", "b", "a", True),
        ("return {k: 1 for k in 'ab'}", "", "", False),
        ("return {**s, 'a': 1}", "", "a", False),
        ("print(s.items())", "", "", False),
        ("u = {}\n    u.update(a=1)\n    return u", "", "", False),
        ("return imported(s)", "", "", False),
    ],
)
def test_a_functions_channels_are_read_from_its_source(tmp_path, body, reads, writes, is_whole):
    helper = "from x import imported\ndef helper(n, state):\n    return dict(i=state['h'])\n"
    (tmp_path / "s.py").write_text(f"{helper}def f(s):\n    {body}\n", encoding="utf-8")
    use = use_by_function("s.py:f", tmp_path, Fence(), writes=True)

    assert ({*use.reads}, {*use.writes}, use.is_whole) == ({*reads}, {*writes}, is_whole)


def test_a_channel_s_schema_goes_along_with_the_nodes_that_write_it(write):
    text = "state: {verdict: {schema: {required: [ok]}}}\nnodes: {n: {kind: llm, into: verdict}}"
    source = write("a.graph.yaml", text)

    graph, remarks = pasted(source, write("b.graph.yaml", "state: {verdict: {}}"))
    assert graph.state[graph.nodes["n"].into].schema_ == {"required": ["ok"]}
    assert remarks == ['Here the channel "verdict" has no schema, so the pasted nodes use "verdict_2".']

    graph, _ = pasted(source, write("c.graph.yaml", "nodes: {other: {kind: set}}"))
    assert graph.state["verdict"].schema_ == {"required": ["ok"]}
