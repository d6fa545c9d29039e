import json

import pytest

from studio.errors import Conflict, InputError
from studio.graph.checks.validation import validate
from studio.graph.python.references import import_function
from studio.service.workspace.gallery import copy_sample, list_samples
from studio.service.workspace.moves import Moves
from studio.service.workspace.project import Project
from studio.service.workspace.python_files import (
    create_function,
    list_functions,
    locate_function,
    read_code,
    write_code,
)
from tests.graph.review import STEPS, TEXT, write_review

REVIEW = "review.graph.yaml"


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    write_review(folder)
    write_review(tmp_path)
    (folder / ".env").write_text("KEY=planted", encoding="utf-8")
    return Project(folder)


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("This system allows no symlinks.")


@pytest.mark.parametrize(
    "path", [f"../{REVIEW}", "/", "a/../../x", ".env", "a/.ENV", ".env.local", ".git/x", "a\0"]
)
def test_no_path_leads_out_of_the_folder_or_to_secrets(project, path):
    with pytest.raises(InputError):
        project.resolve(path)


def test_no_symlink_leads_out_of_the_folder_or_to_secrets(project):
    link(project.folder / "out", project.folder.parent)
    link(project.folder / "far.graph.yaml", project.folder.parent / REVIEW)
    link(project.folder / "secret.graph.yaml", project.folder / ".env")
    link(project.folder / "far.py", project.folder.parent / "steps.py")

    for path in (f"out/{REVIEW}", "far.graph.yaml", "secret.graph.yaml"):
        with pytest.raises(InputError, match=r"outside|private"):
            project.read_graph(path)
    with pytest.raises(InputError, match="outside"):
        project.create("new", "out")
    for file in ("far.py", "../steps.py"):
        with pytest.raises(InputError, match="outside"):
            write_code(project, file, "def grade(state): pass", STEPS)
        with pytest.raises(InputError, match="outside"):
            create_function(project, REVIEW, "grade", file)
    assert [entry.path for entry in project.graphs()] == [REVIEW]
    assert {function.file for function in list_functions(project, REVIEW)} == {"steps.py"}


def test_checking_a_graph_reads_nothing_outside_the_folder(project):
    nodes = {
        "a": {"kind": "subgraph", "graph": f"../{REVIEW}"},
        "b": {"kind": "subgraph", "graph": ".env"},
        "c": {
            "kind": "subgraph",
            "graph": {"nodes": {"d": {"kind": "function", "call": "../steps.py:grde"}}},
        },
    }
    project.write("a.graph.json", json.dumps({"nodes": nodes}).encode())
    found = "\n".join(map(str, validate(project.read_graph("a.graph.json"))))
    assert (found.count("outside the project folder"), found.count("is private")) == (2, 1)


def test_the_list_has_broken_graphs_but_not_those_of_tools(project):
    project.write("deep/bad.graph.yaml", b"nodes: [")
    project.write("node_modules/x.graph.yaml", b"")

    bad, review = project.graphs()

    assert (bad.path, bad.name, "not valid YAML" in bad.error) == ("deep/bad.graph.yaml", "bad", True)
    assert (review.name, review.nodes, review.error) == ("Article review", 6, None)


def test_new_graphs_and_copies_never_overwrite(project):
    paths = [project.create("Review"), project.create('../5" disk: 数据'), project.duplicate(REVIEW)]

    assert paths == ["review_2.graph.yaml", "5_disk_数据.graph.yaml", "review_copy.graph.yaml"]
    assert project.read_graph(paths[1]).name == '../5" disk: 数据'
    assert project.read(paths[2]).decode() == TEXT.replace("Article review", "Article review copy")
    with pytest.raises(Conflict):
        Moves(project).rename(paths[0], "review")


def test_a_new_graph_points_text_editors_to_the_schema(project):
    first_line = project.read(project.create("New", "deep")).decode().splitlines()[0]
    schema = project.folder / "deep" / first_line.removeprefix("# yaml-language-server: $schema=")
    assert "nodes" in json.loads(schema.read_text(encoding="utf-8"))["properties"]


def test_functions_are_listed_as_the_graph_would_name_them(project):
    project.write(
        "deep/more.py", b'def near(state, ctx):\n    "Close by."\ndef _hidden(s): pass\ndef main(): pass'
    )
    project.write("broken.py", b"def (")
    functions = list_functions(project, "deep/a.graph.yaml")
    assert [function.ref for function in functions] == [
        "more.py:near",
        "../steps.py:grade",
        "../steps.py:publish",
    ]
    assert functions[0].summary == "Close by."


def test_code_is_saved_as_its_file_was_even_if_half_typed(project):
    project.write("steps.py", b"\xef\xbb\xbf" + STEPS.replace("\n", "\r\n").encode())
    text = "import math  # é\n\n\ndef mark(state):\n    return {"

    write_code(project, "steps.py", text, expected=STEPS)

    assert project.read("steps.py").decode() == "\ufeff" + text.replace("\n", "\r\n")
    assert read_code(project, "steps.py") == text
    assert locate_function(project, REVIEW, "steps.py:mark") == ("steps.py", 4)


def test_code_is_not_saved_if_that_would_lose_something(project):
    latin = "# coding: latin-1\nname = 'é'\n"
    project.write("old.py", latin.encode("latin-1"))
    with pytest.raises(Conflict):
        write_code(project, "steps.py", "def grade(s): pass", expected="def grade(old): pass")
    with pytest.raises(InputError, match="cannot hold"):
        write_code(project, "old.py", latin + "# 数据\n", expected=latin)
    assert (read_code(project, "steps.py"), read_code(project, "old.py")) == (STEPS, latin)


def test_a_stub_runs_as_it_is_whatever_the_node_is_called(project):
    refs = [
        create_function(project, REVIEW, name) for name in ("grade", "Load data!", "class", "2", "print", "?")
    ]
    assert [ref[9:] for ref in refs] == ["grade_2", "load_data", "step_class", "step_2", "step_print", "step"]
    assert [import_function(ref, project.folder)({}) for ref in refs] == [{}] * 6
    assert project.read("steps.py").decode().startswith(STEPS)


def test_every_sample_is_sound_once_copied(project):
    assert list_samples()
    for sample in list_samples():
        graph = project.read_graph(copy_sample(project, sample.name))
        assert [str(problem) for problem in validate(graph) if problem.severity == "error"] == []


def test_a_samples_eval_is_copied_with_it_also_when_its_name_is_taken(project):
    project.write("ticket_triage/triage.eval.yaml", b"graph: mine.graph.yaml")

    assert copy_sample(project, "ticket_triage") == "ticket_triage_2/triage.graph.yaml"
    assert b"graph: triage.graph.yaml" in project.read("ticket_triage_2/triage.eval.yaml")
    assert project.read("ticket_triage_2/tickets.csv") and project.read("ticket_triage_2/checks.py")
    assert project.read("ticket_triage/triage.eval.yaml") == b"graph: mine.graph.yaml"


def test_copying_a_sample_overwrites_nothing(project):
    name = list_samples()[0].name
    project.write(name, b"a file in the way")
    path = copy_sample(project, name)
    project.write(path, b"name: Mine")

    assert copy_sample(project, name) == path == f"{name}_2/{name}.graph.yaml"
    assert project.read(path) == b"name: Mine"


def test_a_read_only_project_refuses_every_change(tmp_path):
    writable = Project(tmp_path)
    path, token = writable.create("Kept"), Moves(writable).delete(writable.create("Deleted"))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    project = Project(tmp_path, read_only=True)

    for change in (
        lambda: project.write("steps.py", b"pass"),
        lambda: project.create("New"),
        lambda: project.duplicate(path),
        lambda: Moves(project).rename(path, "Other"),
        lambda: Moves(project).delete(path),
        lambda: Moves(project).restore(token),
        lambda: Moves(project).trash.remove(token),
    ):
        with pytest.raises(InputError, match="changes no graph and no code"):
            change()

    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
