"""Threads a second on PostgreSQL and Temporal, with one worker and with two, and how long a take-over takes.

Every process runs on this machine, so they compete for its processors.
"""

import asyncio
import os
import tempfile
import time
from pathlib import Path

import psutil

from studio.runtime.bundle import Bundle
from studio.store.listing import Filter
from tests.cluster.deployment import Deployment
from tests.servers import Absent, PostgresServer, TemporalServer

THREADS = 200
TAKE_OVER_SECONDS = 15


def processor_seconds(process):
    """With its children, as PostgreSQL has one for each connection."""
    parent = psutil.Process(process.pid)
    return sum(parent.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in parent.children())


def run_threads(site, count, seconds):
    """From the first thread being stored to the last one's end."""
    bundle, unfinished = Bundle.checked(site.graph("chain")), Filter(["ready", "running"])

    async def hand_over(numbers):
        for _ in numbers:
            await site.cluster.dispatch(site.threads.start(bundle, {"seconds": seconds}))

    async def hand_over_all():
        numbers = iter(range(count))
        await asyncio.gather(*(hand_over(numbers) for _ in range(4)))

    before, began = site.threads.count(Filter(["completed"])), time.time()
    asyncio.run(hand_over_all())
    while site.threads.count(unfinished) and time.time() - began < 600:
        time.sleep(0.5)
    assert site.threads.count(Filter(["completed"])) == before + count
    return max(thread.updated for thread in site.threads.summaries(limit=count)) - began


def take_over(site, thread_id, lose):
    site.store("chain", thread_id, gates={"c": thread_id})
    pid = site.reaches(thread_id, "c")["pid"]
    lose(psutil.Process(pid))
    lost = time.time()
    again = site.reaches(thread_id, "c", 2)
    site.open(thread_id)
    site.becomes(thread_id, "completed")
    return again["time"] - lost


def measure(site, postgres, temporal):
    print(f"{THREADS} threads of 5 nodes, 32 at once on each worker, {os.cpu_count()} processors in all")
    print("workers  each node takes  threads/s  processor ms a thread: workers  PostgreSQL  Temporal")
    workers = []
    for _ in range(2):
        workers += site.workers(1)
        run_threads(site, 20, 0)
        for seconds in (0, 1):
            parts = workers, [postgres.process], [temporal.process]
            before = [sum(map(processor_seconds, part)) for part in parts]
            rate = THREADS / run_threads(site, THREADS, seconds)
            used = [
                (sum(map(processor_seconds, part)) - earlier) / THREADS * 1000
                for part, earlier in zip(parts, before, strict=True)
            ]
            print(
                f"{len(workers):7} {seconds:14} s {rate:10.1f} {used[0]:31.1f} {used[1]:11.1f} {used[2]:9.1f}"
            )
    killed = take_over(site, "killed", psutil.Process.kill)
    site.workers(1)
    frozen = take_over(site, "frozen", psutil.Process.suspend)
    print(f"Take-over from a killed worker: {killed:.1f} s, and from a frozen one: {frozen:.1f} s")
    if max(killed, frozen) > TAKE_OVER_SECONDS:
        raise SystemExit(f"MISSED: a take-over may take {TAKE_OVER_SECONDS} s.")


def main():
    try:
        postgres, temporal = PostgresServer(), TemporalServer()
    except Absent as why:
        print(f"Skipped. {why}")
        return
    with (
        postgres,
        temporal,
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder), postgres.new_database(), temporal.address) as site,
    ):
        measure(site, postgres, temporal)


if __name__ == "__main__":
    main()
