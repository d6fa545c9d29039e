"""An eval whose cases and checks note each start outside the store, and ways to run it."""

import asyncio
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import yaml

from studio.service.evals import reading
from studio.service.evals.experiments import Evals
from studio.service.evals.files.reading import read_eval
from studio.service.evals.storing import unfinished
from studio.service.in_process import InProcess
from studio.store.database import Database

FILE = "job.eval.yaml"

GRAPH = """
name: Job
state: {word: {type: string, required: true}, said: {type: string}, loud: {type: string}}
output: loud
agents: {writer: {model: scripted, replies: [Two words], price: {input: 0, output: 1000}}}
nodes:
  write: {kind: llm, agent: writer, prompt: "Write {{ word }}.", into: said}
  work: {kind: function, call: "job.py:work"}
edges: [{from: START, to: write}, {from: write, to: work}]
"""

STEPS = """
import os, time
from pathlib import Path

HERE = Path(__file__).parent

def note(name):
    with open(HERE / "starts", "a") as starts:
        starts.write(name + "\\n")
    while (HERE / f"hold-{name}").exists():
        time.sleep(0.02)

def work(state):
    note(word := state["word"])
    if word == "fail":
        raise ValueError("not this word")
    if word == "die":
        os._exit(3)
    return {"loud": word.upper()}

def short(input, output):
    note("check-" + input["word"])
    return len(output) < 4
"""

SAME = {"same": "output == expected"}
JUDGE = {"model": "scripted", "replies": [{"verdict": "pass"}], "price": {"input": 0, "output": 1000}}
ALL_KINDS = {
    "checks": SAME | {"short": {"call": "job.py:short"}, "kind": {"judge": "judge", "rubric": "It is kind."}},
    "agents": {"judge": JUDGE},
}


def write_eval(folder, cases, graph=GRAPH, **more):
    """A case that is only a word expects that word in capitals."""
    cases = [
        {"name": it, "input": {"word": it}, "expected": it.upper()} if isinstance(it, str) else it
        for it in cases
    ]
    data = {"graph": "job.graph.yaml", "cases": cases, "checks": SAME, **more}
    (folder / "job.graph.yaml").write_text(dedent(graph), encoding="utf-8")
    (folder / "job.py").write_text(STEPS, encoding="utf-8")
    (folder / FILE).write_text(yaml.safe_dump(data, sort_keys=False), encoding="utf-8")
    return read_eval(folder / FILE)


def starts(folder):
    file = folder / "starts"
    return Counter(file.read_text(encoding="utf-8").split() if file.exists() else ())


def run(database, eval, **options):
    """As the command does: go on with an experiment that was cut short, or else start one."""

    async def main():
        evals = Evals(InProcess(database))
        same = {name: options[name] for name in ("variant", "mode", "repeat") if name in options}
        if left := unfinished(database, eval, **same):
            return await evals.wait(await evals.resume(left, budget=options.get("budget"), eval=eval))
        return await evals.wait(await evals.start(eval, **options))

    return asyncio.run(main())


async def serve(database, eval):
    """Run it as a server would, but with no workers, which would outlive a kill."""
    evals = Evals(InProcess(database))
    await asyncio.gather(evals.keep_going(), evals.start(eval, concurrency=2))


@contextmanager
def in_a_process(folder, *served_on):
    """It is killed when the block ends."""
    command = [sys.executable, "-m", __name__, folder, *served_on]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def latest(database):
    return reading.latest_of_each(database).get(FILE)


def by_name(database, experiment):
    return {case.name: case for case in reading.cases(database, experiment)}


def means(experiment):
    return {check.name: check.mean for check in experiment.checks}


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background inherits "ignore"
    folder, *served_on = sys.argv[1:]
    database, eval = Database(*served_on or [None], Path(folder)), read_eval(Path(folder, FILE))
    asyncio.run(serve(database, eval)) if served_on else run(database, eval, concurrency=2)
