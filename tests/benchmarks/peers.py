"""The engine benchmark's workloads in Burr and LangGraph, and as bare SQLite inserts.

Each function prepares its workload, and returns the call to be timed. Both run with tracing off.
"""

import asyncio
import operator
import os
import sqlite3
from itertools import pairwise
from typing import Annotated, TypedDict

os.environ |= {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "BURR_TELEMETRY_ENABLED": "false",
}

from burr.core import ApplicationBuilder, Condition, action, default
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send


@action(reads=["n"], writes=["n"])
def increment(state):
    return state.update(n=state["n"] + 1)


@action(reads=[], writes=[])
def done(state):
    return state


def burr_loop(steps, database=None):
    again = Condition.lmda(lambda state: state["n"] < steps, ["n"])
    builder = (
        ApplicationBuilder().with_actions(step=increment, done=done).with_state(n=0).with_entrypoint("step")
    )
    builder = builder.with_transitions(("step", "step", again), ("step", "done", default))
    if database:
        persister = SQLitePersister(db_path=str(database))
        persister.initialize()
        builder = builder.with_state_persister(persister).with_identifiers(app_id="t", partition_key="p")
    application = builder.build()
    return lambda: application.run(halt_after=["done"])[2]["n"]


def burr_chain(size):
    def run():
        names = [f"n{index}" for index in range(size)]
        builder = (
            ApplicationBuilder()
            .with_actions(**dict.fromkeys(names, increment))
            .with_transitions(*pairwise(names))
        )
        return builder.with_state(n=0).with_entrypoint("n0").build().run(halt_after=names[-1:])[2]["n"]

    return run


class Counting(TypedDict):
    n: int


def langgraph_loop(steps, database=None):
    graph = StateGraph(Counting).add_node("step", lambda state: {"n": state["n"] + 1}).add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: state["n"] < steps, {True: "step", False: END})
    saver = database and SqliteSaver(sqlite3.connect(database, check_same_thread=False))
    if saver:
        saver.setup()
    config = {"recursion_limit": steps + 10, "configurable": {"thread_id": "t"}}
    compiled, options = graph.compile(checkpointer=saver), {"durability": "sync"} if saver else {}
    return lambda: compiled.invoke({"n": 0}, config, **options)["n"]


class Mapping(TypedDict):
    results: Annotated[list, operator.add]


def langgraph_map(items, database):
    async def work(state):
        await asyncio.sleep(0.05)
        return {"results": [state["item"]]}

    graph = StateGraph(Mapping).add_node("work", work)
    graph.add_conditional_edges(START, lambda state: [Send("work", {"item": item}) for item in range(items)])

    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(database)) as saver:
            config = {"configurable": {"thread_id": "t"}}
            state = await graph.compile(checkpointer=saver).ainvoke(
                {"results": []}, config, durability="sync"
            )
        return len(state["results"])

    return lambda: asyncio.run(run())


def langgraph_chat(reply, database):
    """The call takes one turn's text, and gives the number of messages."""
    graph = StateGraph(MessagesState).add_node("reply", lambda state: {"messages": [("assistant", reply)]})
    saver = SqliteSaver(sqlite3.connect(database, check_same_thread=False))
    compiled, config = graph.add_edge(START, "reply").compile(saver), {"configurable": {"thread_id": "t"}}
    return lambda text: len(
        compiled.invoke({"messages": [("user", text)]}, config, durability="sync")["messages"]
    )


def raw_inserts(steps, database):
    connection = sqlite3.connect(database, isolation_level=None)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE steps (data)")

    def run():
        for n in range(steps):
            connection.execute("INSERT INTO steps VALUES (?)", (f'{{"n": {n + 1}}}',))
        return connection.total_changes

    return run
