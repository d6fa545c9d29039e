"""A project at work in this process, and nodes that misbehave in their workers."""

import asyncio
from contextlib import aclosing
from textwrap import dedent

from studio.service.batch.batches import Batches
from studio.service.runs import Runs
from studio.service.studio import Studio
from studio.service.workers.pool import WorkerPool

STEPS = """
import ctypes, os, re, subprocess, sys, time
from pathlib import Path

def note(name, text):
    Path(name + ".part").write_text(str(text))
    os.replace(name + ".part", name)

def pid(state):
    print("an earlier node")
    return {"pid": os.getpid()}

def start_a_child():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    note("pids", f"{os.getpid()} {child.pid}")

def spin(state):
    start_a_child()
    while True:
        pass

def hang():
    start_a_child()
    re.match(r"(a+)+$", "a" * 80 + "b")

def hold_the_interpreter(state):
    from studio.store.file_locks import between_writes
    with between_writes():  # or it might catch another thread within a commit
        hang()

def hang_within_a_commit(state):
    from studio.store.database import Database
    with Database().write():
        hang()

def wait(state):
    while not Path("go").exists():
        time.sleep(0.02)

def outlast(state):
    time.sleep(0.8)  # longer than a stopped worker is given

def leave(state):
    if not Path("go").exists():
        start_a_child()
        os._exit(3)

def talk(state):
    print("about to use", end=" ")
    print(os.environ["SHOP_KEY"])
    subprocess.run([sys.executable, "-c", "import os; print('child has', os.environ['SHOP_KEY'])"])
    os.write(2, b"native has " + os.environ["SHOP_KEY"].encode() + b"\\n")
    os._exit(3)

def crash(state):
    if not Path("go").exists():
        start_a_child()
        ctypes.string_at(0)
"""


def graph(folder, name, node="{kind: function, call: 'steps.py:%s'}"):
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    text = f"""
        format: 1
        nodes:
          first: {{kind: function, call: "steps.py:pid"}}
          it: {node.replace("%s", name)}
        edges:
          - {{from: START, to: first}}
          - {{from: first, to: it}}
    """
    (folder / f"{name}.graph.yaml").write_text(dedent(text), encoding="utf-8")
    return f"{name}.graph.yaml"


def at_work(folder, scenario, **workers):
    async def main():
        studio = Studio(folder)
        if workers:
            studio.dispatcher = WorkerPool(studio.database, **workers)
            studio.feed = studio.dispatcher.feed
            studio.runs = Runs(studio.dispatcher, studio.project, studio.python_graphs, studio.flush)
            studio.batches = Batches(
                studio.dispatcher, studio.project, studio.runs, studio.flush, studio.unattended
            )
        async with studio.at_work():
            return await asyncio.wait_for(scenario(studio), 120)

    return asyncio.run(main())


async def reaches(studio, thread, *statuses):
    async with aclosing(studio.feed.follow(thread)) as following:
        async for news in following:
            if news.summary.status in statuses:
                return news.summary
    return None


async def holds(condition):
    while not (value := condition()):
        await asyncio.sleep(0.02)
    return value


def pids(folder):
    file = folder / "pids"
    return [int(pid) for pid in file.read_text(encoding="utf-8").split()] if file.exists() else None
