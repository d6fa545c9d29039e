"""Opening the home page on 300 graphs, beside opening it on three.

The graphs are copies of the samples. A figure is the time from asking for the page until it is drawn and
connected: for a new server's first visit, and the median of the later ones.
"""

import os
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

from studio.service.workspace.gallery import list_samples
from tests.browser.conftest import launch
from tests.live_server import Server

ROUNDS = int(os.environ.get("ROUNDS", "7"))
FEW, MANY, TARGET = 3, 300, 2
DRAWN = "window.did_handshake && document.querySelector('[data-graph]')"
PICTURED = (
    "[...document.querySelectorAll('.s-graph .s-when-light')].slice(0, 8).every((one) => one.naturalWidth)"
)


def make_project(folder, count):
    for number, sample in enumerate(islice(cycle(list_samples()), count)):
        if not (folder / sample.name).exists():
            shutil.copytree(
                sample.graph.folder, folder / sample.name, ignore=shutil.ignore_patterns("*.graph.yaml")
            )
        shutil.copy(sample.graph.file, folder / sample.name / f"{number}.graph.yaml")
    return folder


def seconds_to_open(browser, folder):
    def visit():
        page.goto("about:blank")
        began = perf_counter()
        page.goto(server.address(), wait_until="commit")
        page.wait_for_function(DRAWN)
        drawn = perf_counter() - began
        page.wait_for_function(PICTURED)
        return drawn, perf_counter() - began

    with Server(folder) as server, browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        return *visit(), *map(median, zip(*(visit() for _ in range(ROUNDS)), strict=True))


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as playwright:
        browser = launch(playwright)
        few, many = (seconds_to_open(browser, make_project(Path(scratch, str(n)), n)) for n in (FEW, MANY))
    print(f"{'':<28}{FEW:>4} graphs{MANY:>6} graphs   (target: a later visit within {TARGET} times)")
    lines = ("first visit", "first visit, with pictures", "later visit", "later visit, with pictures")
    for line, small, large in zip(lines, few, many, strict=True):
        print(f"{line:<28}{small * 1000:>8.0f} ms{large * 1000:>10.0f} ms")
    return many[2] > TARGET * few[2]


if __name__ == "__main__":
    sys.exit(main())
