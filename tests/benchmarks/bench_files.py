"""What a file adds to the database when a thread carries it through many steps and is then forked.

Each step reads the file and saves it again. A size is that of the closed database.
"""

import random
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from studio import END, START, Channel, StateGraph, Store

MB = 1_000_000
SIZE, STEPS, FORKS, MOST_COPIES = 20 * MB, 100, 10, 1.1


def copy(state, ctx):
    return {"scan": ctx.files.save(ctx.files.read(state["scan"]), state["scan"]["name"])}


def carried(store, path, *, steps, forks):
    """The ids of the thread and of its forks, which have each run to the end."""
    graph = StateGraph({"scan": Channel(type="file")})
    graph.add_node("again", kind="loop", times=steps)
    graph.add_node("copy", copy)
    graph.add_edge(START, "again")
    graph.add_edge("again", "copy", route="body")
    graph.add_edge("again", END)
    runner = graph.compile(store)
    first = runner.invoke({"scan": path}).thread_id
    last = runner.history(first)[-1].step
    names = [runner.fork(first, last - 2 - number) for number in range(forks)]
    assert all(runner.invoke(thread_id=name).status == "completed" for name in names)
    return [first, *names]


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path, database = Path(scratch, "scan.pdf"), Path(scratch, "studio.db")
        path.write_bytes(random.Random(0).randbytes(SIZE))
        with Store(database) as store:
            began = perf_counter()
            store.files.save(path)
            seconds = perf_counter() - began
            carried(store, path, steps=STEPS, forks=FORKS)
        size = database.stat().st_size
    print(f"A file of {SIZE // MB} MB, {STEPS} steps and {FORKS} forks (target: at most {MOST_COPIES}x)")
    print(f"  {'the database':<24}{size / MB:>8.1f} MB{size / SIZE:>7.2f}x")
    print(f"  {'storing it at first':<24}{seconds:>8.2f} s")
    return size > MOST_COPIES * SIZE


if __name__ == "__main__":
    sys.exit(main())
