import re
import runpy
from pathlib import Path

import pytest

from studio.diagram.export import FORMATS, export, render
from studio.errors import InputError
from studio.graph.files.graph_file import read_graph
from tests.diagram.graphs import review, tangle

GRAPH = """
nodes:
  classify: {kind: function, call: "steps.py:classify"}
  weather: {kind: http, url: "https://example.com", headers: {Authorization: "{{ env.PLANTED }}"}}
edges:
  - {from: START, to: classify}
"""
STEPS = """
from pathlib import Path
from studio import Command

Path(__file__).with_name("imported").touch()

def classify(state):
    return Command(goto="weather")
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "steps.py").write_text(STEPS, encoding="utf-8")
    (tmp_path / "router.graph.yaml").write_text(GRAPH, encoding="utf-8")
    return read_graph(tmp_path / "router.graph.yaml")


@pytest.mark.parametrize("format", FORMATS)
def test_export_runs_none_of_the_graphs_code_and_holds_no_secret(project, tmp_path, monkeypatch, format):
    monkeypatch.setenv("PLANTED", "key-123456")

    path = export(project, str(tmp_path / f"out.{format.upper()}"))

    assert path.read_bytes() == render(project, format)
    assert b"key-123456" not in path.read_bytes()
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("format", ["svg", "mmd", "dot", "html"])
def test_a_jump_in_a_functions_source_is_drawn(project, format):
    assert b"jump" in render(project, format)


@pytest.mark.parametrize("format", ["mmd", "html", "py"])
def test_a_thousand_nodes_export(format):
    assert b"step 999" in render(tangle(1000, seed=1), format)


def test_an_unknown_extension_is_refused_with_those_there_are(tmp_path):
    with pytest.raises(InputError, match=r"out\.pdf.*\.svg, \.png"):
        export(review(), tmp_path / "out.pdf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"theme": "blue"}, "Use light or dark"),
        ({"direction": "up"}, "Use TD"),
        ({"width": 0}, "whole number of pixels"),
        ({"height": "600"}, "whole number of pixels"),
    ],
)
def test_a_bad_option_is_refused_and_the_old_file_kept(tmp_path, options, message):
    (tmp_path / "out.png").write_bytes(b"old")

    with pytest.raises(InputError, match=message):
        export(review(), tmp_path / "out.png", **options)

    assert (tmp_path / "out.png").read_bytes() == b"old"


def test_a_place_that_cannot_be_written_gets_a_plain_message(tmp_path):
    (tmp_path / "out.dot").mkdir()

    with pytest.raises(InputError, match=r"Cannot save .*out\.dot"):
        export(review(), tmp_path / "out.dot")


def test_the_examples_in_the_manual_work(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "diagrams.md").read_text(encoding="utf-8")
    usage, exported = re.findall(r"```py(?:thon)?\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("steps.py").write_text("def grade(state): ...\n", encoding="utf-8")
    Path("review.py").write_text(exported, encoding="utf-8")

    saved = runpy.run_path("review.py")["graph"].save("review.graph.yaml")
    exec(usage, {})

    assert render(read_graph(saved), "py").decode().endswith(exported)
    assert Path("review.png").read_bytes().startswith(b"\x89PNG")
    assert capsys.readouterr().out.startswith("flowchart TD")
