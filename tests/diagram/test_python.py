"""Exported Python is run, saved and read again, and checked by the real ruff."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from studio.diagram.export import export, render
from studio.errors import GraphError, InputError
from studio.graph.files.graph_file import graph_from_data, graph_to_data, read_graph
from studio.graph.kinds import KINDS
from studio.graph.model import Graph
from studio.graph.termination import Termination, custom_condition, max_steps, text_match
from tests.diagram.graphs import SHAPES, chain, generated_names, make

ROOT = Path(__file__).parents[2]
EVERYTHING = Path(__file__).with_name("everything.graph.yaml")
FILES = [EVERYTHING, *sorted(ROOT.glob("samples/*/*.graph.yaml"))]
TERMINATIONS = [
    max_steps(3),
    max_steps(3) | text_match("DONE", "draft"),
    text_match("a") & custom_condition("steps.py:over"),
    text_match("long " * 30) | max_steps(1),
    Termination(any=[max_steps(3)]),
]


def wordy(seed):
    """Awkward text of every length around the formatter's limits."""
    text = " ".join(generated_names(seed, count=40)) + "\n\t\x00\u200b"
    nodes = {str(size): {"kind": "llm", "prompt": text[-size:]} for size in range(50 + seed, 160, 3)}
    return make(
        [], nodes, state={text[: size // 2]: {"default": [text[:size]]} for size in range(40, 130, 9)}
    )


BUILT = [Graph(), *SHAPES.values(), *map(wordy, range(3)), *(Graph(termination=t) for t in TERMINATIONS)]


def round_trip(graph, script, saved):
    runpy.run_path(str(export(graph, script)))["graph"].save(saved)
    return read_graph(saved)


def same(graph):
    return graph_to_data(graph), list(graph.nodes)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "steps.py").write_text('def work(state):\n    return {"done": True}\n', encoding="utf-8")
    return chain(["work"], file=folder / "work.graph.yaml")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_a_file_exported_and_saved_again_is_an_equal_graph(file, tmp_path):
    folder = shutil.copytree(file.parent, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "test_*"))
    graph = read_graph(folder / file.name)

    assert same(round_trip(graph, folder / "exported.py", folder / "again.graph.yaml")) == same(graph)


def test_the_file_with_everything_has_every_kind_and_field():
    graph = read_graph(EVERYTHING)
    used = {field for node in graph.nodes.values() for field in node.model_fields_set}

    assert {type(node) for node in graph.nodes.values()} == set(KINDS.values())
    assert used == {field for kind in KINDS.values() for field in kind.model_fields}
    in_files = {name for name, field in Graph.model_fields.items() if not field.exclude} - {"typed"}
    assert graph.model_fields_set >= in_files


@pytest.mark.parametrize("graph", BUILT)
def test_awkward_names_and_text_survive_the_round_trip(graph, tmp_path):
    assert same(round_trip(graph, tmp_path / "exported.py", tmp_path / "again.graph.yaml")) == same(graph)


@pytest.mark.parametrize("settings", [["--isolated"], ["--config", str(ROOT / "pyproject.toml")]])
def test_the_code_is_ruff_clean(tmp_path, project, settings):
    for number, graph in enumerate([*map(read_graph, FILES), *BUILT, project]):
        export(graph, tmp_path / f"graph_{number}.py")

    for command in (["check"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--no-cache", *settings, "."]
        done = subprocess.run(ruff, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_code_reads_as_a_person_would_write_it():
    graph = make(
        [("START", "grade"), ("grade", "each"), ("each", "END", "body")],
        {"grade": {"call": "steps.py:grade", "retry": {"attempts": 2}}, "each": {"kind": "map", "as": "url"}},
        termination=max_steps(9) | text_match("DONE"),
    )

    assert render(graph, "py").decode().splitlines()[-8:] == [
        'graph = StateGraph(termination=max_steps(9) | text_match("DONE"), folder=FOLDER)',
        "",
        'graph.add_node("grade", "steps.py:grade", retry=Retry(attempts=2))',
        'graph.add_node("each", kind="map", as_="url")',
        "",
        'graph.add_edge(START, "grade")',
        'graph.add_edge("grade", "each")',
        'graph.add_edge("each", END, route="body")',
    ]


@pytest.mark.parametrize("place", ["my project/out.py", "my project/a/b/out.py", "out.py", "other/out.py"])
def test_the_code_finds_the_graphs_functions_wherever_it_is_put(project, tmp_path, place):
    graph = runpy.run_path(str(export(project, tmp_path / place)))["graph"]

    assert graph.compile().invoke().state == {"done": True}


def test_an_export_replaces_an_earlier_export_but_no_other_code(project):
    (app := project.folder / "app.py").write_text("print('mine')\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"app\.py holds other code"):
        export(project, app)
    export(project, out := project.folder / "out.py")

    export(project.model_copy(update={"name": "Renamed"}), out)

    assert app.read_text(encoding="utf-8") == "print('mine')\n"
    assert "Renamed" in out.read_text(encoding="utf-8")


def test_the_graphs_own_python_is_never_overwritten(project):
    with pytest.raises(InputError, match=r"steps\.py holds functions that the graph calls"):
        export(project, project.folder / "steps.py")

    assert "def work" in (project.folder / "steps.py").read_text(encoding="utf-8")


def test_what_python_cannot_say_is_refused_by_node():
    with pytest.raises(GraphError, match=r'node "odd".*"teleport" is not a kind'):
        render(graph_from_data({"nodes": {"odd": {"kind": "teleport"}}}), "py")
    with pytest.raises(GraphError, match=r'node "quick".*cannot be imported'):
        render(make([], {"quick": {"call": lambda state: None}}), "py")
