import codecs
import json
import os
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from studio.errors import GraphError, InputError, NotFound
from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import (
    graph_from_data,
    graph_to_data,
    make_node,
    read_graph,
    subgraph_of,
    write_graph,
)
from studio.graph.files.json_schema import graph_schema
from studio.graph.files.yaml_reader import parse_json, parse_yaml
from studio.graph.files.yaml_writer import to_json, to_yaml
from studio.graph.kinds import BrokenNode
from studio.graph.model import Graph
from studio.graph.python.references import import_function
from tests.graph.review import TEXT, graph_of, write_review

SAMPLES = sorted(Path(__file__).parents[2].glob("samples/*/*.graph.yaml"))


@pytest.mark.parametrize("name", ["copy.graph.yaml", "copy.graph.json"])
def test_a_written_graph_reads_back_the_same(tmp_path, name):
    graph = read_graph(write_review(tmp_path))
    write_graph(graph, tmp_path / name)
    assert read_graph(tmp_path / name) == graph.model_copy(update={"file": tmp_path / name})


def test_data_has_the_files_shape_without_defaults():
    data = graph_to_data(graph_of())
    assert data["edges"][4] == {"from": "good", "to": "sign_off", "route": True}
    assert data["nodes"]["write"]["retry"] == {"attempts": 3}
    assert "max_iterations" not in data


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: text.rstrip().encode() + b"\x1a",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    text = TEXT.replace("Article", "Artículo 数据")
    (file := tmp_path / "a.graph.yaml").write_bytes(save(text))
    assert read_graph(file) == graph_of(text, file)


def test_words_that_old_yaml_converts_stay_text():
    graph = graph_of(
        "state: {a: {default: [yes, no, on, 2026-01-02, 12:30, 007, 1e3, ~]}}\n"
        "nodes: {1.10: {kind: set}, null: {kind: set}}\nedges: [{from: 1.10, to: null, route: 404}]"
    )
    assert graph.state["a"].default == ["yes", "no", "on", "2026-01-02", "12:30", "007", 1000.0, None]
    assert [graph.edges[0].source, graph.edges[0].target, graph.edges[0].route] == [*graph.nodes, "404"]


def test_anchors_and_merge_keys_are_followed():
    graph = graph_of("nodes:\n  a: &base {kind: set, timeout: 5}\n  b: {timeout: 6, <<: *base}\n  c: *base")
    assert [node.timeout for node in graph.nodes.values()] == [5, 6, 5]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("nodes:\n  a:\n    prompt: {{ topic }}\n", 3, "needs quotes"),
        ("nodes:\n  a:\n    prompt: {{ topic }} please\n", 3, "needs quotes"),
        ("nodes:\n  a:\n    prompt: Note: this\n", 3, "in quotes"),
        ("nodes:\n\ta: {}\n", 2, "not tabs"),
        ("name: a\ndescription: 'open\nnodes: {}\n", 2, "quotes"),
        ('name: "C:\\Users"\n', 1, "single quotes"),
        ("nodes:\n  a: {kind: set}\n  a: {kind: set}\n", 3, '"a" appears twice'),
        ("name: a\n<<<<<<< HEAD\nbudget: 1\n=======\nbudget: 2\n>>>>>>> b\n", 2, "merge conflict"),
        ("name: a\nformat: 2\nnovelty: 1\n", 2, "Upgrade graph-studio"),
        ("name: a\nlayout:\n  START: [0, 1e300]\n", 3, "less than or equal to 1000000000"),
        ("name: a\nnode: {}\n", 2, 'Did you mean "nodes"?'),
        ("state:\n  a:\n    type: string\n    defualt: 1\n", 4, 'Did you mean "default"?'),
        ("state:\n  a: {type: text}\n", 2, "not 'text'"),
        ("state:\n  a: string\n", 2, "should be a mapping"),
        ("edges:\n- {from: a, to: b}\n- {from: a}\n", 3, '"edges.2.to" is missing'),
        ("nodes:\n  a: steps.py:fn\n", 2, "should be a mapping"),
        ("name: a\nlayout: {a: [1]}\n", 2, "layout.a"),
        ("name: !!python/name:os.getcwd\n", 1, "not supported"),
        ("name: a\n---\nname: b\n", 3, "second YAML document"),
        ("name: a\ndescription: \x07\n", 2, "control character"),
        ("```yaml\nname: a\n```\n", 1, "Remove the ``` lines"),
        ("format:\xa01\nname: a\n", 2, "no-break spaces"),
        ("name: &a [*a]\n", 1, "no anchor"),
    ],
)
def test_a_broken_file_gets_its_line_and_cause(tmp_path, text, line, cause):
    (file := tmp_path / "a.graph.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(GraphError) as raised:
        read_graph(file)
    assert f"a.graph.yaml:{line}: " in str(raised.value)
    assert cause in str(raised.value)


def test_unreadable_files_are_explained(tmp_path):
    (tmp_path / "old.graph.yaml").write_bytes("format: 1\nname: Café\n".encode("cp1252"))
    (tmp_path / "a.graph.json").write_text('{\n"name": 1,\n}', encoding="utf-8")
    with pytest.raises(GraphError, match=r":2: .*Save it as UTF-8"):
        read_graph(tmp_path / "old.graph.yaml")
    with pytest.raises(GraphError, match=r":[23]: This is not valid JSON"):
        read_graph(tmp_path / "a.graph.json")
    with pytest.raises(NotFound):
        read_graph(tmp_path / "none.graph.yaml")
    with pytest.raises(InputError, match="not a file"):
        read_graph(tmp_path)


def test_a_node_that_cannot_be_read_is_flagged_and_kept_whole(tmp_path):
    nodes = {
        "a": {"kind": "teleport", "to": ["Mars"], "settings": 1, "routes": 2},
        "b": {"kind": "loop", "max_passes": "many", "description": 5},
        "c": {"call": "steps.py:f"},
    }
    graph = graph_from_data({"nodes": nodes})
    write_graph(graph, tmp_path / "a.graph.yaml")

    assert all(isinstance(node, BrokenNode) and node.routes() is None for node in graph.nodes.values())
    assert graph_to_data(read_graph(tmp_path / "a.graph.yaml"))["nodes"] == nodes
    assert {(p.node, p.field) for p in validate(graph)} >= {("a", "kind"), ("b", "max_passes"), ("c", "kind")}


def test_make_node_explains_a_wrong_kind_or_field():
    assert make_node("map", as_="x") == make_node("map", **{"as": "x"})
    with pytest.raises(GraphError, match='Did you mean "decision"'):
        make_node("decison")
    with pytest.raises(GraphError, match='Did you mean "attempts"'):
        make_node("set", retry={"atempts": 2})


def test_functions_become_references_that_hold_from_the_new_file(tmp_path):
    graph = read_graph(write_review(tmp_path))
    grade = import_function("steps.py:grade", tmp_path)
    nodes = graph.nodes | {"good": make_node("decision", condition=grade)}

    write_graph(graph.model_copy(update={"nodes": nodes}), tmp_path / "out" / "a.graph.yaml")

    saved = read_graph(tmp_path / "out" / "a.graph.yaml")
    assert saved.nodes["good"].condition.call == saved.nodes["grade"].call == "../steps.py:grade"
    assert validate(saved) == []


def test_a_lambda_is_refused_unless_lenient(tmp_path):
    graph = Graph(nodes={"a": make_node("function", call=lambda state: {})})
    with pytest.raises(GraphError, match=r'node "a".*top level'):
        write_graph(graph, tmp_path / "a.graph.yaml")
    assert graph_to_data(graph, lenient=True)["nodes"]["a"]["call"] == "<python>:<lambda>"
    assert list(tmp_path.iterdir()) == []


def test_a_subgraph_given_as_an_object_is_written_in_place():
    graph = Graph(nodes={"a": make_node("set")})
    for _ in range(100):
        graph = Graph(nodes={"child": make_node("subgraph", graph=graph)})
    data = json.loads(json.dumps(graph_to_data(graph)))
    assert graph_to_data(subgraph_of(graph_from_data(data), "child")) == data["nodes"]["child"]["graph"]


def test_a_failed_write_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    file = write_review(tmp_path)

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_graph(Graph(), file)
    assert file.read_text(encoding="utf-8") == TEXT
    assert {path.name for path in tmp_path.iterdir()} == {"review.graph.yaml", "steps.py"}


TRICKY = st.text(" \n\t:#-'\"\\{}[],&*!|>?%@~<.=01eanoyé\x85\u2028\ufeff\x7f😀", max_size=8) | st.text(
    max_size=5
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(VALUES, TRICKY)
@example([1e300, -1e-7, 1.5e300], "")
def test_any_json_value_survives_writing(value, key):
    data = {"nodes": {key: value}, "edges": [value], "name": key}
    assert parse_yaml(to_yaml(data)).value == data
    assert yaml.safe_load(to_yaml(data)) == data  # as other tools read it
    assert parse_json(to_json(data)).value == parse_json(json.dumps(data, indent="\t")).value == data


@pytest.mark.parametrize("text", [TEXT, *(file.read_text(encoding="utf-8") for file in SAMPLES)], ids=len)
def test_the_json_schema_accepts_real_graphs(text):
    jsonschema.validate(parse_yaml(text).value, graph_schema())


@pytest.mark.parametrize(
    "data",
    [
        {"nodes": {"a": {"kind": "teleport"}}},
        {"nodes": {"a": {"kind": "decision", "prompt": "x"}}},
        {"nodes": {"END": {"kind": "set"}}},
        {"edges": [{"from": "a"}]},
        {"state": {"a": {"type": "text"}}},
        {"file": "a"},
    ],
)
def test_the_json_schema_refuses_mistakes(data):
    assert not jsonschema.Draft202012Validator(graph_schema()).is_valid(data)
