"""What must hold after the soak. Each check yields a sentence for every fault that it finds."""

import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import psutil

STEPS = Counter(START=1, first=1, part=3, write=1, sign_off=2, publish=2)


def starts_in(folder):
    """Each start of a function node, oldest first, as the node itself wrote it down."""
    found = [json.loads(file.read_bytes()) for file in (folder / "starts").glob("*.json")]
    return sorted(found, key=lambda start: start["time"])


def ended(runs, notes):
    for name, user in notes.accepted.items():
        if name not in runs or runs[name].status != "completed":
            yield f"The run {name}, accepted from the {user}, was lost or did not end."


def steps(runs, threads, starts):
    """A step is stored once, it is the node's last start, and nothing went on from any other start."""
    by_thread = defaultdict(list)
    for start in starts:
        by_thread[start["thread"]].append(start)
    for name, run in runs.items():
        stored = Counter(step.node for step in threads.history(name) if step.node in STEPS)
        if stored != STEPS:
            yield f"{name} stored the steps {dict(stored)}."
        last = {start["step"]: start["mark"] for start in by_thread[name]}
        if sorted(last.values()) != sorted(run.state["done"]):
            yield f"{name} started a step again after it was stored."
        if {mark for start in by_thread[name] for mark in start["saw"]} - set(run.state["done"]):
            yield f"{name} went on from a step that it later lost."


def answers(runs, notes):
    used = Counter(answer["comment"] for run in runs.values() for answer in run.state["answers"])
    yield from (f"The answer {each} was used {used[each]} times." for each in used if each and used[each] > 1)
    yield from (f"The answer {each} was taken, and never used." for each in notes.taken if each not in used)
    yield from (f"The answer {each} was refused, yet used." for each in notes.refused if each in used)


def messages(runs, notes):
    for text in (*notes.heard, *(f"{run.reason} {run.detail}" for run in runs.values())):
        if "database is locked" in text or "Traceback" in text:
            yield f"A user was shown: {text}"


def integrity(file):
    with closing(sqlite3.connect(file)) as connection:
        if (verdict := connection.execute("PRAGMA integrity_check").fetchall()) != [("ok",)]:
            yield f"The database is damaged: {verdict}"


def left_behind(folder):
    """Workers and their parent work in the project's folder, whoever has adopted them."""
    there = [each for each in psutil.process_iter(["cwd"]) if Path(each.info["cwd"] or "") == folder]
    for process in psutil.wait_procs(there, timeout=20)[1]:
        if process.status() != psutil.STATUS_ZOMBIE:
            yield f"The process {process.pid} was left behind: {process.cmdline()}"
