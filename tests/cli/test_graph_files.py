"""`check` and `export`."""

import pytest

from tests.cli.commands import calls
from tests.cli.graphs import FILES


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
