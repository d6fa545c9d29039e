"""The engine benchmark's workloads. Each function prepares one, and returns the call to be timed."""

import asyncio
import base64
import random
import time
from itertools import pairwise

from studio import END, START, Channel, StateGraph, Store


def increment(state):
    return {"n": state["n"] + 1}


def _looping(node, steps, database, channels=None):
    graph = (
        StateGraph({"n": Channel(default=0), **(channels or {})})
        .add_node("step", node)
        .add_edge(START, "step")
    )
    graph.add_conditional_edges("step", lambda state: state["n"] < steps, {True: "step", False: END})
    runner = graph.compile(database and Store(database))
    return lambda: runner.invoke(thread_id="t", max_iterations=steps).state["n"]


def loop(steps, database=None):
    return _looping(increment, steps, database)


def chat(steps, database):
    chance = random.Random(0)

    def say(state):
        content = base64.b64encode(chance.randbytes(768)).decode()
        return {"n": state["n"] + 1, "messages": [{"role": "assistant", "content": content}]}

    return _looping(say, steps, database, {"messages": Channel(type="messages", default=[])})


def fan_out(items, database):
    async def work(state):
        await asyncio.sleep(0.05)
        return {"results": state["item"]}

    graph = StateGraph({"results": Channel(default=[], reducer="append")}).add_node("work", work)
    graph.add_node("each", kind="map", over=list(range(items))).add_edge(START, "each")
    runner = graph.add_edge("each", "work", route="body").compile(Store(database))
    return lambda: len(runner.invoke(thread_id="t").state["results"])


def uneven(short, database=None):
    """One branch of `short` sleeps of 0.1 s, and one of a single sleep as long as all of them."""
    graph = (
        StateGraph()
        .add_node("long", lambda state: time.sleep(0.1 * short))
        .add_node("join", lambda state: {"n": short})
    )
    names = [f"short{index}" for index in range(short)]
    for name in names:
        graph.add_node(name, lambda state: time.sleep(0.1))
    for edge in (*pairwise([START, *names, "join"]), (START, "long"), ("long", "join")):
        graph.add_edge(*edge)
    runner = graph.compile()
    return lambda: runner.invoke().state["n"]


def chain(size, database=None):
    def run():
        graph, names = StateGraph({"n": Channel(default=0)}), [f"n{index}" for index in range(size)]
        for name in names:
            graph.add_node(name, increment)
        for edge in pairwise([START, *names]):
            graph.add_edge(*edge)
        return graph.compile().invoke().state["n"]

    return run


def reopening(workload):
    written = {}

    def prepare(size, database):
        if size not in written:
            workload(size, database)()
        database = written.setdefault(size, database)
        runner = StateGraph().add_node("step", increment).add_edge(START, "step").compile(Store(database))

        def run():
            state = runner.get_state("t")
            return state.get("n") or len(state["results"])

        return run

    return prepare
