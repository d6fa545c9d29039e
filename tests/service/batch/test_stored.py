"""Batches that a server runs from the store."""

import asyncio
import csv
import io
import json
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import pytest
from openpyxl import load_workbook

from studio.errors import Conflict, InputError, NotFound
from studio.service.batch import drafting, stored
from studio.service.batch.batches import Limits
from studio.service.studio import Studio
from studio.store import thread_list
from studio.store.listing import Filter
from tests.compatibility.older import restore
from tests.service.batch.stored import (
    GRAPH,
    PATH,
    PLAIN,
    look,
    new_batch,
    settled,
    start,
    starts,
    views,
    write_job,
)
from tests.service.working import holds, reaches

FILES = """
state: {scan: {type: file, required: true}, name: {}}
output: name
nodes: {read: {kind: set, values: {name: scan.name}}}
edges: [{from: START, to: read}]
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "project").mkdir()
    write_job(folder)
    return folder


def serving(folder, scenario, db=None, **how):
    async def main():
        studio = Studio(folder, db=db, **how)
        async with studio.at_work():
            return await asyncio.wait_for(scenario(studio), 120)

    return asyncio.run(main())


async def command(folder, *arguments):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "studio", "batch", PATH, *arguments, cwd=folder, **pipes
    )


def downloaded(studio, name="b"):
    return list(
        csv.DictReader(io.StringIO(studio.batches.download(name, ".csv", spread=True).decode("utf-8-sig")))
    )


def test_a_batch_is_run_reviewed_retried_downloaded_and_deleted(folder, target):
    async def scenario(studio):
        await start(studio, ["one,2", "fail", "ask", "two,many"])
        batch = await settled(studio)
        assert batch.counts == {"completed": 1, "failed": 1, "paused": 1, "invalid": 1}
        assert (batch.state, batch.waiting, batch.left) == ("paused", 1, 0)
        one, failed, asked, invalid = views(studio)
        assert (one.output, one.thread_id, asked.waits) == ({"loud": "ONE", "size": 2}, "b/1", True)
        assert "not this word" in failed.note and '"size"' in invalid.note and invalid.thread_id is None
        assert [view.number for view in views(studio, "paused")] == [3]

        await studio.runs.answer("b/3", "approve", by="Ada")
        await reaches(studio, "b/3", "completed")
        (folder / "mended").touch()
        await asyncio.gather(studio.batches.retry("b"), studio.batches.retry("b"))
        after = await settled(studio)
        assert after.counts == {"completed": 3, "invalid": 1}
        assert (starts(folder), after.spent) == ({"one": 1, "ask": 1, "fail": 2}, batch.spent)

        sheet = load_workbook(io.BytesIO(studio.batches.download("b", ".xlsx", spread=True))).active
        titles, *lines = sheet.values
        table = [dict(zip(titles, line, strict=True)) for line in lines]
        assert [row["output.loud"] for row in table] == ["ONE", "FAIL", "ASK", None]
        assert "Ada" in lines[2]

        with pytest.raises(Conflict, match="newer batch"):
            await studio.batches.delete("b", batch.plan.created - 60)
        await studio.batches.delete("b", batch.plan.created)
        await studio.batches.delete("b", batch.plan.created)
        assert studio.threads.count() == 0
        with pytest.raises(NotFound):
            look(studio)

    serving(folder, scenario, target)


@pytest.mark.parametrize("goes_on", [True, False], ids=["with an edge for reject", "with none"])
def test_a_rejected_row_is_rejected_on_the_page_as_in_the_file(folder, target, goes_on):
    edges = "  - {from: check, to: END, route: approve}\n  - {from: check, to: END, route: reject}\n"
    write_job(folder, GRAPH + edges * goes_on)

    async def scenario(studio):
        await start(studio, ["ask", "ask"])
        await settled(studio)
        await studio.runs.answer("b/1", "approve", comment="no")
        await studio.runs.answer("b/2", "reject")
        await reaches(studio, "b/1", "completed")
        await reaches(studio, "b/2", "completed" if goes_on else "stopped")

        batch = await settled(studio)
        assert (batch.counts, batch.state, batch.left) == ({"completed": 1, "rejected": 1}, "completed", 0)
        assert [view.number for view in views(studio, "rejected")] == [2]
        assert [row["status"] for row in downloaded(studio)] == ["completed", "rejected"]

    serving(folder, scenario, target)


DATED = """
from datetime import date
from pydantic import BaseModel
from studio import END, START, StateGraph

class Bill(BaseModel):
    due: date

class State(BaseModel):
    word: str = ""
    due: date | None = None

graph = StateGraph(State, typed=True)
graph.add_node("fill", lambda state: {"due": date(2026, 1, 2)})
graph.add_edge(START, "fill")
graph.add_edge("fill", END)
"""
BILLING = """
state: {word: {type: string}, bill: {type: object%s}}
output: bill
agents: {clerk: {model: scripted, replies: [{due: "2026-01-02"}]}}
nodes: {fill: {kind: llm, agent: clerk, prompt: Read., into: bill%s}}
edges: [{from: START, to: fill}]
"""
BILL = ', schema: "dated.py:Bill"'


@pytest.mark.parametrize("graph", ["channel.graph.yaml", "reply.graph.yaml", "dated.py:graph"])
def test_a_date_of_a_python_class_is_a_true_date(folder, graph):
    (folder / "dated.py").write_text(DATED, encoding="utf-8")
    (folder / "channel.graph.yaml").write_text(BILLING % (BILL, ""), encoding="utf-8")
    (folder / "reply.graph.yaml").write_text(BILLING % ("", BILL), encoding="utf-8")
    (folder / "rows.csv").write_text("word\none\n", encoding="utf-8")
    cli = [sys.executable, "-m", "studio", "batch", graph, "rows.csv", "--out", "out.xlsx"]

    async def scenario(studio):
        await studio.batches.start(await new_batch(studio, ["one,1,too many", "two"], graph=graph))
        await settled(studio)
        return io.BytesIO(studio.batches.download("b", ".xlsx", spread=True))

    from_the_page = serving(folder, scenario)
    subprocess.run(cli, cwd=folder, check=True, capture_output=True)

    for book in (from_the_page, folder / "out.xlsx"):
        titles, *_, last = load_workbook(book).active.values
        assert last[titles.index("output.due")] == datetime(2026, 1, 2)


def test_a_name_is_never_joined(folder):
    write_job(folder, PLAIN)

    async def scenario(studio):
        new = await new_batch(studio, ["a", "b"])
        both = await asyncio.gather(
            studio.batches.start(new), studio.batches.start(new), return_exceptions=True
        )
        assert {type(each) for each in both} == {type(None), stored.NameTaken}
        await studio.runs.start(PATH, {"word": "mine"}, thread_id="own/1")
        with pytest.raises(stored.NameTaken):
            await start(studio, ["a"], "own")
        with pytest.raises(InputError, match="without"):
            await start(studio, ["a"], "a/b")
        assert [stored.free_name(studio.database, name) for name in ("b", "own", "c")] == [
            "b 2",
            "own 2",
            "c",
        ]
        assert (await settled(studio)).counts == {"completed": 2}

    serving(folder, scenario)


def test_the_budget_holds_rows_back_until_it_is_raised(folder, target):
    async def scenario(studio):
        await start(studio, ["a", "b", "c"], budget=Decimal("0.0001"), concurrency=1)
        batch = await settled(studio)
        assert (batch.state, batch.counts) == ("budget", {"completed": 1, "unstarted": 2})
        with pytest.raises(InputError, match="higher budget"):
            await studio.batches.go_on("b")
        await studio.batches.go_on("b", Limits(Decimal(1), 2))
        after = await settled(studio)
        assert (after.state, after.spent, after.plan.budget) == ("completed", 3 * batch.spent, 1)

    serving(folder, scenario, target)


def test_continue_undoes_the_batchs_stop_and_no_other(folder, target):
    async def scenario(studio):
        await start(studio, ["ask", "wait1", "wait2", "last"], concurrency=2)
        await holds(lambda: len(starts(folder)) == 3)
        await studio.runs.stop("b/1")
        with pytest.raises(Conflict, match="Stop it first"):
            await studio.batches.delete("b", look(studio).plan.created)
        await studio.batches.stop("b")
        batch = await settled(studio)
        assert (batch.state, batch.left, batch.counts) == ("stopped", 3, {"stopped": 3, "unstarted": 1})
        (folder / "go").touch()
        await studio.batches.go_on("b")
        assert (await settled(studio)).counts == {"stopped": 1, "completed": 3}

    serving(folder, scenario, target)


def test_a_batch_leaves_a_place_for_a_persons_run(folder):
    async def scenario(studio):
        await start(studio, [f"wait{n}" for n in range(20)], concurrency=20)
        await holds(lambda: len(starts(folder)) == 2)
        await reaches(studio, await studio.runs.start(PATH, {"word": "mine"}), "completed")
        assert look(studio).counts == {"running": 2, "unstarted": 18}

    serving(folder, scenario, concurrency=3)


def test_two_servers_run_each_row_once(folder, target):
    async def scenario(studio):
        async with (other := Studio(folder, db=target, unattended=True)).at_work():
            await start(studio, words := [f"w{n}" for n in range(12)], concurrency=2)
            while look(studio).state != "completed":
                await asyncio.gather(other.batches.go_on("b"), studio.batches.go_on("b"))
                await asyncio.sleep(0.05)
        assert starts(folder) == dict.fromkeys(words, 1)
        assert look(studio).spending.calls == len(words)

    serving(folder, scenario, target)


def test_the_command_line_takes_a_batch_over_shows_live_and_heeds_stop(folder):
    (folder / "b.csv").write_text("word\nwait1\ntwo\nwait3\nfour\n", encoding="utf-8")

    async def scenario(studio):
        await start(studio, ["wait1", "two", "wait3", "four", "only_stored"], concurrency=1)
        await holds(lambda: starts(folder))
        process = await command(folder, "b.csv", "--concurrency", "1")
        await holds(lambda: "wait3" in starts(folder))
        batch = look(studio)
        assert batch.is_run_by_cli and batch.counts == {"running": 2, "completed": 1, "unstarted": 2}
        with pytest.raises(Conflict, match="studio batch"):
            await studio.batches.go_on("b")
        await studio.batches.stop("b")
        await reaches(studio, "b/3", "stopped")
        await reaches(studio, "b/1", "stopped")
        (folder / "go").touch()
        assert b"stopped from the editor" in (await process.communicate())[1]
        assert "four" not in starts(folder)

        again = await command(folder, "b.csv", "--json")
        assert json.loads((await again.communicate())[0])["counts"] == {"completed": 4}
        await studio.batches.go_on("b")
        batch = await settled(studio)
        assert (batch.counts, batch.spending.calls) == ({"completed": 5}, 5)

    serving(folder, scenario)


def test_rows_follow_their_graph_through_an_edit_a_rename_and_a_deletion(folder):
    async def scenario(studio):
        await start(studio, ["a", "b"])
        await settled(studio)
        path = await studio.documents.rename(PATH, "Other")
        assert look(studio).plan.graph == path != PATH
        assert not studio.batches.outdated("b").threads

        (folder / path).write_text(GRAPH.replace("Write.", "Write well."), encoding="utf-8")
        outdated = studio.batches.outdated("b")
        assert len(outdated.threads) == 2 and 'node "write"' in outdated.changes
        assert all(row["older_graph"] for row in downloaded(studio))
        await asyncio.gather(studio.batches.restart("b", "older"), studio.batches.restart("b", "older"))
        await settled(studio)
        assert starts(folder) == {"a": 2, "b": 2} and not studio.batches.outdated("b").threads
        assert studio.threads.summary("b/1 (replaced 1)").status == "completed"

        (folder / path).write_text("nodes: [", encoding="utf-8")
        assert studio.batches.outdated("b").problem and len(downloaded(studio)) == 2

        (folder / path).unlink()
        await studio.runs.delete("b/1")
        await studio.batches.go_on("b")
        assert (await settled(studio)).counts == {"deleted": 1, "completed": 1}
        assert [row["status"] for row in downloaded(studio)] == ["deleted", "completed"]
        await studio.batches.restart("b", "deleted")
        assert (await settled(studio)).state == "completed" and starts(folder) == {"a": 3, "b": 2}

    serving(folder, scenario)


def test_a_row_that_no_longer_fits_the_graph_fails_and_says_why(folder):
    async def scenario(studio):
        await start(studio, ["a", "b,5"], budget=Decimal("0.0001"), concurrency=1)
        await settled(studio)
        write_job(folder, PLAIN.replace("integer, default: 1", "boolean"))
        await studio.batches.go_on("b", Limits(None, 1))
        await settled(studio)
        (row,) = views(studio, "failed")
        assert row.thread_id is None and '"size"' in row.note
        write_job(folder, PLAIN)
        await studio.batches.retry("b")
        assert (await settled(studio)).state == "completed"

    serving(folder, scenario)


def test_a_batch_holds_its_files_until_it_is_deleted(folder, target):
    write_job(folder, FILES)

    async def scenario(studio):
        files = [studio.files.save(f"text {n}".encode(), "same.txt") for n in range(2)]
        bundle = await studio.runs.bundle(PATH)
        draft = drafting.draft(studio.files, bundle.graphs[0], files, drafting.Reading())
        await studio.batches.start(
            stored.NewBatch("b", PATH, bundle, draft.origin, draft.rows.columns, draft.rows.rows)
        )
        batch = await settled(studio)
        assert [view.output for view in views(studio)] == ["same.txt"] * 2
        await studio.runs.delete(views(studio)[0].thread_id)
        assert all(map(studio.files.has, files))
        await studio.batches.delete("b", batch.plan.created)
        assert not any(map(studio.files.has, files))

    serving(folder, scenario, target)


def test_rows_whose_files_are_only_on_the_disk_are_left_to_the_command_line(folder):
    write_job(folder, FILES)
    (folder / "scans").mkdir()
    (folder / "scans/a.txt").write_text("a", encoding="utf-8")

    async def scenario(studio):
        await (await command(folder, "--files", "scans", "--name", "b", "--budget", "0")).communicate()
        await studio.batches.go_on("b", Limits(None, 1))
        batch = await settled(studio)
        assert (batch.counts, batch.on_disk) == ({"unstarted": 1}, 1)
        assert "command line" in views(studio)[0].note

        await (await command(folder, "--files", "scans", "--name", "b")).communicate()
        await studio.batches.restart("b", "completed")
        assert (await settled(studio)).state == "completed" and studio.threads.count() == 2

        (folder / "scans/a.txt").write_text("another", encoding="utf-8")
        await (await command(folder, "--files", "scans", "--name", "b")).communicate()
        with pytest.raises(Conflict, match=r"a\.txt"):
            await studio.batches.restart("b", "changed")
        assert look(studio).counts == {"changed": 1}

    serving(folder, scenario)


def test_the_list_of_runs_has_one_line_for_a_batch(folder, target):
    write_job(folder, PLAIN)

    async def scenario(studio):
        await studio.runs.start(PATH, {"word": "a"}, thread_id="before")
        await start(studio, ["a", "b", "c"])
        await settled(studio)
        await studio.runs.start(PATH, {"word": "a"}, thread_id="after")
        (group,) = found = thread_list.groups(studio.database, Filter())
        pages = [thread_list.grouped(studio.database, Filter(), found, 2, offset) for offset in (0, 2)]
        names = [[each.batch if each is group else each.thread.thread_id for each in page] for page in pages]
        assert (names, group.threads) == ([["after", "b"], ["before"]], 3)
        assert thread_list.groups(studio.database, Filter(statuses=["failed"])) == []

    serving(folder, scenario, target)


def test_a_batch_of_an_older_release_is_shown_and_downloaded(tmp_path, target):
    restore(target, folder := tmp_path / "older")
    studio = Studio(folder, db=target)

    batch, (first, second) = look(studio, "remote"), views(studio, name="remote")
    assert (batch.plan.graph, batch.counts) == ("job.graph.yaml", {"completed": 1, "ready": 1})
    assert (first.thread_id, second.key) == ("remote/1", "2") and first.cells and first.output
    table = downloaded(studio, "remote")
    assert [(row["key"], row["status"]) for row in table] == [("1", "completed"), ("2", "ready")]
    assert table[0].keys() >= first.cells.keys()
