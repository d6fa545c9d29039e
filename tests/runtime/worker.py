"""A script with branches, a loop, a map and a subgraph: `python worker.py DB THREAD [answer]`.

It reports each visit that starts, and each that is announced as finished, on its output.
"""

import json
import os
import sys

from studio import Store, StudioError
from tests.engine.graphs import draw


def say(*words):
    os.write(1, (json.dumps(words) + "\n").encode())


def work(state, ctx):
    say("ran", ctx.idempotency_key, ctx.node)
    return {"log": f"{ctx.node} {state.get('item')} {len(state['log'])} {ctx.idempotency_key}"}


def build():
    child = draw("START>x>y", x=work, y=work)
    return draw(
        "START>a a>b>j a>loop a>each loop>c:body loop>j each>d:body d>sub each>j j>z",
        loop={"kind": "loop", "times": 8},
        each={"kind": "map", "over": list(range(6)), "concurrency": 3},
        sub={"kind": "subgraph", "graph": child, "outputs": {"log": "log"}},
        **dict.fromkeys("abcdjz", work),
    )


def gated():
    return draw("START>ok>z", ok={"kind": "approval"}, z=work)


def report(event):
    if event.type == "node_end" and isinstance(written := event.data["updates"].get("log"), str):
        say("finished", written.split()[-1])


if __name__ == "__main__":
    path, thread, *answers = sys.argv[1:]
    runner = (gated() if answers else build()).compile(Store(path))
    runner.get_state(thread)
    say("ready")
    sys.stdin.readline()
    try:
        run = (
            runner.answer(thread, "approve") if answers else runner.invoke(thread_id=thread, on_event=report)
        )
        say("status", run.status)
    except StudioError as error:
        say("refused", type(error).__name__)
