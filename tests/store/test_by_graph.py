"""A graph's runs and costs follow it to another path, on either database."""

import pytest

from studio import Store, load
from studio.runtime.threads import Threads
from studio.service.workspace.moves import Moves
from studio.service.workspace.project import Project
from studio.store import by_graph, ledger
from studio.store.database import Database

GRAPH = """
name: Old
agents:
  writer: {model: scripted, replies: [One., Two.]}
nodes:
  first: {kind: llm, agent: writer, prompt: Write., into: text}
  between: {kind: function, call: "steps.py:between"}
  second: {kind: llm, agent: writer, prompt: Again., into: text}
edges:
  - {from: START, to: first}
  - {from: first, to: between}
  - {from: between, to: second}
"""
STEPS = """
from studio.service.workspace.moves import Moves
from studio.service.workspace.project import Project
from studio.store.database import Database

def between(state):
    if "db" in state:
        project = Project(state["folder"])
        database = Database(state["db"], project.folder)
        Moves(project, database).rename("old.graph.yaml", "New")
        database.close()
"""


@pytest.fixture
def run(target, monkeypatch):
    def run(folder, thread_id, input=None):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        (folder / "old.graph.yaml").write_text(GRAPH, encoding="utf-8")
        (folder / "steps.py").write_text(STEPS, encoding="utf-8")
        with Store(target) as store:
            load(folder / "old.graph.yaml").compile(checkpointer=store).invoke(input, thread_id=thread_id)

    return run


@pytest.fixture
def database(target, tmp_path):
    (tmp_path / "ours").mkdir()
    database = Database(target, tmp_path / "ours")
    yield database
    database.close()


def paid(database):
    with database.read() as connection:
        return [(entry.thread, entry.graph) for entry in ledger.entries(connection)]


def test_costs_follow_a_rename_also_those_of_running_and_deleted_threads(run, database, target):
    threads = Threads(database)
    run(database.folder, "gone")
    threads.delete("gone")
    run(database.folder, "done")
    before = threads.summary("done").updated

    run(database.folder, "running", {"db": target, "folder": str(database.folder)})

    assert [graph for _, graph in paid(database)] == ["new.graph.yaml"] * 6
    assert {(each.graph, each.name, each.status) for each in threads.summaries()} == {
        ("new.graph.yaml", "New", "completed")
    }
    assert threads.summary("done").updated == pytest.approx(before, abs=0.2)
    last = by_graph.last_runs(database, ["old.graph.yaml", "new.graph.yaml"])
    assert {path: thread.thread_id for path, thread in last.items()} == {"new.graph.yaml": "running"}


def test_another_project_on_the_same_store_keeps_the_runs_of_its_own_file(run, database, tmp_path):
    run(database.folder, "ours")
    run(tmp_path / "theirs", "theirs")

    Moves(Project(database.folder), database).rename("old.graph.yaml", "New")

    expected = {("ours", "new.graph.yaml"), ("theirs", "old.graph.yaml")}
    assert {(each.thread_id, each.graph) for each in Threads(database).summaries()} == expected
    assert set(paid(database)) == expected
