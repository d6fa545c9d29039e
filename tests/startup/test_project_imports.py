"""Python in a project's subfolder imports what lies in the project folder."""

import pytest

from studio import GraphError, load
from studio.graph.python.references import import_function
from tests.cli.commands import real
from tests.startup.projects import BUILT, GRAPH, by_command, in_editor, write

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": "TEA = 3\ndef work(state): return {'result': TEA}",
    "flows/it.graph.yaml": GRAPH,
    "flows/direct.graph.yaml": GRAPH.replace("steps.py:", "shop.prices:"),
    "flows/built.py": BUILT,
    "flows/steps.py": "from shop.prices import TEA\ndef work(state): return {'result': TEA}",
}
GRAPHS = ["flows/it.graph.yaml", "flows/direct.graph.yaml", "flows/built.py:graph"]


def output_of(file):
    return load(file).compile().invoke().output


@pytest.fixture
def marked(project):
    (project / ".studio").mkdir()
    return project


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_first_command_in_a_folder_finds_its_package(project, graph):
    assert by_command(write(project, FILES), graph) == 3


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_editor_finds_it_even_if_the_subfolder_has_a_store(project, graph):
    (write(project, FILES) / "flows/.studio").mkdir()

    assert in_editor(project, graph) == 3


def test_a_thread_finds_it_when_resumed_from_elsewhere(project, tmp_path):
    write(project, FILES | {"flows/it.graph.yaml": f"{GRAPH}    interrupt_before: [work]"})
    db = ("--db", tmp_path / "runs.db")
    assert real("run", "flows/it.graph.yaml", "--thread", "t", *db, cwd=project).code == 3

    assert real("resume", "t", *db, cwd=write(tmp_path / "elsewhere", {"notes.txt": ""})).out == "3\n"


def test_an_edit_of_the_package_is_picked_up(marked):
    assert output_of(write(marked, FILES) / "flows/it.graph.yaml") == 3

    write(marked, {"shop/prices.py": "TEA = 40"})

    assert output_of(marked / "flows/it.graph.yaml") == 40


def test_folders_share_the_projects_modules_and_keep_their_own(marked):
    steps = """
        import helpers, visits

        def work(state):
            visits.seen.append(helpers.NAME)
            return {"result": [visits.helpers.NAME, *visits.seen]}
    """
    write(marked, {"visits.py": "import helpers\nseen = []", "helpers.py": "NAME = 'project'"})
    for name in "ab":
        write(marked / name, {"it.graph.yaml": GRAPH, "steps.py": steps, "helpers.py": f"NAME = {name!r}"})

    assert output_of(marked / "a/it.graph.yaml") == ["project", "a"]
    assert output_of(marked / "b/it.graph.yaml") == ["project", "a", "b"]


def test_a_project_within_another_gets_none_of_its_modules(marked, monkeypatch):
    inner = write(marked / "inner", {name: FILES[name] for name in ("flows/it.graph.yaml", "flows/steps.py")})
    (inner / ".studio").mkdir()
    monkeypatch.chdir(write(marked, FILES))

    with pytest.raises(GraphError, match="No module named 'shop'"):
        output_of(inner / "flows/it.graph.yaml")


def test_files_named_like_standard_modules_replace_them_for_nobody(project):
    names = ("queue", "random", "json", "signal", "typer")
    write(project, {f"{name}.py": "raise SystemExit('shadowed')" for name in names})
    steps = "import json, queue, random\ndef work(state): return {'result': json.dumps([])}"
    write(project, {"flows/it.graph.yaml": GRAPH, "flows/steps.py": steps})

    assert by_command(project, "flows/it.graph.yaml") == "[]"
    assert in_editor(project, "flows/it.graph.yaml") == "[]"


def test_an_installed_package_comes_before_a_file_of_its_name_in_the_project_folder(marked):
    steps = "import yaml\ndef work(state): return {'result': yaml.safe_load('3')}"
    write(
        marked,
        {"yaml.py": "raise SystemExit('shadowed')", "flows/it.graph.yaml": GRAPH, "flows/steps.py": steps},
    )

    assert output_of(marked / "flows/it.graph.yaml") == 3
    assert import_function("yaml:safe_load", marked / "flows")("4") == 4
