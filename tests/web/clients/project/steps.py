import json
import os
import time
from pathlib import Path


def echo(state):
    print("a node prints", flush=True)
    os.write(1, b"so does its library\n")
    return {"messages": [{"role": "assistant", "content": json.dumps(list(state["messages"]))}]}


def act(state):
    """Does what the message says: fails, or waits for the file that it names."""
    said = state["question"]
    if said == "fail":
        raise ValueError("an inner secret")
    if said.endswith(".gate"):
        Path(f"{said}.reached").touch()
        while not Path(said).exists():
            time.sleep(0.02)
    return {"answer": f"Done: {said}"}
