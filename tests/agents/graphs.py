"""Small graphs around one agent, and ways to read what they did."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from studio import END, START, Agent, Channel, RunFailed, StateGraph, Store


def one_node(agent, *, store=None, folder=None, channels=None, **fields):
    """START → ask → END. The node is an `llm` node unless `fields` say otherwise."""
    graph = StateGraph(channels, agents={"writer": agent} if agent else {}, folder=folder)
    if "kind" not in fields:
        fields = {"kind": "llm", "agent": "writer", "prompt": "Hello", "into": "reply", **fields}
    graph.add_node("ask", **fields)
    graph.add_edge(START, "ask")
    graph.add_edge("ask", END)
    return graph.compile(checkpointer=store or Store(":memory:"))


def chat(agent, *, keep=None, **fields):
    channels = {"messages": Channel(type="messages", default=[], keep=keep), "reply": Channel()}
    return one_node(agent, channels=channels, messages="messages", **{"prompt": None, **fields})


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def scripted(*replies, **settings):
    return Agent(model="scripted", replies=list(replies), **settings)


def calls(*tools):
    """A scripted reply that calls each (name, arguments)."""
    return {"tool_calls": [{"name": name, "arguments": arguments} for name, arguments in tools]}


def failure(runner, state=None, **options):
    with pytest.raises(RunFailed) as caught:
        runner.invoke(state, **{"thread_id": "t", **options})
    return str(caught.value)


def outcomes(runner):
    """For each outcome in the ledger: how many requests, and what they cost."""
    return {row["outcome"]: (row["calls"], row["cost"]) for row in runner.cost_report(by=["outcome"]).rows}


def printed_by(script, *arguments):
    """What a script prints in a new process, where nothing has been loaded yet."""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def data_of(events, type):
    return [event.data for event in events if event.type == type]
