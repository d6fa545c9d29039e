"""`run`, `resume`, `stop` and `batch` work on a cluster as they do on one machine."""

import signal
import sys
from decimal import Decimal

import pytest

from studio.runtime.costs import cost_report
from tests.cluster.deployment import CHAIN


def test_run_waits_for_a_worker_and_shows_its_progress(staffed):
    flags = ("--db", staffed.db, "--temporal", staffed.address, "--thread", "shown")
    gated = ("--set", 'gates={"c": "shown"}')
    run = staffed.studio("run", "chain.graph.yaml", *flags, *gated, STUDIO_DB="", STUDIO_TEMPORAL="")

    run.says('log="b"')
    staffed.open("shown")

    assert run.ends(0).json == CHAIN
    assert {visit["pid"] for visit in staffed.visits(thread="shown")} == {staffed.worker.pid}
    assert staffed.threads.records("shown", kinds=["node"])[0][1]["printed"] == "at a\n"


def test_a_run_pauses_is_answered_and_has_its_costs(staffed):
    paused = staffed.studio("run", "review.graph.yaml", "--json").ends(3).json

    done = staffed.studio("resume", paused["thread_id"], "--choice", "approve", "--json").ends(0).json

    assert done["output"] == "A confidential draft. Published."
    staffed.worker.says(f"{done['thread_id']}: completed")
    (row,) = staffed.studio("cost", done["thread_id"], "--json").ends(0).json["rows"]
    assert row["calls"] == 1 and row["cost"] > 0


def test_a_failed_run_is_reported_and_resumed(staffed):
    failed = staffed.studio("run", "chain.graph.yaml", "--set", "fate=fail in b", "--thread", "failing").ends(
        1
    )
    assert "a confidential failure" in failed.log

    staffed.studio("resume", "failing").ends(0)
    assert staffed.path_of("failing") == ["a", "b", "b", "c", "d", "e"]


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_stop_and_ctrl_c_end_a_remote_node_that_never_returns(staffed, how):
    if how == "interrupt" and sys.platform == "win32":
        pytest.skip("needs signals")
    run = staffed.studio(
        "run", "chain.graph.yaml", "--set", f'gates={{"b": "{how}"}}', "--thread", how, "--json"
    )
    staffed.reaches(how, "b")

    if how == "stop":
        staffed.studio("stop", how).ends(0)
    else:
        run.send_signal(signal.SIGTERM)

    assert run.ends(4).json["state"]["log"] == ["a"]
    staffed.open(how)
    staffed.threads.resume(how)
    assert staffed.becomes(how, "completed").output == CHAIN


def test_a_graph_that_is_built_in_python_runs_on_the_worker(staffed):
    assert staffed.studio("run", "built.py:graph", "--json").ends(0).json["output"] == staffed.worker.pid


def test_code_that_the_worker_cannot_import_fails_the_run(staffed):
    (staffed.folder / "new.py").write_text("import absent_library\ndef work(state): ...", encoding="utf-8")
    graph = (staffed.folder / "chain.graph.yaml").read_text(encoding="utf-8").replace("steps.py", "new.py")
    (staffed.folder / "new.graph.yaml").write_text(graph, encoding="utf-8")

    staffed.studio("run", "new.graph.yaml").wait(120)

    (thread,) = staffed.threads.summaries(limit=1)
    assert thread.status == "failed" and "absent_library" in thread.reason


def test_a_batch_holds_its_rows_to_one_budget_and_goes_on_under_a_higher_one(staffed):
    (staffed.folder / "topics.csv").write_text("topic\none\ntwo\n", encoding="utf-8")

    def batch(*more):
        return staffed.studio("batch", "chatter.graph.yaml", "topics.csv", "--json", *more)

    def spent():
        return [cost_report(staffed.database, f"topics/{row}").rows for row in (1, 2)]

    held = batch("--budget", "0.01").ends(4).json
    assert {row["reason"] for row in held["rows"]} == {"budget"}
    calls = [row for rows in spent() for row in rows]
    each = calls[0]["cost"] / calls[0]["calls"]
    assert Decimal("0.01") <= sum(row["cost"] for row in calls) < Decimal("0.01") + 2 * each

    assert batch().ends(0).json["counts"] == {"completed": 2}
    assert [rows[0]["calls"] for rows in spent()] == [10, 10]


def test_with_no_worker_run_says_what_it_waits_for(site):
    run = site.studio("run", "chain.graph.yaml", "--json").says("Waiting for a `studio worker`")
    site.workers(1)
    assert run.ends(0).json["output"] == CHAIN
