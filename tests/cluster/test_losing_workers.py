"""Workers that are killed, frozen or told to leave, and servers that go away."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from studio.store.lifecycle import MAX_CRASHES
from studio.store.listing import Filter
from tests.cluster.deployment import CHAIN, PATIENCE
from tests.live_server import until


def split(site, workers, thread_id, node):
    """The worker that runs the node, and the other."""
    pid = site.reaches(thread_id, node)["pid"]
    return sorted(workers, key=lambda worker: worker.pid != pid)


@pytest.mark.timeout(900)
def test_forty_threads_complete_though_one_worker_is_killed_and_the_other_frozen(site, monkeypatch):
    monkeypatch.delenv("STUDIO_LEASE_SECONDS")  # workers this busy would miss a short lease's heartbeats
    killed, frozen = site.workers(2)
    row = json.dumps({"gates": {"b": "first", "e": "last"}, "seconds": 0.2})
    (site.folder / "rows.jsonl").write_text(f"{row}\n" * 40, encoding="utf-8")
    batch = site.studio("batch", "chain.graph.yaml", "rows.jsonl", "--concurrency", 40, "--json")
    until(lambda: len(site.visits(node="b")) == 40, "all threads to begin", 3 * PATIENCE)
    orphans = {visit["thread"] for visit in site.visits(pid=killed.pid)}
    assert 0 < len(orphans) < 40

    site.open("first")
    until(lambda: site.visits(pid=killed.pid, node="c"))
    killed.kill()
    until(lambda: orphans & {visit["thread"] for visit in site.visits(pid=frozen.pid)}, "a take-over")
    psutil.Process(frozen.pid).suspend()
    until(lambda: not site.threads.count(Filter(["running"])), "every lease to lapse")
    site.open("last")
    psutil.Process(frozen.pid).resume()

    rows = batch.ends(0).json["rows"]
    assert [row["output"] for row in rows] == [CHAIN] * 40
    for row in rows:
        steps = [record for _, record in site.threads.records(row["thread_id"], kinds=["node"])]
        assert [step["node"] for step in steps] == CHAIN
        for step in steps:
            began = [visit["time"] for visit in site.visits(thread=row["thread_id"], node=step["node"])]
            assert max(began) < step["time"], "a node ran again after its step was stored"
        assert site.path_of(row["thread_id"]).count("a") == 1


def test_when_a_worker_is_killed_another_goes_on(site):
    workers = site.workers(2)
    run = site.studio("run", "chain.graph.yaml", "--thread", "t", "--set", 'gates={"c": "go"}', "--json")
    first, second = split(site, workers, "t", "c")

    first.kill()

    assert site.reaches("t", "c", 2)["pid"] == second.pid
    site.open("go")
    assert run.ends(0).json["output"] == CHAIN
    assert site.path_of("t") == ["a", "b", "c", "c", "d", "e"]


def test_a_frozen_worker_is_replaced_and_commits_nothing_when_it_wakes(site):
    """It looks as a lost machine does: its connections stay open, and its lease has to lapse."""
    workers = site.workers(2)
    site.store("chain", "t", gates={"c": "go"})
    first, second = split(site, workers, "t", "c")

    psutil.Process(first.pid).suspend()

    assert site.reaches("t", "c", 2)["pid"] == second.pid
    site.open("go")
    assert site.becomes("t", "completed").output == CHAIN
    before = site.threads.records("t"), site.threads.summary("t")
    psutil.Process(first.pid).resume()
    first.says("taken over")
    assert (site.threads.records("t"), site.threads.summary("t")) == before
    assert site.path_of("t") == ["a", "b", "c", "c", "d", "e"]

    second.kill()
    assert site.becomes(site.store("chain"), "completed").output == CHAIN


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_on_sigterm_the_running_node_finishes_and_another_worker_goes_on(site):
    workers = site.workers(2)
    site.store("chain", "t", gates={"c": "go", "e": "never"})
    first, second = split(site, workers, "t", "c")

    first.terminate()
    first.says("Draining")
    site.open("go")

    first.ends(0)
    site.reaches("t", "e")
    ran = [(visit["node"], visit["pid"]) for visit in site.visits()]
    assert ran == list(zip(CHAIN, [first.pid] * 3 + [second.pid] * 2, strict=True))

    second.terminate()
    second.says("Draining").terminate()
    assert second.wait(PATIENCE) != 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_a_thread_that_lost_its_worker_goes_ahead_of_those_that_have_not_begun(site):
    async def is_queued_again():
        handle = (await site.cluster.connect()).get_workflow_handle(f"{site.cluster.task_queue}/t")
        last = (await handle.fetch_history()).events[-1]
        return last.activity_task_scheduled_event_attributes.priority.priority_key == 1

    (first,) = site.workers(1, "--concurrency", 1)
    site.store("chain", "t", gates={"c": "go"})
    site.reaches("t", "c")
    for _ in range(12):
        asyncio.run(site.cluster.dispatch(site.store("chain", gates={"a": "queued"}, seconds=0.2)))
    first.terminate()
    first.says("Draining")
    site.open("go")
    first.ends(0)

    site.workers(1, "--concurrency", 1)
    until(lambda: site.visits(node="d") or asyncio.run(is_queued_again()), "t to be queued", PATIENCE)
    site.open("queued")

    site.becomes("t", "completed")
    before = site.visits()[: site.visits().index(site.reaches("t", "e"))]
    assert [visit["node"] for visit in before].count("a") < 8


def test_a_worker_frees_a_thread_that_a_frozen_process_has_locked(site):
    site.store("chain", "t")
    command = [sys.executable, "-m", "tests.store.peer", site.db, "lock", '{"within_statement": true}']
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as frozen:
        assert b"locked" in frozen.stdout.readline()
        (worker,) = site.workers(1)

        assert site.becomes("t", "completed").output == CHAIN
        assert "lock timeout" not in worker.log
        assert b"StoreError" in frozen.communicate()[0]


def test_a_node_that_ends_its_process_does_not_go_on_ending_workers(site):
    workers = site.workers(MAX_CRASHES + 1)

    site.store("chain", "t", fate="exit in b")

    assert "lost its worker 5 times" in site.becomes("t", "crashed").detail
    assert [worker.poll() for worker in workers].count(None) == 1
    assert site.path_of("t") == ["a", *["b"] * MAX_CRASHES]
    site.threads.update_state("t", {"fate": ""})
    assert site.studio("resume", "t", "--json").ends(0).json["output"] == CHAIN


def test_a_run_outlasts_a_database_outage(site, postgres):
    (worker,) = site.workers(1)
    run = site.studio("run", "chain.graph.yaml", "--thread", "t", "--set", 'gates={"c": "go"}')
    site.reaches("t", "c")
    run.says('log="b"')  # a worker may find the thread before the command has begun to follow it

    postgres.stop()
    try:
        run.says("The database does not answer")
        site.open("go")
        worker.says("t: The database")
    finally:
        postgres.start()

    assert run.ends(0).json == CHAIN
    assert site.path_of("t") == ["a", "b", "c", "c", "d", "e"]
    assert "Traceback" not in worker.log and "horse" not in worker.log + run.log


def test_runs_outlast_a_temporal_that_goes_down_and_forgets_them(site, temporal):
    (worker,) = site.workers(1)
    site.store("chain", "running", gates={"c": "go"})
    site.reaches("running", "c")

    temporal.stop()
    try:
        refused = site.studio("run", "chain.graph.yaml", "--thread", "new").ends(1)
        worker.says("keeps trying")
        site.open("go")
        site.becomes("running", "completed")
    finally:
        temporal.start()

    assert f"Temporal at {temporal.address} cannot be reached" in refused.log
    assert 'Thread "new" is stored' in refused.log and "Traceback" not in refused.log + worker.log
    site.becomes("new", "completed")
    assert site.path_of("running") == site.path_of("new") == CHAIN
