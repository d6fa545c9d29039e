"""Write a fixture's database and expectations with this version of Graph Studio.

    python -m tests.compatibility.record tests/compatibility/NAME

A release that changes a stored format gets a new folder: copy the graphs and the Python of the latest,
add what is new, and run this. The folder of a released version is never written again.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from studio.graph.files.graph_file import read_graph
from studio.runtime.inputs import Options
from studio.store import pause_links
from tests.compatibility.stored import DATABASE, EXPECTED, GRAPH, INPUT, Copy, deliver, reply_to
from tests.live_server import until

PAUSED_AT = {
    "paused/tool": "write",
    "paused/interrupt before": "grade",
    "paused/map": "keep",
    "paused/question in subgraph": "name it",
    "paused/interrupt after": "inline",
    "paused/deadline": "sign off",
}
TABLE = {
    "counts": [0] * 8000,
    "rows": [{"cells": [0] * 600}],
    "small": {"gone": None, "text": "a" * 300 + "b" + "a" * 300, "one": 1, "zeros": [0] * 600},
}


def write_serving(copy):
    """What a server stores, and the secrets that open it. It comes first, since a server resumes threads."""
    with copy.served() as client:
        thread = deliver(client)
        (pause, *_) = until(
            lambda: copy.threads.summary(thread).status == "paused" and copy.threads.pending(thread)
        )
    add = [sys.executable, "-m", "studio", "token", "add", "tester", "--can", "view", "--graph", GRAPH]
    added = subprocess.check_output([*add, "--json", "--db", copy.file], cwd=copy.folder)
    with copy.threads.database.write() as connection:
        link = pause_links.issue(connection, pause.id)
    return {"thread": thread, "token": json.loads(added)["token"], "link": link}


def write_threads(copy):
    threads, graph = copy.threads, read_graph(copy.folder / GRAPH)

    def run_to(name, node, **options):
        run = copy.go_on(threads.start(graph, INPUT, thread_id=name, **options))
        while run.pending and run.pending[0].node != node:
            run = copy.go_on(name)
        return run

    for name, node in PAUSED_AT.items():
        run_to(name, node)
    copy.go_on("paused/map")  # one item is answered, and one waits
    threads.update_state("paused/deadline", {"ratio": 0.75})
    run_to("completed", None)
    run_to("stopped", None, options=Options(budget=0.000001))
    with patch.dict(os.environ, FIXTURE_FAULT="fail"):
        run_to("failed", None)
    threads.answer("crashed", **reply_to(run_to("crashed", "inline").pending[0]))
    subprocess.run(
        [sys.executable, "-m", "studio", "resume", "crashed", "--db", copy.file],
        cwd=copy.folder,
        env={**os.environ, "FIXTURE_FAULT": "crash"},
        capture_output=True,
    )
    graded = next(step.step for step in threads.history("completed") if step.node == "grade")
    threads.fork("completed", graded, {"words": ["forked"]}, new_id="fork/ready")
    copy.go_on(threads.fork("completed", graded, new_id="fork/paused"))
    copy.go_on(threads.start(graph, {**INPUT, "table": TABLE}, thread_id="paused/long table"))
    table = threads.get("paused/long table").state["table"]
    threads.update_state("paused/long table", {"table": table | {"rows": []}})
    copy.go_on(threads.start(graph, {**INPUT, "table": TABLE}, thread_id="answered/long table"))
    threads.answer("answered/long table", "approve", updates={"table": table | {"small": 0}}, by="tester")
    run_to("paused/after a discard", "grade")
    copy.go_on(
        threads.start(graph, {"topic": "low"}, thread_id="paused/after a discard", if_unfinished="discard")
    )
    run_to("paused/queued input", "sign off")
    threads.start(graph, {"topic": "low"}, thread_id="paused/queued input", if_unfinished="queue")
    threads.set_options("stopped", Options(budget=1))
    for name in ("paused/timer", "paused/signal", "paused/early signal"):
        copy.go_on(threads.start(graph, {"topic": "slack water"}, thread_id=name))
    copy.go_on("paused/signal")
    threads.signal("paused/early signal", "payment", "early", key="once")
    files = {"scan": copy.folder / "bill.pdf", "annexes": [copy.folder / "rows.csv"]}
    copy.go_on(threads.start(graph, INPUT | files, thread_id="paused/document"))
    threads.fork("paused/document", 1, new_id="fork/document")
    subprocess.run(
        [sys.executable, "-m", "studio", "batch", GRAPH, "rows.csv", "--key", "id", "--db", copy.file],
        cwd=copy.folder,
        capture_output=True,
    )
    threads.answer("rows/a", "approve", updates={"bill": {"total": 125}}, by="tester")
    copy.go_on("rows/a")


def save_anonymous(source, target, folder):
    """A compact copy that names neither this machine nor its folders."""
    with closing(sqlite3.connect(source, isolation_level=None)) as database:
        holder = json.dumps({"machine": "elsewhere", "pid": 1, "since": 0})
        database.execute("UPDATE studio_threads SET holder = ?, expires = 0 WHERE holder NOT NULL", [holder])
        for table in ("studio_threads", "studio_batch_plans", "studio_triggers"):
            database.execute(f"UPDATE {table} SET folder = '/project'")
        database.execute("DELETE FROM studio_addresses")
        for table, column in (("studio_threads", "error"), ("studio_records", "data")):
            spelling = json.dumps(str(folder))[1:-1]
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '/project')", [spelling])
        database.execute("VACUUM INTO ?", [str(target)])


def record(fixture):
    if (fixture / DATABASE).exists():
        sys.exit(f"{fixture / DATABASE} exists. If no release has written it, delete it first.")
    with tempfile.TemporaryDirectory() as scratch:
        with (
            patch.dict(os.environ, FIXTURE_AGE="old", LOGNAME="tester"),
            Copy(fixture, Path(scratch, "a").resolve()) as copy,
        ):
            serving = write_serving(copy)
            write_threads(copy)
        save_anonymous(copy.file, fixture / DATABASE, copy.folder)
        with Copy(fixture, Path(scratch, "b")) as copy:
            names = sorted(each.thread_id for each in copy.threads.summaries())
            threads = {name: {"stored": copy.read(name)} for name in names}
            batches = copy.batches()
            for name in names:
                threads[name]["end"] = copy.finish(name)
            fresh = copy.finish(copy.threads.start(read_graph(copy.folder / GRAPH), INPUT))
    text = (
        json.dumps(
            {"fresh": fresh, "threads": threads, "batches": batches, "serving": serving}, ensure_ascii=False
        )
        + "\n"
    )
    (fixture / EXPECTED).write_text(text, encoding="utf-8", newline="\n")
    for name, each in threads.items():
        print(f"{name}: {each['stored']['run']['status']}, then {each['end']['status']}")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
