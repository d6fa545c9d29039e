"""What the benchmark measures. `run` is a contender's, and every result is checked."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter, time

import psutil

from tests.benchmarks.serving.model import time_asked

MODEL_SECONDS = 2
PATIENCE = 120  # a run that takes longer counts as lost


async def until_asked(run):
    """Seconds from the request until the model is asked."""
    start = time()
    state = await run("ask", {"n": 0, "prompt": "0 alone"})
    return time_asked(state["reply"], "alone") - start


async def whole_run(run, adds=1):
    """Seconds for a run of one function node."""
    start = perf_counter()
    state = await run("count", {"n": 1})
    elapsed = perf_counter() - start
    assert state["n"] == 1 + adds, state
    return elapsed


async def at_once(run, count):
    """Seconds for that many runs with one slow model call each, and the errors of those that were lost."""

    async def one(number):
        async with asyncio.timeout(PATIENCE):
            state = await run("ask", {"n": number, "prompt": f"{MODEL_SECONDS} {number}"})
        assert state["n"] == number + 1 and time_asked(state["reply"], number), state

    start = perf_counter()
    outcomes = await asyncio.gather(*map(one, range(count)), return_exceptions=True)
    return perf_counter() - start, [repr(error) for error in outcomes if error is not None]


@dataclass
class Memory:
    """In MB. RSS counts a page for each process that shares it, and PSS counts it once (on Linux only)."""

    rss: float = 0
    pss: float = 0

    def __str__(self):
        return f"{self.rss:,.0f} MB" + (f" (PSS {self.pss:,.0f})" if self.pss else "")


@contextmanager
def peak_memory(pid):
    """The most that a process and all of its descendants hold together while the block lasts."""
    peak, over, root = Memory(), threading.Event(), psutil.Process(pid)

    def watch():
        while not over.wait(0.25):
            sizes = []
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    sizes.append(process.memory_full_info() if psutil.LINUX else process.memory_info())
            peak.rss = max(peak.rss, sum(size.rss for size in sizes) / 1e6)
            peak.pss = max(peak.pss, sum(getattr(size, "pss", 0) for size in sizes) / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        over.set()
        watcher.join()
