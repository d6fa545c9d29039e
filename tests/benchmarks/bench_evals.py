"""What an eval that is replayed from its recordings costs, against the same batch on scripted models.

Each figure is of a whole command in a new store, as in CI. The recordings are made first, from a provider on
loopback, which is gone when the times are taken. The commands take turns, and each one's best time counts.
`python bench_evals.py N` takes N cases. With few, the start of Python hides a slow replay.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from tests.benchmarks.serving.model import running_model, variables_for

CASES = int(sys.argv[1]) if sys.argv[1:] else 1_000
CALLS, ROUNDS, MOST_TIMES = 3, 3, 1.5

# The provider takes a prompt as its delay in seconds and a tag, and ends its reply with the tag.
GRAPH = """
state:
  topic: {type: string}
  outline: {type: string}
  draft: {type: string}
  text: {type: string}
output: text
nodes:
  plan: {kind: llm, agent: writer, prompt: "0 plan-{{ topic }}", into: outline}
  write: {kind: llm, agent: writer, prompt: "0 write-{{ topic }}", into: draft}
  edit: {kind: llm, agent: writer, prompt: "0 edit-{{ topic }}", into: text}
edges:
  - {from: START, to: plan}
  - {from: plan, to: write}
  - {from: write, to: edit}
  - {from: edit, to: END}
agents:
  writer: AGENT
"""
FILES = {
    "real.graph.yaml": GRAPH.replace("AGENT", '{model: "openai:gpt-5.4-mini"}'),
    "scripted.graph.yaml": GRAPH.replace(
        "AGENT", '{model: scripted, replies: ["1800000000.123456 edit-t1"]}'
    ),
    "real.eval.yaml": "graph: real.graph.yaml\ncases: cases.csv\nchecks: {ends: output.endswith(expected)}\n",
    "rows.csv": "topic\n" + "".join(f"t{n}\n" for n in range(CASES)),
    "cases.csv": "topic,expected\n" + "".join(f"t{n},edit-t{n}\n" for n in range(CASES)),
}


def studio(folder, *arguments, **variables):
    """The command's seconds on the clock and on the processor, and its JSON."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[2]), **variables}
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "studio", *arguments, "--db", f"{store}/bench.db", "--json"]
        began, before = perf_counter(), os.times()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        seconds, after = perf_counter() - began, os.times()
    assert done.returncode == 0, done.stderr or done.stdout[:2000]
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, used, json.loads(done.stdout)


def main():
    batches, evals = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with running_model() as address:
            studio(folder, "eval", "real.eval.yaml", "--concurrency", "16", **variables_for(address))
        for _ in range(ROUNDS):
            *times, result = studio(folder, "batch", "scripted.graph.yaml", "rows.csv")
            assert result["counts"] == {"completed": CASES}
            batches.append(times)
            *times, result = studio(folder, "eval", "real.eval.yaml", "--offline")
            assert (result["checks"], result["reused"]) == ({"ends": 1}, CASES * CALLS)
            evals.append(times)
    (batch, batch_cpu), (offline, offline_cpu) = (
        map(min, zip(*each, strict=True)) for each in (batches, evals)
    )
    print(
        f"{CASES:,} cases of {CALLS} calls: {offline:.1f} s offline, {batch:.1f} s as a scripted batch. "
        f"{offline / batch:.2f} times (at most {MOST_TIMES}); {offline_cpu / batch_cpu:.2f} in CPU time."
    )
    is_met = offline / batch <= MOST_TIMES
    print("All targets are met." if is_met else "A target is missed.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
