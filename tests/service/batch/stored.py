"""A graph whose rows note each start outside the store, and batches of it in a project at work."""

import asyncio
from collections import Counter
from pathlib import Path
from textwrap import dedent

from studio.service.batch import overview
from studio.service.batch.outcomes import RowPages
from studio.service.batch.rows import read_rows
from studio.service.batch.stored import NewBatch

GRAPH = """
name: Job
state:
  word: {type: string, required: true}
  size: {type: integer, default: 1}
  said: {type: string}
  result: {type: object}
output: result
agents: {writer: {model: scripted, replies: [Two words], price: {input: 0, output: 1000}}}
nodes:
  write: {kind: llm, agent: writer, prompt: Write., into: said}
  work: {kind: function, call: "job.py:work", router: "'ask' if word == 'ask' else 'done'"}
  check: {kind: approval, message: "Is it right?", edit: [result]}
edges:
  - {from: START, to: write}
  - {from: write, to: work}
  - {from: work, to: check, route: ask}
  - {from: work, to: END, route: done}
"""

STEPS = """
import time
from pathlib import Path

HERE = Path(__file__).parent

def work(state):
    word = state["word"]
    with open(HERE / "starts", "a") as starts:
        starts.write(word + "\\n")
    while word.startswith("wait") and not (HERE / "go").exists():
        time.sleep(0.02)
    if word == "fail" and not (HERE / "mended").exists():
        raise ValueError("not this word")
    return {"result": {"loud": word.upper(), "size": state["size"]}}
"""

PLAIN = """
state: {word: {type: string, required: true}, size: {type: integer, default: 1}, result: {}}
output: result
nodes: {echo: {kind: set, values: {result: word}}}
edges: [{from: START, to: echo}]
"""

PATH = "job.graph.yaml"


def write_job(folder, graph=GRAPH):
    (folder / PATH).write_text(dedent(graph), encoding="utf-8")
    (folder / "job.py").write_text(STEPS, encoding="utf-8")


def starts(folder):
    file = folder / "starts"
    return Counter(file.read_text(encoding="utf-8").split() if file.exists() else ())


async def new_batch(studio, lines, name="b", graph=PATH, **limits):
    bundle = await studio.runs.bundle(graph)
    content = "\n".join(["word,size", *(line if "," in line else f"{line}," for line in lines)]).encode()
    rows = read_rows(Path("rows.csv"), bundle.graphs[0], content=content)
    return NewBatch(name, graph, bundle, "rows.csv", rows.columns, rows.rows, **limits)


async def start(studio, lines, name="b", **limits):
    await studio.batches.start(await new_batch(studio, lines, name, **limits))


def look(studio, name="b"):
    return overview.overview(studio.database, name)


async def settled(studio, name="b"):
    while (batch := await asyncio.to_thread(look, studio, name)).state == "running":
        await asyncio.sleep(0.02)
    return batch


def views(studio, status="", name="b"):
    return RowPages(studio.database, name).read(status, 1000, 0)
