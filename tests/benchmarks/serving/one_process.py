"""The workloads that need no server. Each gets a new process, with the usual limit on open files."""

import asyncio
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

from studio import END, START, Agent, Channel, StateGraph, Store
from studio import load as load_graph
from tests.benchmarks.serving import load
from tests.benchmarks.serving.contenders import copy_of
from tests.benchmarks.serving.model import time_asked, variables_for
from tests.benchmarks.serving.wire import allow_open_files

OPEN_FILES = 1024


def in_new_process(model, workload, *arguments):
    with copy_of("ours") as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_enter, folder, model, workload, *arguments).result()


def _enter(folder, model, workload, *arguments):
    allow_open_files(OPEN_FILES)
    os.chdir(folder)
    os.environ.update(variables_for(model))
    return workload(*arguments)


def ainvoke(counts):
    """For each count, the seconds and the losses of that many `ainvoke` calls at once."""
    runner = load_graph("ask.graph.yaml").compile(checkpointer=Store("studio.db"))

    async def run(graph, state):
        return (await runner.ainvoke(state)).state

    async def measure():
        await load.until_asked(run)
        return [await load.at_once(run, count) for count in counts]

    return asyncio.run(measure())


def large_map(kind, count):
    """The seconds that a map of that many calls at once takes, and how many of its items got their reply."""
    prompt = f"{load.MODEL_SECONDS} {{{{ item }}}}"
    fields = {
        "llm": {"agent": "writer", "prompt": prompt},
        "http": {
            "method": "POST",
            "url": os.environ["OPENAI_BASE_URL"],
            "json": {"messages": [{"content": prompt}]},
        },
    }
    channels = {"replies": Channel(type="list", default=[], reducer="append")}
    graph = StateGraph(channels, agents={"writer": Agent(model="openai:gpt-5.4-mini")})
    graph.add_node("each", kind="map", over=f"range({count})", concurrency=count)
    graph.add_node("call", kind=kind, into="replies", **fields[kind])
    graph.add_node("failed", kind="set", values={"replies": "[error.message]"})
    graph.add_edge(START, "each").add_edge("each", END)
    graph.add_edge("each", "call", route="body").add_edge("call", "failed", kind="error")
    start = perf_counter()
    replies = graph.compile(checkpointer=Store("studio.db")).invoke().state["replies"]
    texts = [each["choices"][0]["message"]["content"] if isinstance(each, dict) else each for each in replies]
    return perf_counter() - start, sum(bool(time_asked(text, item)) for item, text in enumerate(texts))
