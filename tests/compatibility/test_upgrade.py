"""A database of revision 0001 is upgraded whole, whatever else happens meanwhile, and its threads go on."""

import json
import os
import signal
import subprocess
import sys
import tarfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from studio import StoreError
from studio.runtime.driving import drive
from studio.runtime.threads import Threads
from studio.sdk.built import bundle_of
from studio.store import ledger, totals
from studio.store.database import Database
from tests.cluster.deployment import Deployment
from tests.compatibility.older import contents, is_locked, restore
from tests.live_server import until
from tests.service.working import at_work, reaches

ROOT = Path(__file__).parents[2]
RELEASES = {"0001": "78fb81f", "0002": "0441e58", "0003": "8e684d9"}  # a commit for each earlier revision
STATUSES = {
    "paused": ["paused", "held", "rows/2"],
    "failed": ["failed", "built", "rows/3"],
    "stopped": ["over budget", "rows/4"],
    "ready": ["next turn", "queued", "for temporal", "not/a batch", "remote/2"],
    "crashed": ["crashed", "stopping"],
    "completed": ["rows/1", "remote/1"],
}


@pytest.fixture
def folder(target, tmp_path):
    restore(target, tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def threads(target, folder):
    with closing(Database(target, folder)) as database:
        yield Threads(database)


@pytest.fixture
def start(target, folder):
    """Starts a `studio` command on the database."""
    started = []

    def command(*arguments, **env):
        line = [sys.executable, "-m", "studio", *arguments, "--db", target, "--json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(line, cwd=folder, env=os.environ | env, encoding="utf-8", **pipes))
        return started[-1]

    yield command
    for process in started:
        process.kill()
        process.communicate()


def result_of(process):
    out, err = process.communicate()
    assert "Traceback" not in err
    return json.loads(out)


def nodes_run(threads, name):
    return [step.node for step in threads.history(name) if step.kind == "node"]


def test_nothing_is_lost_and_every_thread_has_its_status(target, folder):
    before = contents(target)

    with closing(Database(target, folder)) as database:
        found = Threads(database).summaries()

    after = contents(target)
    assert {each.thread_id: each.status for each in found} == {
        name: status for status, names in STATUSES.items() for name in names
    }
    assert {each.thread_id for each in found if each.queued} == set(STATUSES["ready"]) - {"not/a batch"}
    for table in ("studio_records", "studio_pauses", "studio_versions", "studio_ledger"):
        assert after[table] == before[table]
    for old, new in zip(before["studio_threads"], after["studio_threads"], strict=True):
        new["input"] = new["input_digest"]
        assert {name for name in old if old[name] != new.get(name)} <= {"status", "control", "lease"}


def test_the_totals_are_those_of_the_ledger(threads):
    with threads.database.read() as connection:
        for thread in threads.summaries():
            entries, found = (
                ledger.entries(connection, thread.thread_id),
                totals.of(connection, thread.thread_id),
            )
            assert sum(each.spent for each in found) == ledger.known_cost(entries)
            assert sum(each.replies for each in found) == len(entries)
        assert totals.of(connection, "rows/1")


def test_paused_failed_and_crashed_threads_go_on_and_repeat_no_node(threads):
    threads.answer("paused", "approve")
    for name in ("paused", "failed", "built", "crashed"):
        threads.resume(name)
        run = drive(threads.database, name, built=bundle_of)
        assert (run.status, run.state["total"]) == ("completed", 1)
        assert [each for each in nodes_run(threads, name) if each != "confirm"] == [
            "write",
            "work",
            "risky",
            "polish",
        ]


def test_a_thread_keeps_its_limits_and_breakpoints(threads):
    held = threads.summary("held")
    assert (held.stepping, held.breakpoints) == (True, {("polish",)})
    for name in ("over budget", "held", "not/a batch"):
        threads.resume(name)

    assert drive(threads.database, "over budget").reason == "budget"
    for name, kind in (("held", "step"), ("not/a batch", "interrupt")):
        assert [(each.node, each.kind) for each in drive(threads.database, name).pending] == [
            ("polish", kind)
        ]


def test_a_request_to_stop_is_still_heeded(threads):
    assert drive(threads.database, "stopping").status == "stopped"
    assert nodes_run(threads, "stopping") == ["write"]


def test_a_server_drives_what_was_queued_for_it_and_nothing_else(target, folder, monkeypatch):
    async def scenario(studio):
        for name in ("queued", "next turn"):
            await reaches(studio, name, "completed")
        assert studio.threads.get("next turn").state["total"] == 12  # its input has met the reducer
        assert {studio.threads.summary(name).status for name in ("for temporal", "not/a batch")} == {"ready"}

    monkeypatch.setenv("STUDIO_DB", target)
    at_work(folder, scenario)


def test_a_batch_goes_on_and_counts_what_it_had_spent(start, threads):
    def batch(*options):
        found = result_of(start("batch", "job.graph.yaml", "rows.csv", "--concurrency", "1", *options))
        return [row["status"] for row in found["rows"]], Decimal(str(found["cost"]))

    assert batch("--budget", "0.018") == (
        ["completed", "paused", "stopped", "stopped", "unstarted"],
        Decimal("0.02"),
    )
    threads.answer("rows/2", "approve")
    assert batch() == (["completed"] * 5, Decimal("0.04"))  # two calls for each row


def test_temporal_takes_its_threads_and_holds_a_row_to_its_batchs_budget(postgres, temporal, tmp_path):
    restore(target := postgres.new_database(), tmp_path / "project")
    with Deployment(tmp_path, target, temporal.address) as site:
        site.studio("worker", tmp_path / "project")

        assert site.becomes("for temporal", "completed").state["total"] == 1
        assert "batch has spent its budget of $0.0076" in site.becomes("remote/2", "stopped").detail


def test_a_kill_at_any_statement_of_the_upgrade_changes_nothing(target, folder):
    command = [sys.executable, "-m", "tests.compatibility.older", target]
    killed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout

    assert int(killed) > 20
    with closing(Database(target, folder)) as database:
        assert Threads(database).count() == sum(map(len, STATUSES.values()))


def test_processes_that_open_it_at_once_all_find_it_upgraded(start):
    listing = [start("threads") for _ in range(4)]

    assert [len(result_of(process)) for process in listing] == [sum(map(len, STATUSES.values()))] * 4


@pytest.fixture(scope="module", params=RELEASES)
def older(request, tmp_path_factory):
    """The variables under which a command is an older release's."""
    if request.param == "0001" and sys.version_info >= (3, 14):
        pytest.skip("The first release needs Python 3.13 or earlier.")
    home = tmp_path_factory.mktemp("release")
    archive = ["git", "archive", "--output", home / "studio.tar", RELEASES[request.param], "studio"]
    if subprocess.run(archive, cwd=ROOT, capture_output=True).returncode:
        pytest.skip("That release is not in this checkout's history.")
    with tarfile.open(home / "studio.tar") as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (home / member.name).parent.mkdir(parents=True, exist_ok=True)
            (home / member.name).write_bytes(files.extractfile(member).read())
    return {"PYTHONPATH": str(home), "OLDER_RELEASE": "1"}


@pytest.fixture
def older_run(start, folder, older):
    """A process of an older release, in the middle of a node."""
    process = start("run", "job.graph.yaml", "--thread", "live", "--set", "mode=wait", **older)
    until(lambda: (folder / "waiting").exists() or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process


def test_the_upgrade_is_refused_until_an_older_releases_run_has_ended(target, folder, older_run):
    with pytest.raises(StoreError, match=f'older release .* thread "live" in process {older_run.pid}'):
        Database(target, folder)

    (folder / "go").touch()
    assert result_of(older_run)["status"] == "completed"
    with closing(Database(target, folder)) as database:
        assert nodes_run(Threads(database), "live") == ["write", "work", "risky", "polish"]


def test_an_older_process_that_wakes_after_the_upgrade_changes_nothing(target, folder, older_run):
    def upgraded():
        try:
            return Database(target, folder)
        except StoreError as error:
            assert "older release" in str(error)  # until its lease has lapsed

    def frozen_between_transactions():
        older_run.send_signal(signal.SIGSTOP)
        os.waitpid(older_run.pid, os.WUNTRACED)
        if locked := is_locked(target):
            older_run.send_signal(signal.SIGCONT)
        return not locked

    until(frozen_between_transactions)
    with closing(until(upgraded)) as database:
        before = contents(target)
        (folder / "go").touch()
        older_run.send_signal(signal.SIGCONT)

        assert older_run.wait() != 0
        assert contents(target) == before
        assert drive(database, "live").state["total"] == 1
        assert nodes_run(Threads(database), "live") == ["write", "work", "risky", "polish"]


def test_an_older_process_that_has_it_open_can_change_no_thread(target, folder, older):
    script = """if True:
        import sys
        from pathlib import Path
        from studio import Store, StoreError, load
        from studio.runtime.threads import Threads
        from studio.store.database import Database

        runner = load("job.graph.yaml").compile(Store(sys.argv[1]))
        threads = Threads(Database(sys.argv[1], Path.cwd()))
        print("open", flush=True)
        input()
        for change in (
            lambda: runner.invoke(thread_id="new"),
            lambda: runner.invoke(thread_id="failed"),
            lambda: runner.answer("paused", "approve"),
            lambda: runner.update_state("paused", {"draft": "Edited."}),
            lambda: runner.fork("paused", 1),
            lambda: runner.stop("queued"),
            lambda: threads.delete("rows/1"),
        ):
            try:
                change()
            except StoreError:
                print("refused")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        [sys.executable, "-c", script, target], cwd=folder, env=os.environ | older, **pipes
    ) as old:
        assert old.stdout.readline() == "open\n"
        Database(target, folder).close()
        before = contents(target)

        assert old.communicate("\n")[0].split() == ["refused"] * 7
    assert contents(target) == before
