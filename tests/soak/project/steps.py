"""A node that leaves evidence outside the store: a file for each time that it starts."""

import json
import time
from pathlib import Path
from uuid import uuid4


def work(state, ctx):
    start = {
        "thread": ctx.thread_id,
        "step": f"{ctx.node} {state.get('item')} {len(state['answers'])}",
        "mark": uuid4().hex,
        "saw": state["done"],
        "time": time.time(),
    }
    file = Path(__file__).with_name("starts") / start["mark"]
    file.write_text(json.dumps(start), encoding="utf-8")
    file.replace(file.with_suffix(".json"))  # a kill must not leave half of one
    time.sleep(0.05 * (state.get("item") or 1))
    return {"done": start["mark"]}


def take_time(state):
    time.sleep(0.3)
