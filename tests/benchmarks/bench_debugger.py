"""The debugger under load, in Chromium against a real server. Each figure is a median over the rounds.

A page counts as open once its last row is drawn, timed from the start of its navigation.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import httpx2
from playwright.sync_api import sync_playwright
from sqlalchemy import insert, select

from studio.runtime.threads import Threads
from studio.service.workers.processes import has_ended
from studio.store.database import Database
from studio.store.tables import THREADS
from tests.browser.conftest import BROWSERS
from tests.live_server import Server, until

ROUNDS = int(os.environ.get("ROUNDS", "3"))
STEPS = 10_000
TABS = 5

GRAPH = """
state:
  passes: {type: integer, default: 5}
  rows: {type: integer, default: 5}
  n: {type: integer, default: 0}
  table: {type: list, default: []}
nodes:
  fill: {kind: function, call: "steps.py:fill"}
  often: {kind: loop, times: passes, max_passes: 1000000}
  add: {kind: function, call: "steps.py:add"}
edges:
  - {from: START, to: fill}
  - {from: fill, to: often}
  - {from: often, to: add, route: body}
  - {from: often, to: END}
layout: {START: [64, 0], fill: [0, 110], often: [0, 240], add: [280, 370], END: [64, 400]}
"""
CODE = """
def fill(state):
    while state["rows"] < 0:
        pass
    return {"table": [{"id": n, "text": f"{n:>480}"} for n in range(state["rows"])]}

def add(state):
    return {"n": state["n"] + 1}
"""
ROWS_IN_10_MB = 20_000


class Bench:
    def __init__(self, server, context):
        self.server, self.context = server, context
        self.threads = Threads(Database(None, server.folder))
        self.client = httpx2.Client(base_url=server.url, headers=server.headers, timeout=120, trust_env=False)

    def post(self, path, **body):
        return self.client.post(path, json={"wait": False, **body}).raise_for_status().json()

    def start(self, **given):
        return self.post("/api/threads", graph="g.graph.yaml", input=given)["thread_id"]

    def is_over(self, thread):
        status = self.threads.summary(thread).status
        assert status in ("ready", "running", "completed"), status
        return status == "completed"

    def finish(self, thread):
        """How long the thread was driven."""
        until(lambda: self.is_over(thread), seconds=900)
        begin, end = (record["time"] for _, record in self.threads.records(thread, kinds=("begin", "end")))
        return end - begin

    def stopping(self):
        """From the request until a run in a busy loop is stored as stopped, and its process is gone."""
        thread = self.start(rows=-1)
        until(lambda: self.threads.records(thread, kinds=("start",)))
        pid, began = self.threads.summary(thread).pid, perf_counter()
        self.post(f"/api/threads/{thread}/stop")
        until(lambda: has_ended(pid) and self.threads.summary(thread).status == "stopped")
        return perf_counter() - began

    def opening(self, address, last, tab=None):
        page = self.context.new_page()
        page.goto(self.server.address(address), wait_until="commit")
        if tab:
            page.wait_for_function("window.did_handshake")
            page.get_by_role("tab", name=tab).click()
        page.locator(last).first.wait_for()
        seconds = page.evaluate("performance.now()") / 1000
        page.close()
        return seconds

    def opening_run(self, tab=None, **given):
        thread = self.start(**given)
        self.finish(thread)
        last = '[data-key="table"]' if tab else f'[data-step="{self.threads.summary(thread).steps}"]'
        return self.opening(f"/graph/g.graph.yaml?thread={thread}", last, tab)

    def watched(self, *, clicking):
        """The run's time with tabs open. With `clicking`, also the slowest answer to a click meanwhile."""
        pages = [self.context.new_page() for _ in range(TABS)]
        for page in pages:
            page.goto(self.server.address("/graph/g.graph.yaml?thread="))
            page.locator('[data-node="add"]').wait_for()
        thread, waits = self.start(passes=STEPS), []
        for page in pages:
            page.locator("[data-step]").first.wait_for(state="attached")
        pages[-1].wait_for_timeout(1000)  # for the canvas to fit itself above the timeline
        while clicking and not (waits and self.is_over(thread)):
            name = ("add", "fill")[len(waits) % 2]
            pages[-1].locator(f'[data-node="{name}"]').hover()
            began = perf_counter()
            pages[-1].mouse.down()
            pages[-1].mouse.up()
            pages[-1].wait_for_function(
                "name => document.querySelector('.s-inspector h2').textContent == name", arg=name
            )
            waits.append(perf_counter() - began)
            pages[-1].wait_for_timeout(1000)
        seconds = self.finish(thread)
        for page in pages:
            page.locator(f'[data-step="{STEPS + 2}"]').wait_for(state="attached")
            page.close()
        return seconds, max(waits, default=None)

    def opening_list(self, count):
        with self.threads.database.write() as connection:
            model = dict(connection.execute(select(THREADS).limit(1)).mappings().one())
            del model["key"]
            more = range(self.threads.count(), count)
            if more:
                connection.execute(insert(THREADS), [model | {"id": f"copy-{number}"} for number in more])
        return median(self.opening("/runs", 'a[href^="/run?"]') for _ in range(ROUNDS))


def measure(bench):
    def typical(action):
        return median(action() for _ in range(ROUNDS))

    bench.opening_run()  # fills the browser's cache
    yield "Stopping a busy loop, at worst / allowed", max(bench.stopping() for _ in range(3)), 2, 1
    alone, watched, clicked = [], [], []
    for _ in range(ROUNDS):
        alone.append(bench.finish(bench.start(passes=STEPS)))
        watched.append(bench.watched(clicking=False)[0])
        clicked.append(bench.watched(clicking=True))
    yield f"A run of {STEPS:,} steps, {TABS} tabs / none", median(watched), median(alone), 1.5
    times, waits = zip(*clicked, strict=True)
    print(
        f"  with a click each second: {median(times) / median(alone):.2f}x, the slowest in {max(waits):.2f} s"
    )
    long, short = typical(lambda: bench.opening_run(passes=STEPS)), typical(bench.opening_run)
    yield f"Opening {STEPS:,} steps / 8", long, short, 3
    large = typical(lambda: bench.opening_run("State", rows=ROWS_IN_10_MB))
    yield "Opening a state of 10 MB / 3 kB", large, typical(lambda: bench.opening_run("State")), 3
    few, short = bench.threads.count(), bench.opening_list(0)
    yield f"Listing 10,000 threads / {few}", bench.opening_list(10_000), short, 3


def main():
    executable = os.environ.get("STUDIO_TEST_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    missed = False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, sync_playwright() as playwright:
        Path(folder, "g.graph.yaml").write_text(GRAPH, encoding="utf-8")
        Path(folder, "steps.py").write_text(CODE, encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        context = browser.new_context(viewport={"width": 1440, "height": 900})
        context.set_default_timeout(300_000)
        with Server(folder) as server:
            for title, loaded, light, target in measure(Bench(server, context)):
                verdict = "met" if loaded <= target * light else "MISSED"
                missed |= verdict != "met"
                ratio = f"{loaded / light:.2f}x, target {target}x: {verdict}"
                print(f"{title:<42}{loaded:6.2f} s /{light:6.2f} s = {ratio}", flush=True)
        browser.close()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
