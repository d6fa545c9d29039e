"""A graph runs the same once some of its nodes are a subgraph, or else the move is refused."""

import re
import shutil
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from random import Random
from textwrap import dedent

import pytest

from studio import GraphRunner, Store, StudioError
from studio.errors import InputError
from studio.graph.checks.validation import validate
from studio.graph.edits.extraction import Extraction
from studio.graph.files.graph_file import graph_from_data, graph_to_data, read_graph, write_graph
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from tests.graph.review import graph_of

SAMPLES = Path(__file__).parents[2] / "samples"


def split(graph, names):
    parent, child = Extraction(graph, names).split("part", "part.graph.yaml")
    write_graph(child, graph.folder / "part.graph.yaml")
    return parent, read_graph(graph.folder / "part.graph.yaml")


def outcome(graph):
    """How a run ends when every pause gets its first choice."""
    can_pause = Bundle.gathered(graph).why_it_pauses()
    runner, pauses = GraphRunner(graph, Store(":memory:") if can_pause else None, Graph()), 0
    try:
        result = runner.invoke(thread_id="t")
        while result.status == "paused":
            pauses += 1
            result = runner.answer("t", "approve", pause=result.pending[0].id)
    except StudioError as error:
        return type(error)
    state = {name: value for name, value in result.state.items() if name != "part_exit"}
    return result.status, result.reason, pauses, timeless(state)


def timeless(value):
    if isinstance(value, str):  # A sample's tool gives back a part of its idempotency key.
        return re.sub(r'"reference": "\w+"', "", value)
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key not in ("at", "id", "tool_call_id")}
    return list(map(timeless, value)) if isinstance(value, list) else value


def moves_that_keep_the_outcome(graph, selections):
    expected, made = outcome(graph), []
    for names in selections:
        with suppress(InputError):
            parent = split(graph, names)[0]
            made.append(names)
            assert [p for p in validate(parent) if p.severity == "error"] == [], names
            assert outcome(parent) == expected, (names, graph_to_data(graph))
    return made


@pytest.mark.parametrize(
    ("sample", "possible"),
    [
        ("article_review", ("write", "grade", "good")),
        ("chat_agent", ("answer",)),
        ("debate", ("for",)),
        ("supervisor", ("manager", "researcher")),
        ("nested_control", None),
        ("map_subgraph", None),
    ],
)
def test_a_sample_runs_the_same(tmp_path, sample, possible):
    file = Path(shutil.copytree(SAMPLES / sample, tmp_path / sample), f"{sample}.graph.yaml")
    file.write_text(file.read_text("utf-8").replace("delay: 0.02", "delay: 0"), "utf-8")
    graph = read_graph(file)
    names = tuple(graph.nodes)
    runs = [names[start:end] for start, end in combinations(range(len(names) + 1), 2)]

    assert (possible or names) in moves_that_keep_the_outcome(graph, runs)


def random_graph(pick, folder):
    """Nodes that record what they see, joined by forks, decisions, error edges, loops and maps."""
    state = {
        "log": {"default": [], "reducer": "append"},
        "tail": {"default": [], "reducer": "extend", "keep": 3},
        "sum": {"default": 0, "reducer": "add"},
        "seen": {"default": {}, "reducer": "merge"},
        "last": {"default": ""},
    }
    names, nodes, edges = list("abcdef"), {}, [{"from": "START", "to": "a"}]
    for place, name in enumerate(names):
        values = {
            "log": f"f'{name}{{len(log)}}{{last}}{{sum}}'",
            "tail": f"['{name}']",
            "sum": 1,
            "seen": f"{{'{name}': tail}}",
            "last": f"'{name}'",
        }
        work = {"kind": "set", "values": dict(pick.sample(sorted(values.items()), 3))}
        later = [*names[place + 1 : place + 4], "END"]
        nodes[name], ways = pick.choice(
            [
                *[(work, [{}])] * 3,
                (work, [{}, {}]),
                ({"kind": "set", "values": {"sum": "1 // (sum % 2)"}}, [{}, {"kind": "error"}]),
                ({"kind": "decision", "condition": "sum % 2"}, [{"route": True}, {"route": False}]),
                ({"kind": "decision", "condition": "len(log) % 2"}, [{"route": True}]),
                ({"kind": "loop", "times": 2}, [{"route": "body"}, {}]),
                ({"kind": "map", "over": "[1, 2]"}, [{"route": "body"}, {}]),
            ]
        )
        targets = [later[0], pick.choice(later[1:] or later)]
        if place and pick.random() < 0.1:  # a cycle, which ends since each round adds to the log
            nodes[name] = {"kind": "set", "values": {"log": 0}, "router": "len(log) < 5"}
            targets, ways = [pick.choice(names[:place]), later[0]], [{"route": True}, {"route": False}]
        edges += [{"from": name, "to": to, **way} for to, way in zip(targets, ways, strict=False)]
    return graph_from_data({"state": state, "nodes": nodes, "edges": edges}, folder / "g.graph.yaml")


def test_random_graphs_run_the_same(tmp_path):
    made = 0
    for seed in range(40):
        graph = random_graph(pick := Random(seed), tmp_path)
        if not any(problem.severity == "error" for problem in validate(graph)):
            selections = [names for size in (1, 2, 3, 4) for names in combinations(graph.nodes, size)]
            made += len(moves_that_keep_the_outcome(graph, pick.sample(selections, 20)))
    assert made > 100


THROUGH_CONTEXT = """
def title(state, ctx):
    return {"title": ask(1, ctx)}

def ask(times, context):
    return context.agents["writer"].chat("A title?").text

def anyone(state, ctx):
    return {"title": ctx.agents[state["who"]].chat("A title?").text}

def account(ctx):
    return ctx.state["customer"]
"""


def test_what_python_reaches_through_its_context_stays_within_reach(tmp_path):
    (tmp_path / "s.py").write_text(THROUGH_CONTEXT, encoding="utf-8")
    text = """
        state: {title: {}, who: {default: writer}, customer: {default: Ada}, chat: {type: messages}}
        agents:
          writer: {model: scripted, replies: [On Bread]}
          clerk: {model: scripted, tools: ["s.py:account"], replies: [{tool_calls: [{name: account}]}, Done]}
        nodes:
          a: {kind: llm, agent: writer, prompt: Hi, into: title}
          b: {kind: function, call: "s.py:title"}
          c: {kind: llm, agent: clerk, prompt: Hi, messages: chat}
          d: {kind: function, call: "s.py:anyone"}
        edges: [{from: START, to: a}, {from: a, to: b}, {from: b, to: c}, {from: c, to: d}]
    """
    graph, selections = graph_of(dedent(text), tmp_path / "g.graph.yaml"), [*"abcd", "ab", "ad", "abc"]

    assert "Ada" in outcome(graph)[3]["chat"][2]["content"]
    assert moves_that_keep_the_outcome(graph, map(list, selections)) == [
        list(each) for each in selections if each != "ad"
    ]


def test_all_that_belongs_to_the_nodes_goes_with_them(tmp_path):
    text = """
        state: {topic: {required: true}, log: {default: [], reducer: append}, other: {}}
        agents: {own: {model: scripted, replies: [A]}, both: {model: scripted, replies: [B]}}
        nodes:
          a: {kind: llm, agent: own, prompt: "{{ topic }}", into: log}
          b: {kind: llm, agent: both, prompt: Hi, into: log}
          c: {kind: llm, agent: both, prompt: Hi, into: other}
        edges: [{from: START, to: a}, {from: a, to: b}, {from: b, to: c}]
        interrupt_before: [b, c]
        max_iterations: 7
        notes: {moves: {text: A, node: a}, stays: {text: C, node: c}}
    """
    parent, child = split(graph_of(dedent(text), tmp_path / "g.graph.yaml"), ["a", "b"])

    assert graph_to_data(parent)["nodes"]["part"] == {
        "kind": "subgraph",
        "graph": "part.graph.yaml",
        "shares": ["topic", "log"],
    }
    assert [[*parent.agents], parent.interrupt_before, [*parent.notes]] == [["both"], ["c"], ["stays"]]
    assert [[*child.agents], child.interrupt_before, [*child.notes]] == [["own", "both"], ["b"], ["moves"]]
    assert (child.state["log"].reducer, child.max_iterations, validate(parent)) == ("append", 7, [])


@pytest.mark.parametrize(
    ("edges", "names", "more", "reason"),
    [
        ("START>a a>b b>c", "ac", {}, 'Edges come in at "a" and "c"'),
        ("START>a a>b a>c b>d", "abc", {}, 'Parallel branches among them go on to "d" and "END"'),
        ("START>a a>b", "a", {"a": {"kind": "function", "call": "s.py:hop"}}, 'jumps to "b"'),
        ("START>a", "a", {"a": {"kind": "function", "call": "s.py:any"}}, "Declare the graph's channels"),
        ("START>a a>b!error", "a", {"b": {"kind": "set", "values": {"x": "error"}}}, "reads the error"),
        ("START>a a>b!error", "a", {"b": {"kind": "function", "call": "s.py:why"}}, "reads the error"),
        ("START>a a>b:body b>c", "ab", {"a": {"kind": "loop", "times": 2}}, 'branches of "a" lead to "c"'),
        ("START>a a>b:body a>c", "bc", {"a": {"kind": "loop", "times": 2}}, 'some of them are inside "a"'),
        ("START>a a>b a>c b>a c>d d>a", "abc", {}, "has parallel branches and goes on outside"),
        ("START>a", "a", {"a": {"kind": "finish"}}, "Finish stay here"),
        ("START>a", "a", {"termination": {"max_steps": 2}}, "termination condition"),
    ],
)
def test_a_move_that_would_change_the_run_is_refused(tmp_path, edges, names, more, reason):
    code = "def hop(state):\n    return Command(goto='b')\ndef any(state):\n    return dict(state)\n"
    code += "def why(state, ctx):\n    return {'x': ctx.error}\n"
    (tmp_path / "s.py").write_text(code, encoding="utf-8")
    data = {"termination": more.get("termination"), "edges": []}
    data["nodes"] = {name: more.get(name, {"kind": "set"}) for name in "abcd"}
    for edge in edges.split():
        edge, _, kind = edge.partition("!")
        edge, _, route = edge.partition(":")
        source, target = edge.split(">")
        data["edges"].append({"from": source, "to": target, "route": route or None, "kind": kind or "plain"})

    with pytest.raises(InputError, match=reason):
        Extraction(graph_from_data(data, tmp_path / "g.graph.yaml"), list(names))
