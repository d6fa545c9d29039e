import pytest

from studio.errors import GraphError
from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import graph_from_data, make_node, read_graph, write_graph
from studio.graph.model import Edge, Graph
from studio.graph.python.references import import_function
from tests.graph.review import TEXT, write_review

SET = {"kind": "set"}
WRITES_N = {"kind": "set", "values": {"n": 1}}
MAP = {"kind": "map", "over": "xs", "as": "x"}
STATE = {"n": {"type": "integer"}, "s": {"type": "string"}, "xs": {"type": "list", "reducer": "append"}}


def problems(edges, top=None, **nodes):
    """Edges are written `a>b`, `a>b:route` or `a>b!kind`. A node that is not given sets nothing."""
    listed = []
    for edge in edges.split():
        edge, _, kind = edge.partition("!")
        edge, _, route = edge.partition(":")
        source, target = edge.split(">")
        listed.append({"from": source, "to": target, "route": route or None, "kind": kind or "plain"})
        nodes = {name: SET for name in (source, target) if name.islower() and name != "gone"} | nodes
    found = validate(graph_from_data({"state": STATE, "nodes": nodes, "edges": listed, **(top or {})}))
    return [str(problem) for problem in found]


def test_a_problem_has_its_file_line_node_and_field(tmp_path):
    file = write_review(tmp_path)
    assert validate(read_graph(file)) == []
    text = TEXT.replace("score >= 0.8", "scor >= 0.8").replace("into: draft", "into: drafts")
    file.write_text(text.replace("to: END", "to: end"), encoding="utf-8")

    into, condition, edge = validate(read_graph(file))

    assert (into.node, into.field, into.line) == ("write", "into", 22)
    assert str(condition) == f'{file}:27: node "good": "scor" is not a channel. Did you mean "score"?'
    assert (edge.edge, edge.line) == (8, 43)
    assert 'Did you mean "END"?' in edge.message


@pytest.mark.parametrize(
    ("node", "complaint"),
    [
        ({"kind": "function"}, 'needs a value for "call"'),
        ({"kind": "function", "call": "nowhere.py:f"}, "no file nowhere.py"),
        ({"kind": "function", "call": "no_such_module:f"}, "No module"),
        ({"kind": "llm", "agent": "nobody"}, "not an agent"),
        ({"kind": "decision", "condition": "n >"}, "not a valid expression"),
        ({"kind": "decision", "condition": {"call": "f"}}, "does not name a function"),
        ({"kind": "approval", "choices": ["ok"], "message": "{{ n"}, "not a valid template"),
        ({"kind": "approval", "choices": ["ok"], "show": ["m"]}, '"m" is not a channel'),
        ({"kind": "approval", "choices": ["ok"], "message": "{{ env.KEY }}"}, "only in http nodes"),
        ({"kind": "approval", "choices": ["ok"], "into": "s"}, "takes the type string"),
        ({"kind": "http", "url": "x", "json": {"a": ["{{ m }}"]}}, '"m" is not a channel'),
        ({"kind": "set", "values": {"s": "error.message"}}, "error or timeout edge"),
        ({"kind": "set", "values": {"n": "s"}}, "takes the type integer, but is given the type string"),
        ({"kind": "set", "values": {"s": "n > 1"}}, "is given the type boolean"),
        ({"kind": "subgraph", "graph": "nowhere.graph.yaml"}, "no file nowhere.graph.yaml"),
    ],
)
def test_a_nodes_mistake_is_an_error(node, complaint):
    (found,) = problems("START>a", a=node)
    assert found.startswith('node "a": ')
    assert complaint in found


@pytest.mark.parametrize(
    ("edges", "nodes", "complaint"),
    [
        ("a>b", {}, "no start"),
        ("START>a a>gone", {}, '"gone" is not a node'),
        ("START>a a>START", {}, "lead to START"),
        ("START>a END>a", {}, "leave END"),
        ("START>a:x", {}, "takes no route"),
        ("START>a a>b:x", {}, "Give it a router"),
        ("START>a a>b:yes", {"a": {"kind": "decision", "condition": "n"}}, "routes are true, false"),
        ("START>m m>a:body a>b m>b", {"m": MAP}, "leaves the body of the map"),
        ("START>m m>a:body m>b", {"m": MAP, "b": {**SET, "values": {"s": "x"}}}, "only in the body"),
        ("START>m m>a:body", {"m": {**MAP, "over": "n"}}, "needs the type list"),
        ("START>a b>a", {}, 'warning: node "b": No path'),
        ("START>a a>b b>a", {}, 'warning: node "a": Its cycle has no way out'),
        ("START>a START>b b>c", {"a": WRITES_N, "c": WRITES_N}, 'replaces "n", and so does'),
        ("START>m m>a:body", {"m": MAP, "a": WRITES_N}, "only the last is kept"),
        ("START>p p>a:branch p>f:branch", {"p": {"kind": "parallel"}, "f": {"kind": "finish"}}, "on timing"),
        ("START>a a>b", {"a": {"kind": "approval"}}, 'warning: node "a": The choice "reject" has no edge'),
    ],
)
def test_a_flaw_in_the_flow_is_found(edges, nodes, complaint):
    (found,) = problems(edges, **nodes)
    assert complaint in found


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("START>a a>FINISH", {}),
        ("START>m m>a:body", {"m": {**MAP, "locals": ["own"]}, "a": {**SET, "values": {"own": "x"}}}),
        ("START>a a>b!error", {"b": {**SET, "values": {"s": "error.message"}}}),
        ("START>a", {"a": {"kind": "http", "url": "{{ env.URL }}/{{ n }}"}}),
        ("START>a", {"a": {"kind": "function", "call": "json:dumps"}}),
        ("START>m m>a:body a>m a>END m>b", {"m": MAP, "a": {**SET, "values": {"xs": "x"}}}),
        ("START>m m>a:body a>f m>f", {"m": MAP, "f": {"kind": "finish"}}),
        ("START>m m>a:body", {"m": {**MAP, "locals": ["n"]}, "a": WRITES_N}),
        (
            "START>d d>a:true d>b:false",
            {"d": {"kind": "decision", "condition": "n"}, "a": WRITES_N, "b": WRITES_N},
        ),
        ("START>a START>b a>c b>c c>f", {"a": WRITES_N, "c": WRITES_N, "f": {"kind": "finish"}}),
        ("START>a a>d d>a:false", {"d": {"kind": "decision", "condition": "n"}}),
        ("START>l l>a:body a>l", {"l": {"kind": "loop", "times": 2}}),
    ],
)
def test_a_sound_graph_has_no_problems(edges, nodes):
    assert problems(edges, **nodes) == []


@pytest.mark.parametrize(
    ("top", "complaint"),
    [
        ({"output": "m"}, '"m" is not a channel'),
        ({"interrupt_before": ["aa"]}, 'Did you mean "a"?'),
        ({"termination": {"any": [{"text_match": "x", "channel": "m"}]}}, '"m" is not a channel'),
        ({"state": {"n": {"type": "number", "default": "0"}}}, "its default has the type string"),
        ({"state": {"n": {"type": "number", "reducer": "append"}}}, "works on the type list"),
        ({"agents": {"w": {}}}, "has no model"),
        ({"agents": {"w": {"model": "gpt-5.4"}}}, "needs a provider"),
        ({"agents": {"w": {"model": "scripted", "tools": ["nowhere.py:f"]}}}, "no file nowhere.py"),
    ],
)
def test_a_mistake_in_the_graphs_settings_is_found(top, complaint):
    (found,) = problems("START>a", top)
    assert complaint in found


def test_open_state_has_any_channel_and_agents_may_be_supplied():
    node = {"kind": "llm", "agent": "w", "prompt": "{{ anything }}", "into": "more"}
    graph = graph_from_data({"nodes": {"a": node}, "edges": [{"from": "START", "to": "a"}]})
    assert validate(graph, agents=["w"]) == []


def around(child, **fields):
    return Graph(
        nodes={"sub": make_node("subgraph", graph=child, **fields)},
        edges=[Edge(source="START", target="sub")],
    )


def test_a_subgraph_that_includes_itself_is_an_error(tmp_path):
    write_graph(around("b.graph.yaml"), tmp_path / "a.graph.yaml")
    write_graph(around("./a.graph.yaml"), tmp_path / "b.graph.yaml")
    (found,) = validate(read_graph(tmp_path / "a.graph.yaml"))
    assert "b.graph.yaml:3" in found.message
    assert "a.graph.yaml includes itself" in found.message


def test_a_subgraphs_channels_are_checked(tmp_path):
    child = str(write_review(tmp_path))
    found = [
        problem.message for problem in validate(around(child, inputs={"score": "'high'"}, outputs={"a": "b"}))
    ]
    assert len(found) == 3
    for complaint in ('"b" is not a channel of the subgraph', 'requires "topic"', "takes the type number"):
        assert complaint in " ".join(found)


def test_a_problem_a_hundred_subgraphs_down_is_reported_once(tmp_path):
    graph = Graph(nodes={"a": make_node("decision")}, edges=[Edge(source="START", target="a")])
    for _ in range(100):
        twice = {name: make_node("subgraph", graph=graph) for name in "ab"}
        graph = Graph(nodes=twice, edges=[Edge(source="START", target="a"), Edge(source="a", target="b")])
    assert [problem.message for problem in validate(graph)] == [
        'In its subgraph: node "a": It needs a value for "condition".'
    ] * 2


def test_opening_checking_and_saving_run_none_of_a_graphs_code(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(state): return Command(goto='b')\n"
    (tmp_path / "package").mkdir()
    for name in ("steps.py", "package/__init__.py", "package/inner.py"):
        (tmp_path / name).write_text(trap, encoding="utf-8")
    call = {"call": "steps.py:f"}
    data = {
        "state": {"n": {"reducer": call}},
        "agents": {"w": {"model": "scripted", "tools": ["package:f"]}},
        "nodes": {
            "a": {"kind": "function", "call": "package.inner:f", "router": call},
            "b": {"kind": "llm", "agent": "w", "schema": "steps.py:f"},
        },
        "edges": [{"from": "START", "to": "a"}],
        "termination": call,
    }
    write_graph(graph_from_data(data, tmp_path / "a.graph.yaml"), tmp_path / "a.graph.yaml")

    assert validate(read_graph(tmp_path / "a.graph.yaml")) == []
    assert not (tmp_path / "ran").exists()
    with pytest.raises(NameError):
        import_function("steps.py:f", tmp_path)({})
    assert (tmp_path / "ran").exists()


def test_a_literal_jump_counts_as_an_edge_and_must_lead_somewhere(tmp_path):
    source = "def f(s):\n    return Command(goto='a' if s else 'bb') or Command(goto=FINISH)"
    (tmp_path / "steps.py").write_text(source, encoding="utf-8")
    (found,) = problems("START>b a>b", b={"kind": "function", "call": f"{tmp_path / 'steps.py'}:f"})
    assert found == 'warning: node "b": Its function may jump to "bb", which is not a node. Did you mean "b"?'


def test_the_problem_of_an_empty_file_names_the_file(tmp_path):
    (file := tmp_path / "empty.graph.yaml").touch()
    assert "empty.graph.yaml: The graph has no start" in str(validate(read_graph(file))[0])


@pytest.mark.parametrize(
    ("agent", "node", "severity", "complaint"),
    [
        ({"model": "anthropic/claude"}, {}, "error", 'as in "anthropic:claude"'),
        ({"api_key_env": "sk-pasted"}, {}, "error", "takes the name of a variable"),
        ({}, {"schema": {"ok": "boolean"}}, "error", "Any reply would fit"),
        ({}, {"prompt": "On {topic}, as {json} or {{topic}}"}, "warning", "write {{ topic }}"),
        ({}, {"retry": {"attempts": 1.5}}, "error", "should be a whole number"),
    ],
)
def test_a_slip_in_asking_a_model_is_pointed_out(agent, node, severity, complaint):
    data = {
        "state": {"topic": {}},
        "agents": {"writer": {"model": "openai:gpt-5", **agent}},
        "nodes": {"a": {"kind": "llm", "agent": "writer", **node}},
        "edges": [{"from": "START", "to": "a"}],
    }

    (found,) = validate(graph_from_data(data))

    assert found.severity == severity and complaint in found.message
    assert "sk-pasted" not in str(found)


@pytest.mark.parametrize(
    ("data", "example"),
    [({"edges": [["START", "a"]]}, "{from: a, to: b}"), ({"state": {"x": "string"}}, "{type: string}")],
)
def test_a_part_in_the_wrong_shape_is_shown_the_right_one(data, example):
    with pytest.raises(GraphError, match=example):
        graph_from_data(data)
