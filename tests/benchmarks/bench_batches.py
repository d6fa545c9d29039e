"""How a batch's time grows with its rows, and its memory with its files.

Each figure is of a whole `studio batch` command that writes a workbook, in a new project. The time that a
batch of one row takes is shown too, and is left out of a second ratio, so that starting up hides no growth.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import xlsxwriter

MB = 1_000_000
FEW_ROWS, MANY_ROWS, MOST_TIMES = 1_000, 10_000, 12
FILE_MB, FEW_FILES, MANY_FILES, MOST_GROWTH_MB = 5, 20, 200, 30

GRAPH = """
state:
  topic: {type: string}
  scan: {type: file}
  invoice:
    type: object
    schema:
      type: object
      properties:
        date: {type: string, format: date}
        total: {type: number}
        lines: {type: array, items: {type: object, properties: {item: {type: string}}}}
output: invoice
agents:
  clerk:
    model: scripted
    replies: [{date: "2026-01-31", total: 12.5, lines: [{item: Nuts}, {item: Bolts}]}]
nodes:
  read: {kind: function, call: "steps.py:read"}
  fill: {kind: llm, agent: clerk, prompt: "Read {{ topic }}.", into: invoice}
edges:
  - {from: START, to: read}
  - {from: read, to: fill}
  - {from: fill, to: END}
"""
STEPS = """
def read(state, ctx):
    return {"topic": str(len(ctx.files.read(state["scan"])))} if state["scan"] else None
"""


def batch(folder, *arguments):
    """The command's seconds, and its peak memory in MB."""
    (folder / "g.graph.yaml").write_text(GRAPH, encoding="utf-8")
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    command = [sys.executable, "-m", "studio", "batch", "g.graph.yaml", *arguments, "--out", "out.xlsx"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "STUDIO_DB": "bench.db"}
    began = perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        log.seek(0)
        assert status == 0, log.read().decode()
    return perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB


def of_rows(count):
    """The seconds to run the rows, and then to find them all done."""
    with tempfile.TemporaryDirectory() as name:
        with xlsxwriter.Workbook(Path(name, "rows.xlsx")) as book:
            book.add_worksheet().write_column(0, 0, ["topic", *(f"topic {n}" for n in range(count))])
        return [batch(Path(name), "rows.xlsx", "--budget", "1000")[0] for _ in range(2)]


def of_files(count):
    with tempfile.TemporaryDirectory() as name:
        Path(name, "scans").mkdir()
        for number in range(count):
            Path(name, "scans", f"{number}.bin").write_bytes(random.Random(number).randbytes(FILE_MB * MB))
        return batch(Path(name), "--files", "scans")[1]


def main():
    is_met = True
    times = zip(of_rows(1), of_rows(FEW_ROWS), of_rows(MANY_ROWS), strict=True)
    for what, (one, few, many) in zip(("First run", "Again, all done"), times, strict=True):
        print(
            f"{what}: 1 row {one:.1f} s, {FEW_ROWS:,} rows {few:.1f} s, {MANY_ROWS:,} rows {many:.1f} s. "
            f"{many / few:.1f} times (at most {MOST_TIMES}); "
            f"{(many - one) / (few - one):.1f} without starting up."
        )
        is_met &= many / few <= MOST_TIMES
    few, many = of_files(FEW_FILES), of_files(MANY_FILES)
    print(
        f"Peak memory: {few:.0f} MB for {FEW_FILES * FILE_MB:,} MB of files, {many:.0f} MB for "
        f"{MANY_FILES * FILE_MB:,} MB (at most {MOST_GROWTH_MB} MB more)."
    )
    is_met &= many - few <= MOST_GROWTH_MB
    print("All targets are met." if is_met else "A target is missed.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
