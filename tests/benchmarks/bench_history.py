"""Cost follows the new work, not the history: late chat turns, long threads, and one answer among many.

The small and the large case take turns, and a figure is the ratio of their medians.
`python bench_history.py WORD` runs only the groups whose name contains the word.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import httpx

from studio import START, Agent, Channel, StateGraph, Store, load
from studio.runtime import replays
from tests.benchmarks import peers
from tests.live_server import Server

ROUNDS = 15
SAID, REPLY = "Tell me more about that. " * 4, "There is more to say. " * 9
SHORT, LONG = 1_000, 100_000
KILLS = 7
FILES = {
    "steps.py": """
import os

def count(state):
    if state["left"] == 1 and "DYING" in os.environ:
        os._exit(9)
    return {"left": state["left"] - 1}
""",
    "dying.py": """
import os, sys
from studio import Store, load

os.environ["DYING"] = "1"
load("long.graph.yaml").compile(Store()).invoke({"left": int(sys.argv[2])}, thread_id=sys.argv[1])
""",
    "long.graph.yaml": """
format: 1
max_iterations: 1000000
state: {left: {default: 0}}
nodes:
  count: {kind: function, call: "steps.py:count", router: "left > 0"}
edges:
  - {from: START, to: count}
  - {from: count, to: count, route: true}
  - {from: count, to: END, route: false}
""",
    "wide.graph.yaml": """
format: 1
state: {items: {default: []}, draft: {default: ""}, sent: {default: [], reducer: append}}
nodes:
  each: {kind: map, over: items, locals: [draft]}
  write: {kind: set, values: {draft: "'Letter ' + str(item)"}}
  ask: {kind: approval, message: "Send {{ draft }}?", show: [draft]}
  send: {kind: set, values: {sent: draft}}
edges:
  - {from: START, to: each}
  - {from: each, to: write, route: body}
  - {from: write, to: ask}
  - {from: ask, to: send}
""",
}
missed = []


def seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start


def compare(name, first, second, at_most):
    report(name, [(seconds(first), seconds(second)) for _ in range(ROUNDS)], at_most)


def report(name, times, at_most):
    """The first time of each pair over the second. Without a target, the figure is only shown."""
    ours, other = map(median, zip(*times, strict=True))
    met = at_most is None or ours / other <= at_most
    verdict = f"at most {at_most:<5}{'met' if met else 'MISSED'}" if at_most else ""
    print(f"{name:<66}{ours / other:6.2f}  {verdict:<21}{ours * 1e3:.1f} ms against {other * 1e3:.1f} ms")
    missed.extend([] if met else [name])


def afresh(call):
    """The call in a process that has kept nothing of the thread."""
    return lambda: replays.kept.clear() or call()


def chat(database, keep):
    graph = StateGraph(
        {"messages": Channel(type="messages", default=[], keep=keep)},
        agents={"bot": Agent(model="scripted", replies=[REPLY])},
    )
    graph.add_node("reply", kind="llm", agent="bot", messages="messages").add_edge(START, "reply")
    invoke = partial(graph.compile(Store(database)).invoke, thread_id="t")
    return lambda text: len(invoke({"messages": [{"role": "user", "content": text}]}).state["messages"])


def near_turn(number, say, messages):
    for _ in range(number - ROUNDS // 2):
        held = say(SAID)
    assert held == (messages or 2 * (number - ROUNDS // 2))
    return partial(say, SAID)


def chats(folder):
    late, early = (near_turn(turn, chat(folder / f"{turn}.db", 20), 20) for turn in (1000, 100))
    compare("Chat with keep: turn 1,000 / turn 100", late, early, 1.5)
    compare("Chat with keep, from the snapshot: turn 1,000 / turn 100", afresh(late), afresh(early), 1.5)
    ours = near_turn(1000, chat(folder / "ours.db", None), None)
    theirs = near_turn(1000, peers.langgraph_chat(REPLY, folder / "theirs.db"), None)
    compare("Chat without keep, turn 1,000: ours / LangGraph", ours, theirs, 1)
    compare("Chat without keep, from the snapshot: ours / LangGraph", afresh(ours), theirs, None)


def client_of(server):
    def check(response):
        assert response.status_code == 200, response.read()

    options = {"headers": server.headers, "timeout": 600, "event_hooks": {"response": [check]}}
    return httpx.Client(base_url=f"{server.url}/api/threads", **options)


def run_until_killed(folder, name, steps):
    """Another turn of so many steps, in a process that dies in the last."""
    assert subprocess.run([sys.executable, "dying.py", name, str(steps)], cwd=folder).returncode == 9


def long_threads(folder):
    """Each round kills a new short thread and the long one, at another distance from their snapshots."""
    names = ["GET of a killed thread", "Resuming a killed thread", "GET of a completed thread"]
    with Server(folder) as server, client_of(server) as client:

        def times(name, steps):
            run_until_killed(folder, name, steps)
            calls = (
                (client.get, name, "crashed"),
                (client.post, f"{name}/resume", "completed"),
                (client.get, name, "completed"),
            )
            return [seconds(partial(expect, *call)) for call in calls]

        times("long", LONG)
        turns = [SHORT + 37 * number for number in range(KILLS)]
        rounds = [zip(times("long", steps), times(str(steps), steps), strict=True) for steps in turns]
        for name, pairs in zip(names, zip(*rounds, strict=True), strict=True):
            report(f"{name}: 100,000 steps / 1,000", pairs, 2)


def expect(method, path, status):
    assert method(path).json()["status"] == status


def answers(folder):
    runner = load(folder / "wide.graph.yaml").compile(Store(folder / "wide.db"))

    def by_runner(items):
        run = runner.invoke({"items": list(range(items))}, thread_id=str(items))

        def answer():
            nonlocal run
            left = len(run.pending)
            run = runner.answer(str(items), "approve", pause=run.pending[left // 2].id)
            assert (len(run.pending), len(run.state["sent"])) == (left - 1, items - left + 1)

        return answer

    compare("An answer by the runner: among 10,000 / among 1,000", by_runner(10_000), by_runner(1000), 3)

    def over_http(client, items):
        body = {"graph": "wide.graph.yaml", "input": {"items": list(range(items))}, "thread_id": str(items)}
        waiting = iter(client.post(str(client.base_url).rstrip("/"), json=body).json()["pending"])
        return lambda: client.post(
            f"{items}/answer", json={"choice": "approve", "pause": next(waiting)["id"]}
        )

    for name, unattended in (("the editor", False), ("studio serve", True)):
        database = folder / f"{unattended}.db"
        with Server(folder, "--db", database, unattended=unattended) as server, client_of(server) as client:
            many, few = (over_http(client, items) for items in (10_000, 1000))
            compare(f"An answer over HTTP, {name}: among 10,000 / among 1,000", many, few, 3)


def main():
    for group in (chats, long_threads, answers):
        if all(word in group.__name__ for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                for name, text in FILES.items():
                    Path(folder, name).write_text(text, encoding="utf-8")
                group(Path(folder))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
