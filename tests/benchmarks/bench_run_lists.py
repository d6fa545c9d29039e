"""Opening the Runs, Approvals and Costs pages on 10,000 threads, beside opening them on three.

Each thread has made a model call, and a third of them wait for approval. A figure is the median time from
asking for the page until it is drawn and connected.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

from tests.benchmarks.many_threads import FEW, make_project
from tests.browser.conftest import BROWSERS
from tests.live_server import Server

ROUNDS = int(os.environ.get("ROUNDS", "7"))
MANY, TARGET = 10_000, 3
PAGES = {"/runs": "[data-thread]", "/approvals": "[data-asking]", "/costs": ".s-bar"}


def seconds_to_open(browser, folder):
    def once(address, drawn):
        page.goto("about:blank")
        began = perf_counter()
        page.goto(server.address(address))
        page.wait_for_function("(drawn) => window.did_handshake && document.querySelector(drawn)", arg=drawn)
        return perf_counter() - began

    with Server(folder) as server, browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        once("/runs", PAGES["/runs"])
        return {
            address: median(once(address, drawn) for _ in range(ROUNDS)) for address, drawn in PAGES.items()
        }


def main():
    executable = os.environ.get("STUDIO_TEST_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folders = [make_project(Path(scratch, str(count)), count) for count in (FEW, MANY)]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
            few, many = (seconds_to_open(browser, folder) for folder in folders)
    print(f"{'page':<12}{f'{FEW} threads':>12}{f'{MANY:,} threads':>16}{'ratio':>8}   (target {TARGET})")
    for address in PAGES:
        ratio = many[address] / few[address]
        print(f"{address:<12}{few[address] * 1000:>9.0f} ms{many[address] * 1000:>13.0f} ms{ratio:>8.2f}")
    return any(many[address] > TARGET * few[address] for address in PAGES)


if __name__ == "__main__":
    sys.exit(main())
