"""Renaming, deleting and restoring a graph: all that belongs to it goes along, and nothing else does."""

import asyncio
import shutil
import subprocess
import sys

import pytest

from studio import Store, load
from studio.errors import Conflict, NotFound, StoreError
from studio.graph import edits
from studio.service.studio import Studio
from studio.service.workspace.watcher import FileChange
from tests.service.working import STEPS, at_work, holds, reaches

pytestmark = pytest.mark.anyio

OLD, NEW, PARENT = "old.graph.yaml", "new.graph.yaml", "up/parent.graph.yaml"
CHILD = """\
name: Old  # kept
nodes:
  ask: {kind: approval, message: "Go on?"}
edges:
  - {from: START, to: ask}
"""
INCLUDING = """\
nodes:
  plain: {kind: subgraph, graph: ./../old.graph.yaml}  # kept
  windows: {kind: subgraph, graph: ..\\old.graph.yaml}
  namesake: {kind: subgraph, graph: old.graph.yaml}
  inline:
    kind: subgraph
    graph:
      nodes:
        deep: {kind: subgraph, graph: ../old.graph.yaml}
  flagged:
    kind: subgraph
    colour: red
    graph:
      nodes:
        deep: {kind: subgraph, graph: ../old.graph.yaml}
"""
FOLLOWED = INCLUDING.replace("/old.", "/new.").replace("\\old.", "\\new.")


@pytest.fixture
def anyio_backend():
    return "asyncio"


def pause(folder, thread_id):
    with Store(folder / ".studio/studio.db") as store:
        load(folder / OLD).compile(checkpointer=store).invoke(thread_id=thread_id)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "up").mkdir()
    (tmp_path / OLD).write_text(CHILD, encoding="utf-8")
    (tmp_path / PARENT).write_text(INCLUDING, encoding="utf-8")
    pause(tmp_path, "t")
    Studio(tmp_path).bookmarks(OLD).keep(breakpoints=[["ask"]])
    return tmp_path


@pytest.fixture
async def studio(folder):
    studio = Studio(folder)
    yield studio
    await studio.documents.close()


def text(studio, path):
    return studio.project.read(path).decode()


def belongings(studio, path):
    runs = [thread.thread_id for thread in studio.threads.summaries() if thread.graph == path]
    return runs, studio.bookmarks(path).read()


ITS_OWN, NOTHING = (["t"], {"breakpoints": [["ask"]]}), ([], {})


async def test_a_rename_takes_everything_along_and_leaves_nothing_to_a_new_graph_of_the_old_name(studio):
    await studio.documents.open(OLD)
    open_form = studio.bookmarks(OLD)

    assert await studio.documents.rename(OLD, "New") == NEW

    assert (text(studio, NEW), text(studio, PARENT)) == (CHILD.replace("Old", "New"), FOLLOWED)
    assert (belongings(studio, NEW), studio.documents.renamed_to(OLD)) == (ITS_OWN, NEW)
    open_form.keep(input={"topic": "tides"})
    assert studio.bookmarks(NEW).read()["input"] == {"topic": "tides"}
    assert studio.project.create("Old") == OLD
    assert (belongings(studio, OLD), studio.documents.renamed_to(OLD)) == (NOTHING, None)


async def test_no_undo_takes_back_any_part_of_a_rename(studio):
    parent, child = await studio.documents.open(PARENT), await studio.documents.open(OLD)
    child.apply(edits.UpdateGraph({"description": "Mine"}))
    parent.apply(edits.Remove(list(parent.graph.nodes)))  # so that only its history includes the child
    await parent.flush()

    await studio.documents.rename(OLD, "New")
    for document in (parent, child):
        assert document.undo() and not document.can_undo
        await document.flush()

    assert (text(studio, NEW), text(studio, PARENT)) == (CHILD.replace("Old", "New"), FOLLOWED)


async def test_a_deleted_parent_still_finds_its_renamed_subgraph_when_it_is_restored(studio):
    token = await studio.documents.delete(PARENT)
    await studio.documents.rename(OLD, "New")
    assert text(studio, await studio.documents.restore(token)) == FOLLOWED


async def test_undo_in_a_restored_parent_brings_back_the_new_name_and_the_comments(studio):
    parent = await studio.documents.open(PARENT)
    parent.apply(edits.Remove(list(parent.graph.nodes)))
    token = await studio.documents.delete(PARENT)
    await studio.documents.rename(OLD, "New")
    await studio.documents.restore(token)

    assert parent.undo()
    await parent.flush()
    assert text(studio, PARENT) == FOLLOWED


async def test_undo_in_a_renamed_graph_brings_back_the_comments(studio):
    parent = await studio.documents.open(PARENT)
    parent.apply(edits.Remove(["plain"]))
    path = await studio.documents.rename(PARENT, "Mother")

    assert parent.undo()
    await parent.flush()
    assert text(studio, path) == "name: Mother\n" + INCLUDING


async def test_of_two_renames_at_once_one_is_made_whole_even_if_its_tab_closes(studio):
    first = asyncio.create_task(studio.documents.rename(OLD, "New"))
    await asyncio.sleep(0)
    first.cancel()
    with pytest.raises(NotFound):
        await studio.documents.rename(OLD, "Other")
    assert (belongings(studio, NEW), text(studio, PARENT)) == (ITS_OWN, FOLLOWED)


async def test_a_refused_move_changes_nothing(studio, monkeypatch):
    def fail():
        raise StoreError("The database is down.")

    studio.project.create("Taken")
    with pytest.raises(Conflict):
        await studio.documents.rename(OLD, "taken")
    monkeypatch.setattr(studio.database, "write", fail)
    for move in (studio.documents.rename(OLD, "New"), studio.documents.delete(OLD)):
        with pytest.raises(StoreError, match="its runs could not follow"):
            await move

    assert (text(studio, OLD), text(studio, PARENT), belongings(studio, OLD)) == (CHILD, INCLUDING, ITS_OWN)
    assert studio.documents.trash.contents() == []


def test_a_run_goes_on_and_is_answered_while_its_graph_is_renamed_and_deleted(folder):
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    slow = CHILD.replace("edges:", "  wait: {kind: function, call: 'steps.py:wait'}\nedges:")
    (folder / OLD).write_text(
        slow.replace("to: ask}", "to: wait}\n  - {from: wait, to: ask}"), encoding="utf-8"
    )

    async def scenario(studio):
        thread = await studio.runs.start(OLD)
        await reaches(studio, thread, "running")
        await studio.documents.rename(OLD, "New")
        (folder / "go").touch()
        assert (await reaches(studio, thread, "paused", "failed")).graph == NEW
        token = await studio.documents.delete(NEW)
        await studio.runs.answer(thread, "approve")
        assert (await reaches(studio, thread, "completed", "failed")).status == "completed"
        assert await studio.documents.restore(token) == studio.threads.summary(thread).graph

    at_work(folder, scenario)


DYING = """
import asyncio, os, pathlib, sys
from pkgutil import resolve_name
from studio.service.studio import Studio

folder, owner, function = sys.argv[1:]
setattr(resolve_name("studio." + owner), function, lambda *_, **__: os._exit(9))
asyncio.run(Studio(pathlib.Path(folder)).documents.rename("old.graph.yaml", "New"))
"""


def die_in(folder, *place):
    assert subprocess.run([sys.executable, "-c", DYING, folder, *place], check=False).returncode == 9


@pytest.mark.parametrize(
    "place",
    [("store.by_graph", "move"), ("service.workspace.project:Project", "including")],
    ids=lambda at: at[1],
)
def test_the_next_start_finishes_a_rename_during_which_the_server_died(folder, place):
    die_in(folder, *place)
    (folder / OLD).write_text(CHILD + "description: Another\n", encoding="utf-8")
    pause(folder, "later")

    async def check(studio):
        assert (text(studio, NEW), text(studio, PARENT)) == (CHILD.replace("Old", "New"), FOLLOWED)
        assert (belongings(studio, NEW), belongings(studio, OLD)) == (ITS_OWN, (["later"], {}))

    at_work(folder, check)
    assert list((folder / ".studio/moves").iterdir()) == []


async def test_a_rename_that_died_before_the_file_moved_is_dropped(studio):
    die_in(studio.folder, "service.workspace.project:Project", "move")
    studio.project.create("New")

    await studio.documents.finish_interrupted()

    assert (text(studio, PARENT), belongings(studio, OLD)) == (INCLUDING, ITS_OWN)


async def test_a_graph_that_takes_a_deleted_ones_name_gets_neither_its_runs_nor_its_tab(studio):
    shown = await studio.documents.open(OLD)
    first = await studio.documents.delete(OLD)
    second = await studio.documents.delete(PARENT)
    studio.project.create("Old")
    shown.apply(edits.UpdateGraph({"description": "Typed meanwhile"}))
    await shown.flush()

    assert (shown.status, belongings(studio, OLD)) == ("deleted", NOTHING)
    assert [(each.token, each.name, each.returns_to) for each in studio.documents.trash.contents()] == [
        (second, "parent", PARENT),
        (first, "Old", "old_2.graph.yaml"),
    ]
    assert await studio.documents.restore(first) == shown.path == "old_2.graph.yaml"
    assert (shown.status, belongings(studio, shown.path)) == ("saved", ITS_OWN)
    assert ["meanwhile" in text(studio, path) for path in (shown.path, OLD)] == [True, False]
    for gone in (first, ".."):
        with pytest.raises(NotFound):
            await studio.documents.restore(gone)


async def test_a_tab_restores_its_graph_from_the_trash_or_else_as_it_shows_it(studio):
    shown = await studio.documents.open(OLD)
    await studio.documents.delete(OLD)
    await asyncio.gather(shown.restore(), shown.restore())
    assert (shown.status, belongings(studio, OLD), studio.documents.trash.contents()) == (
        "saved",
        ITS_OWN,
        [],
    )

    await studio.documents.delete_for_good(await studio.documents.delete(OLD))
    assert not [
        *(studio.folder / ".studio/trash").iterdir(),
        *(studio.folder / ".studio/bookmarks").iterdir(),
    ]
    await shown.restore()
    assert (shown.status, text(studio, OLD), belongings(studio, OLD)[0]) == ("saved", CHILD, ["t"])


@pytest.mark.parametrize("put_back", [shutil.copy, shutil.move], ids=["as git does", "by hand"])
async def test_a_file_that_another_program_puts_back_counts_as_restored(studio, put_back):
    shown = await studio.documents.open(OLD)
    put_back(studio.documents.trash.find(await studio.documents.delete(OLD))[0], studio.folder / OLD)

    studio.documents.files_changed([FileChange(OLD, exists=True, own=False)])

    await holds(lambda: shown.status == "saved")
    assert (belongings(studio, OLD), studio.documents.trash.contents()) == (ITS_OWN, [])


async def test_the_files_that_use_a_graph_are_found(studio):
    studio.project.write("run.py", b"load('old.graph.yaml')")
    studio.project.write("other.py", b"load('bold.graph.yaml')")
    studio.project.write("bad.graph.yaml", b"nodes: {sub: {kind: subgraph, graph: old.graph.yaml")

    assert [entry.path for entry in studio.project.including(OLD)] == [PARENT]
    assert studio.project.naming(OLD) == ["bad.graph.yaml", "run.py"]
