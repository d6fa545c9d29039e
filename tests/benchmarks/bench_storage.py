"""What small changes to a long value add to the database, and how fast `prune` gives the space back.

A size is that of the closed database. `prune` is timed as a whole command, beside deleting a sample of the
same threads one at a time.
"""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from time import perf_counter

from studio import END, START, Channel, StateGraph, Store
from studio.runtime.threads import Threads
from studio.store.database import Database
from tests.benchmarks.many_threads import make_project

MB = 1_000_000
CHANGES, MOST_MB = 100, 3
THREADS, SAMPLE, FASTER, MOST_LEFT = 20_000, 500, 5, 0.5


def document():
    """1 MB of text that does not compress to nothing."""
    dice = random.Random(0)
    return {f"key {number}": dice.randbytes(495).hex() for number in range(1000)}


def revised(doc, number):
    return {**doc, f"key {number * 7}": number}


def one_key(state):
    return {"doc": revised(state["doc"], state["n"]), "n": state["n"] + 1}


def nested_key(state):
    return {"doc": {"a": [{"b": revised(state["doc"]["a"][0]["b"], state["n"])}]}, "n": state["n"] + 1}


def one_item(state):
    doc, n = state["doc"], state["n"]
    return {"doc": [*doc[: n * 7], n, *doc[n * 7 + 1 :]], "n": n + 1}


def graph_of(node=None, reducer="replace", *, times=1, **fields):
    graph = StateGraph({"doc": Channel(reducer=reducer), "n": Channel(default=0)})
    graph.add_node("again", kind="loop", times=times)
    graph.add_node("change", node, **fields)
    graph.add_edge(START, "again")
    graph.add_edge("again", "change", route="body")
    graph.add_edge("again", END)
    return graph


def looping(node, reducer="replace", shape=dict, **fields):
    def run(store):
        runner = graph_of(node, reducer, times=CHANGES, **fields).compile(store)
        runner.invoke({"doc": shape(document())}, thread_id="t")

    return run


def by_turns(store):
    runner, doc = graph_of(lambda state: None).compile(store), document()
    for number in range(CHANGES):
        runner.invoke({"doc": (doc := revised(doc, number))}, thread_id="t")


def by_edits(store):
    runner, doc = graph_of(lambda state: None).compile(store), document()
    runner.invoke({"doc": doc}, thread_id="t")
    for number in range(CHANGES):
        runner.update_state("t", {"doc": (doc := revised(doc, number))})


def by_approvals(store):
    runner = graph_of(times=CHANGES, kind="approval", edit=["doc"]).compile(store)
    run = runner.invoke({"doc": document()}, thread_id="t")
    for number in range(CHANGES):
        run = runner.answer(
            "t", "approve", updates={"doc": revised(run.pending[0].data["edit"]["doc"], number)}
        )


BOTH = {"doc": "doc", "n": "n"}
WAYS = {
    "replace": looping(one_key),
    "merge": looping(one_key, "merge"),
    "a reducer in Python": looping(one_key, lambda old, new: {**old, **new}),
    "a nested key": looping(nested_key, shape=lambda doc: {"a": [{"b": doc}]}),
    "an item of a list": looping(one_item, shape=lambda doc: list(doc.values())),
    "in a subgraph": looping(graph_of(one_key), kind="subgraph", inputs=BOTH, outputs=BOTH),
    "a turn's input": by_turns,
    "update_state": by_edits,
    "an approval's edit": by_approvals,
}


def megabytes_stored(run, file):
    with Store(file) as store:
        run(store)
    return file.stat().st_size / MB


def seconds_one_at_a_time(file):
    with closing(Database(file)) as database:
        threads = Threads(database)
        sample = threads.summaries(limit=SAMPLE)
        began = perf_counter()
        for thread in sample:
            threads.delete(thread.thread_id)
        return (perf_counter() - began) / SAMPLE * THREADS


def pruned(file):
    """The command's seconds, and the megabytes before and after it."""
    command = [sys.executable, "-m", "studio", "prune", "--yes", "--json", "--db", file]
    size, began = file.stat().st_size, perf_counter()
    out = subprocess.run([*command, "--status=completed", "--status=paused"], capture_output=True, check=True)
    seconds = perf_counter() - began
    assert len(json.loads(out.stdout)["deleted"]) == THREADS
    return seconds, size / MB, file.stat().st_size / MB


def report_changes(folder):
    print(f"{CHANGES} changes to a value of 1 MB (target: at most {MOST_MB} MB)")
    sizes = {name: megabytes_stored(run, folder / f"{name}.db") for name, run in WAYS.items()}
    for name, size in sizes.items():
        print(f"  {name:<24}{size:>8.2f} MB")
    return max(sizes.values()) <= MOST_MB


def report_prune(folder):
    new = make_project(folder / "project", THREADS) / ".studio/studio.db"
    older = shutil.copy(new, folder / "older.db")
    with closing(sqlite3.connect(older)) as connection:
        connection.executescript("PRAGMA auto_vacuum=NONE; VACUUM")
    slow = seconds_one_at_a_time(shutil.copy(older, folder / "sample.db"))
    print(f"prune of {THREADS:,} threads (target: {FASTER}x faster, at most {MOST_LEFT:.0%} left)")
    print(f"  {'one at a time':<24}{slow:>8.1f} s, going by {SAMPLE}")
    met = []
    for name, file in (("a new database", new), ("of an earlier release", older)):
        seconds, before, after = pruned(file)
        print(f"  {name:<24}{seconds:>8.1f} s{slow / seconds:>7.1f}x{before:>8.1f} MB to {after:.1f} MB")
        met.append(slow >= FASTER * seconds and after <= MOST_LEFT * before)
    return all(met)


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return not all([report_changes(Path(scratch)), report_prune(Path(scratch))])


if __name__ == "__main__":
    sys.exit(main())
