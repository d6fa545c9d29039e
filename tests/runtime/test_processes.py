import json
import random
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from studio import Store, StoreError, ThreadBusy
from studio.store import sqlite
from tests.engine.graphs import PATIENCE, draw
from tests.runtime import worker

ROOT = Path(__file__).parents[2]


@pytest.fixture
def spawn(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, command=("-m", "tests.runtime.worker")):
            line = [sys.executable, *command, str(tmp_path / "runs.db"), *arguments]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(line, cwd=ROOT, **pipes))
            stack.callback(process.kill)
            return process

        yield start


def go(*processes):
    for process in processes:
        assert json.loads(process.stdout.readline()) == ["ready"]
    for process in processes:
        process.stdin.write("\n")
        process.stdin.flush()


def said(process):
    return [json.loads(line) for line in process.stdout]


def without_keys(state):
    return re.sub(r" [0-9a-f]{32}", "", json.dumps(state))


def test_killed_at_random_moments_a_run_ends_the_same_and_repeats_no_finished_step(spawn, store):
    chance, lines, kills = random.Random(7), [], 0
    runner = worker.build().compile(store)
    while ["status", "completed"] not in lines:
        process = spawn("t")
        go(process)
        lines += [
            json.loads(line) for _ in range(chance.randint(1, 14)) if (line := process.stdout.readline())
        ]
        process.kill()
        lines += said(process)
        process.wait()
        kills += runner.get_run("t").status == "crashed"
    finished = set()
    for kind, key, *_ in lines:
        assert not (kind == "ran" and key in finished)
        finished |= {key} if kind == "finished" else set()
    assert kills >= 1
    assert without_keys(runner.get_state("t")) == without_keys(worker.build().compile().invoke().state)


def test_of_two_processes_on_one_thread_each_node_runs_once(spawn):
    processes = [spawn("t"), spawn("t")]
    go(*processes)
    lines = [line for process in processes for line in said(process)]
    ran = Counter(line[1] for line in lines if line[0] == "ran")
    assert (set(ran.values()), len(ran)) == ({1}, 30)
    assert {line[1] for line in lines if line[0] in ("status", "refused")} in (
        {"completed"},
        {"completed", "ThreadBusy"},
    )


def test_of_two_answers_at_one_moment_one_is_used_and_the_loser_is_told(spawn, store):
    worker.gated().compile(store).invoke(thread_id="t")
    processes = [spawn("t", "answer"), spawn("t", "answer")]
    go(*processes)
    lines = sorted(line for process in processes for line in said(process))
    assert [line[-1] for line in lines] == ["z", "AlreadyAnswered", "completed"]


DIES = """
import os, sys
from studio import Store
from tests.engine.graphs import draw
def die(event):
    if event.type == sys.argv[2]:
        os._exit(9)
draw("START>a>b").compile(Store(sys.argv[1]), interrupt_before=["b"]).invoke(thread_id="t", on_event=die)
"""


@pytest.mark.parametrize("moment", ["node_start", "node_end", "pause"])
def test_recovery_never_passes_a_pause(spawn, store, moment):
    assert spawn(moment, command=("-c", DIES)).wait(PATIENCE) == 9
    runner = draw("START>a>b").compile(store)
    assert runner.get_run("t").status == "crashed"
    run = runner.invoke(thread_id="t")
    assert (run.status, run.state["log"], len(run.pending)) == ("paused", ["a"], 1)


def test_a_driver_whose_lease_was_taken_commits_nothing(store, tmp_path):
    def replaced(state):
        with closing(sqlite3.connect(tmp_path / "runs.db")) as other, other:
            other.execute("UPDATE studio_threads SET lease = 'another', expires = 0")
        return {"log": "stale"}

    runner = draw("START>a>b>c", b=replaced).compile(store)
    with pytest.raises(ThreadBusy, match="taken over"):
        runner.invoke(thread_id="t")
    assert runner.get_state("t") == {"log": ["a"]}


def test_a_locked_store_gives_a_plain_error_and_the_run_resumes_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    store, calls = Store(tmp_path / "runs.db"), Counter()
    with closing(sqlite3.connect(tmp_path / "runs.db", isolation_level=None)) as other:

        def lock(event):
            if (event.type, event.node) == ("node_start", "b"):
                other.execute("BEGIN IMMEDIATE")

        runner = draw("START>a>b>c b>h!error", calls=calls).compile(store)
        with pytest.raises(StoreError, match="kept it locked"):
            runner.invoke(thread_id="t", on_event=lock)
    assert runner.get_run("t").status == "crashed"
    assert runner.invoke(thread_id="t").state["log"] == ["a", "b", "c"]
    assert calls == {"a": 1, "b": 2, "c": 1}


FILLS = """
import resource, signal, sys
from studio import Store, StoreError
from tests.runtime.test_processes import heavy
runner = heavy().compile(Store(sys.argv[1]))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
try:
    runner.invoke(thread_id="t")
except StoreError as error:
    print(error)
"""


def heavy():
    return draw(
        "START>l l>a:body",
        l={"kind": "loop", "times": 30},
        a=lambda state: {"log": f"{len(state['log']):>100000}"},
    )


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files the POSIX way")
def test_a_full_disk_gives_a_plain_error_and_the_run_resumes_whole(spawn, tmp_path):
    process = spawn(command=("-c", FILLS))
    assert "Every finished step is kept" in process.stdout.read()
    process.wait(PATIENCE)
    runner = heavy().compile(Store(tmp_path / "runs.db"))
    assert 0 < len(runner.get_state("t")["log"]) < 30
    assert [int(item) for item in runner.invoke(thread_id="t").state["log"]] == list(range(30))
