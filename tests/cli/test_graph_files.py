"""Naming a graph, `check` and `export`."""

import os

import pytest

from tests.cli.commands import calls
from tests.cli.graphs import FILES


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("run chain", "Did you mean chain.graph.yaml?"),
        ("run chain.yaml", "Did you mean chain.graph.yaml?"),
        ("run chian.graph.yaml", "Did you mean chain.graph.yaml?"),
        ("run nested.graph.yaml", f"Did you mean more{os.sep}nested.graph.yaml?"),
        ("run built:graph", "Did you mean built.py:graph?"),
        ("run more.agent:graph", f"Did you mean more{os.sep}agent.py:graph?"),
        ("run more", f"such as more{os.sep}nested.graph.yaml"),
        ("run elsewhere.graph.yaml", "The working directory is"),
        ("export a.png chain.graph.yaml", "Swap a.png and chain.graph.yaml"),
        ("batch rows.csv built.py:graph", "Swap rows.csv and built.py:graph"),
    ],
)
def test_a_misnamed_graph_gets_the_likely_name(studio, folder, line, advice):
    (folder / "more").mkdir()
    (folder / "more" / "nested.graph.yaml").touch()
    (folder / "more" / "agent.py").touch()

    outcome = studio(*line.split())

    assert outcome.code == 2
    assert advice in outcome.err


def test_check_takes_a_folder_and_leaves_out_what_tools_keep_there(studio, folder):
    for name in ("more/a.graph.yaml", "more/deep/b.graph.yaml", "more/.studio/trash/c.graph.yaml"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(FILES["typed.graph.yaml"], encoding="utf-8")
    (folder / "empty").mkdir()

    found = studio("check", "more", "--json").json["files"]

    assert [each["file"] for each in found] == ["more/a.graph.yaml", "more/deep/b.graph.yaml"]
    assert studio("check", "empty").code == 2


def test_check_reports_each_file_with_its_lines(studio, folder):
    wrong = FILES["chain.graph.yaml"].replace("mode ==", "mdoe ==")
    (folder / "wrong.graph.yaml").write_text(wrong, encoding="utf-8-sig", newline="\r\n")

    checked = studio("check", "wrong.graph.yaml", "nope.graph.yaml", "typ*.graph.yaml", "built.py:graph")

    assert checked.code == 2
    for part in (
        'wrong.graph.yaml:9: node "risky"',
        "no file nope",
        "typed.graph.yaml: ok",
        "built.py:graph: ok",
    ):
        assert part in checked.out
    found = studio("check", "wrong.graph.yaml", "--json").json
    assert (found["ok"], found["files"][0]["problems"][0]["line"]) == (False, 9)


def test_a_warning_does_not_fail_the_check(studio):
    checked = studio("check", "review.graph.yaml")

    assert checked.code == 0
    assert "1 warning" in checked.out


def test_checking_and_exporting_run_none_of_the_graphs_code(studio, monkeypatch):
    monkeypatch.setenv("LOG_IMPORTS", "1")

    assert studio("check", "chain.graph.yaml").code == studio("export", "chain.graph.yaml", "a.mmd").code == 0
    assert calls() == []
    studio("run", "chain.graph.yaml")
    assert calls()[0] == "import"


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("a.svg", b"<svg"),
        ("a.png", b"PNG"),
        ("a.mmd", b"flowchart"),
        ("a.dot", b"digraph"),
        ("a.html", b"<html"),
    ],
)
def test_export_writes_the_format_that_the_name_says(studio, folder, name, sign):
    assert studio("export", "review.graph.yaml", name, "--json").json == {"file": name, "warnings": []}
    assert sign in (folder / name).read_bytes()


def test_export_fits_a_slide_and_leaves_notes_out(studio, folder):
    (folder / "noted.graph.yaml").write_text("notes: {why: {text: Because}}\n", encoding="utf-8")

    studio("export", "noted.graph.yaml", "a.svg", "--slide")
    studio("export", "noted.graph.yaml", "b.svg", "--no-notes")

    slide, bare = ((folder / name).read_text(encoding="utf-8") for name in ("a.svg", "b.svg"))
    assert 'width="1920" height="1080"' in slide
    assert ("Because" in slide, "Because" in bare) == (True, False)
    assert studio("export", "noted.graph.yaml", "a.py", "--slide").code == 2


def test_exported_python_runs(studio):
    studio("export", "chain.graph.yaml", "chain.py")

    assert studio("run", "chain.py:graph").out == "first second\n"


def test_export_draws_a_thread(studio, folder):
    studio("run", "review.graph.yaml", "--thread", "t")

    assert studio("export", "review.graph.yaml", "a.svg", "--thread", "t").code == 0
    assert "Thread t · paused" in (folder / "a.svg").read_text(encoding="utf-8")
    assert studio("export", "chain.graph.yaml", "a.svg", "--thread", "t").code == 2


@pytest.mark.parametrize(
    ("graph", "out"),
    [("chain.graph.yaml", "steps.py"), ("built.py:graph", "built.py"), ("chain.graph.yaml", "a.pdf")],
)
def test_export_refuses_an_unknown_format_and_the_graphs_own_code(studio, folder, graph, out):
    assert studio("export", graph, out).code == 2
    assert all((folder / name).read_text(encoding="utf-8") == text for name, text in FILES.items())
