"""`prune` gives disk space back, whatever else is using the database, and whatever happens to it halfway."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from studio import Store
from studio.store import shrinking
from tests.engine.graphs import draw
from tests.live_server import until

MB = 1_000_000
KEPT = {"log": ["kept" * 50_000]}
SHRUNK = 600_000  # bytes: that thread's 200,000, and a page or two for each table and index
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs POSIX limits and Linux's locks")


def size_of(file):
    return sum(each.stat().st_size for each in file.parent.glob(f"{file.name}*") if each.suffix != ".db-shm")


@pytest.fixture(params=["new", "of an earlier release"])
def file(request, folder):
    """It holds 8 MB of completed threads, and then a paused one, whose pages lie at the file's end."""
    file = folder / "runs.db"
    if request.param != "new":
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    with Store(file) as store:
        runner = draw("START>a").compile(store)
        for _ in range(8):
            runner.invoke({"log": ["x" * MB]})
        draw("START>ok", ok={"kind": "approval"}).compile(store).invoke(KEPT, thread_id="kept")
    return file


def assert_is_sound(studio, file):
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert studio("show", "kept", "--db", file, "--json").json["state"] == KEPT


@contextmanager
def open_elsewhere(file):
    script = "import sys; from studio import Store; store = Store(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, file], **pipes) as process:
        process.stdout.readline()
        yield
        process.communicate(b"\n")


def prune_after(setup, file):
    script = f"{setup}\nimport sys; from studio.cli.main import execute; sys.exit(execute(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "prune", "--yes", "--json", "--db", file]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_the_files_shrink_and_the_user_is_told_by_how_much(studio, file):
    with Store(file):  # so that the log is not tidied away as the command ends
        before = size_of(file)
        out = studio("prune", "--yes", "--db", file).out

        assert size_of(file) < SHRUNK
        assert out == f"Deleted 8 threads.\nFreed {(before - size_of(file)) / MB:.1f} MB of disk space.\n"
    assert_is_sound(studio, file)


def test_a_run_goes_on_while_another_process_prunes(studio, file):
    is_pruned, passes, ended = threading.Event(), [], []

    def work(state):
        passes.append(len(passes))
        return {"log": "done" if is_pruned.wait(0.005) else passes[-1]}

    loop = {"kind": "loop", "until": "'done' in log", "max_passes": 100_000}
    with Store(file) as store:
        graph = draw("START>again again>a:body", again=loop, a=work, settings={"max_iterations": 100_000})
        runner = graph.compile(store)
        running = threading.Thread(target=lambda: ended.append(runner.invoke(thread_id="busy")))
        running.start()
        until(lambda: passes)
        pruned = prune_after("", file)
        is_pruned.set()
        running.join()

        assert (pruned.stderr, ended[0].status) == ("", "completed")
        assert runner.get_state("busy") == {"log": [*passes[:-1], "done"]}
    assert json.loads(pruned.stdout)["freed"] > 5 * MB
    assert_is_sound(studio, file)


@linux_only
def test_a_long_rewrite_waits_until_no_other_process_has_the_database_open(
    studio, file, monkeypatch, request
):
    monkeypatch.setattr(shrinking, "QUICKLY_REWRITTEN", 0)
    with open_elsewhere(file):
        first = studio("prune", "--yes", "--db", file)
        needs_rewrite = "earlier" in request.node.name

        assert (first.code, first.out.splitlines()[0]) == (0, "Deleted 8 threads.")
        assert ("Stop the server" in first.err) == (size_of(file) > 8 * MB) == needs_rewrite

    assert studio("prune", "--db", file).err == ""
    assert size_of(file) < SHRUNK


def test_a_long_read_keeps_only_the_space_from_being_freed(studio, file, monkeypatch):
    monkeypatch.setattr(shrinking, "READERS_SECONDS", 0)
    with closing(sqlite3.connect(file)) as reader:
        reader.executescript("BEGIN; SELECT * FROM studio_threads")
        pruned = studio("prune", "--yes", "--db", file, "--json")

    assert (len(pruned.json["deleted"]), pruned.json["freed"]) == (8, 0)
    assert "in the middle of reading" in pruned.err


FILLS_UP = """
import resource, signal
from studio.store import shrinking
def fill(database):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
shrinking.trim = fill
"""


@linux_only
def test_the_deletion_counts_though_the_disk_is_too_full_to_shrink_the_file(studio, file):
    pruned = prune_after(f"from studio.store import removal; removal.SLICE_SECONDS = 999\n{FILLS_UP}", file)

    assert (pruned.returncode, len(json.loads(pruned.stdout)["deleted"])) == (0, 8)
    assert "could not be shrunk" in pruned.stderr
    assert "Free some space" in pruned.stderr
    assert studio("prune", "--db", file, "--json").json["deleted"] == []
    assert size_of(file) < SHRUNK
    assert_is_sound(studio, file)


DIES = """
import os, signal
from studio.store import removal, rows
removal._MOST_AT_ONCE, removal.SLICE_SECONDS, remove, calls = 3, 999, rows.remove, []
def die_in_the_second(*arguments):
    calls.append(remove(*arguments))
    if len(calls) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
rows.remove = die_in_the_second
"""


@linux_only
def test_a_prune_that_is_killed_leaves_whole_threads_and_can_be_done_again(studio, file):
    assert prune_after(DIES, file).returncode == -signal.SIGKILL

    with Store(file) as store:
        left = [each["thread_id"] for each in studio("threads", "--db", file, "--json").json]
        logs = [draw("START>a").compile(store).get_state(name)["log"] for name in left if name != "kept"]
    assert logs == [["x" * MB, "a"]] * 5
    assert len(studio("prune", "--yes", "--db", file, "--json").json["deleted"]) == 5
    assert_is_sound(studio, file)
