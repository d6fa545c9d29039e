"""The text is drawn by the real Graphviz, and what it drew is compared with the graph."""

import json
from xml.etree import ElementTree

import pytest

from studio.diagram.dot import as_dot
from studio.diagram.graphviz import run_dot
from studio.errors import StudioError
from tests.diagram.graphs import SHAPES, chain, declared_edges, drawn_names, review, tangle


def draw(text):
    """Labels are read from the picture, and what is joined to what from Graphviz's JSON."""
    picture = ElementTree.fromstring(run_dot(text, "svg").encode())
    labels = {
        part.get("id"): [line.text.replace("\xa0", " ") for line in part.findall("{*}text")] or [""]
        for part in picture.findall(".//{*}g")
    }
    names = {part.findtext("{*}title"): labels[part.get("id")] for part in picture.findall(".//{*}g")}
    edges = [part for part in picture.findall(".//{*}g") if part.get("class") == "edge"]
    drawn = json.loads(run_dot(text, "dot_json"))
    parts = drawn["objects"]
    return {
        "nodes": [names[part["name"]] for part in parts if "nodes" not in part],
        "edges": sorted(
            (*(names[end][0] for end in edge.findtext("{*}title").split("->")), labels[edge.get("id")][0])
            for edge in edges
        ),
        "groups": {
            names[part["name"]][0]: sorted(names[parts[number]["name"]][0] for number in part["nodes"])
            for part in parts
            if "nodes" in part
        },
        "direction": drawn["rankdir"],
    }


@pytest.mark.parametrize("name", SHAPES)
def test_graphviz_draws_exactly_the_nodes_labels_edges_and_groups(name):
    graph = SHAPES[name]
    drawn = draw(as_dot(graph))

    assert sorted(node[0] for node in drawn["nodes"]) == drawn_names(graph)
    assert drawn["edges"] == declared_edges(graph)
    assert drawn["groups"] == {group: sorted(members) for group, members in graph.groups.items()}


def test_interrupts_and_stand_ins_are_said_under_the_name():
    drawn = draw(as_dot(review(), "LR"))

    assert ["publish", "(pauses before)"] in drawn["nodes"]
    assert ["check facts", "(scripted stand-in)"] in drawn["nodes"]
    assert drawn["direction"] == "LR"


def test_graphviz_draws_a_thousand_nodes():
    graph = tangle(1000, seed=1)

    assert draw(as_dot(graph))["edges"] == declared_edges(graph)


def test_graphviz_is_stopped_at_its_time_limit():
    with pytest.raises(StudioError, match=r"within 0\.001 s"):
        run_dot(as_dot(review()), "plain", time_limit=0.001)


def test_a_missing_system_library_is_named_with_what_to_install(tmp_path, monkeypatch):
    failure = "libXrender.so.1: cannot open shared object file"
    (tmp_path / "pygraphviz.py").write_text(f"raise ImportError({failure!r})", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    with pytest.raises(StudioError, match=r"libXrender\.so\.1.*apt-get install .*libxrender1"):
        run_dot(as_dot(chain(["no library"])), "plain")


def test_python_files_in_the_working_directory_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise SystemExit(9)", encoding="utf-8")
    monkeypatch.chdir(tmp_path)

    assert ["in a project"] in draw(as_dot(chain(["in a project"])))["nodes"]
