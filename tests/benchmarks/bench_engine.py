"""The engine beside Burr, LangGraph and a bare insert, and beside itself at ten times the size.

The contenders take turns within each round, and a ratio is the median of the rounds' ratios.
`python bench_engine.py WORD` runs only the lines that contain the word.
"""

import gc
import sqlite3
import sys
import tempfile
import tracemalloc
from contextlib import closing
from importlib.metadata import version
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter

from tests.benchmarks import peers, workloads

ROUNDS = 5
GROWTH = 15  # how many times as much ten times the size may take
FOLDER = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
FILES = (Path(FOLDER.name, f"{number}.db") for number in count())
missed = []


def seconds(workload, size, durable):
    run = workload(size, next(FILES) if durable else None) if durable else workload(size)
    gc.collect()
    start = perf_counter()
    result = run()
    elapsed = perf_counter() - start
    assert result == size, f"{workload.__name__} gave {result}"
    return elapsed


def peak_memory(workload, size, durable):
    run = workload(size, next(FILES) if durable else None)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def stored_bytes(workload, size):
    workload(size, file := next(FILES))()
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return file.stat().st_size


def report(name, figure, note, *, at_least=None, at_most=None):
    met = figure >= at_least if at_least else figure <= at_most
    target = f"at least {at_least}" if at_least else f"at most {at_most}"
    print(f"{name:<50}{figure:8.2f}  {target:<14}{'met' if met else 'MISSED':<8}{note}", flush=True)
    missed.extend([] if met else [name])


def wanted(name):
    return all(word in name for word in sys.argv[1:])


def compare(name, first, second, durable, **target):
    """The first's time over the second's."""
    if wanted(name):
        rounds = [(seconds(*first, durable), seconds(*second, durable)) for _ in range(ROUNDS + 1)][1:]
        times = " against ".join(f"{median(each) * 1000:,.0f} ms" for each in zip(*rounds, strict=True))
        report(name, median(a / b for a, b in rounds), times, **target)


def main():
    print(", ".join(f"{name} {version(name)}" for name in ("graph-studio", "apache-burr", "langgraph")))
    loop = (workloads.loop, 2000)
    compare("Loop in memory: Burr / ours", (peers.burr_loop, 2000), loop, False, at_least=3)
    compare("Loop in memory: LangGraph / ours", (peers.langgraph_loop, 2000), loop, False, at_least=15)
    compare("Durable loop: Burr / ours", (peers.burr_loop, 2000), loop, True, at_least=3)
    compare("Durable loop: LangGraph / ours", (peers.langgraph_loop, 2000), loop, True, at_least=3)
    compare("Durable loop: ours / raw inserts", loop, (peers.raw_inserts, 2000), True, at_most=2)
    compare(
        "Durable map: LangGraph / ours",
        (peers.langgraph_map, 1000),
        (workloads.fan_out, 1000),
        True,
        at_least=3,
    )
    compare(
        "Chain of 5,000: Burr / ours", (peers.burr_chain, 5000), (workloads.chain, 5000), False, at_least=1
    )
    if wanted(name := "1,000 messages of 1 KB: MB stored"):
        report(name, stored_bytes(workloads.chat, 1000) / 1e6, "", at_most=2.5)
    if wanted(name := "Uneven branches: time / 0.3 s"):
        report(
            name, median(seconds(workloads.uneven, 3, False) for _ in range(ROUNDS)) / 0.3, "", at_most=1.1
        )

    # As in a worker, what is loaded by now is kept out of the collector's passes. Here that is mostly the
    # peers' libraries, which only the larger size would pay for walking.
    gc.collect()
    gc.freeze()
    growing = {
        "loop in memory": (workloads.loop, 2000, False),
        "durable loop": (workloads.loop, 2000, True),
        "messages": (workloads.chat, 1000, True),
        "map": (workloads.fan_out, 1000, True),
        "uneven branches": (workloads.uneven, 3, False),
        "chain": (workloads.chain, 5000, False),
    }
    reopened = {
        f"reopening {name}": (workloads.reopening(w), n, True)
        for name, (w, n, durable) in growing.items()
        if durable
    }
    for name, (workload, size, durable) in (growing | reopened).items():
        compare(
            f"Ten times the {name}: time", (workload, size * 10), (workload, size), durable, at_most=GROWTH
        )
        if wanted(line := f"Ten times the {name}: memory"):
            large, small = (peak_memory(workload, each, durable) for each in (size * 10, size))
            report(line, large / small, f"{large / 1e6:.2f} MB against {small / 1e6:.2f} MB", at_most=GROWTH)
        if durable and name in growing and wanted(line := f"Ten times the {name}: bytes"):
            report(line, stored_bytes(workload, size * 10) / stored_bytes(workload, size), "", at_most=GROWTH)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
