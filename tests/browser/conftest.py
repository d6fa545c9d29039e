"""One Chromium and one server for all browser tests. Each test gets a folder of its own in that project.

The fixtures last for this package, not the session: while Playwright runs, it holds the thread's event loop.
"""

import os
import re
import shutil
import textwrap
from pathlib import Path
from urllib.parse import quote, urlsplit
from uuid import uuid4

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from studio.graph.files.graph_file import read_graph
from tests.browser.runs import Runs
from tests.browser.tabs import tabs_of
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server, until

AXE = Path(__file__).parents[2] / "static/node_modules/axe-core/axe.min.js"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def launch(playwright):
    executable = os.environ.get("STUDIO_TEST_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    return playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture(scope="package")
def context(browser):
    """Shared, so that scripts and fonts are fetched and compiled once."""
    context = browser.new_context(
        viewport={"width": 1440, "height": 900},
        color_scheme="light",
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(PATIENCE * 500)
    return context


@pytest.fixture
def phone(browser, complaints):
    """A tab on a small touch screen."""
    context = browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    context.set_default_timeout(PATIENCE * 500)
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    yield context.new_page()
    context.close()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("project")) as server:
        yield server


@pytest.fixture
def own_server(tmp_path):
    """A server on an empty project, for a test that kills it or must be alone there. It is slow to start."""
    with Server(tmp_path / "project") as server:
        yield server
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def complaints():
    """What the test's tabs logged as errors or asked of other hosts. It must be empty at the end."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(context, complaints):
    """Opens a tab. A tab loses its connection when a test kills the server, which is no complaint."""

    def on_console(message):
        if message.type == "error" and not re.search(r"ERR_CONNECTION_|WebSocket .* failed", message.text):
            complaints.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        address = urlsplit(request.url)
        if address.scheme not in {"data", "blob", "file"} and address.hostname != "127.0.0.1":
            complaints.append(f"outside request: {request.url}")

    def on_error(failure):
        complaints.append(failure.error.stack or str(failure.error))

    listeners = {"console": on_console, "weberror": on_error, "request": on_request}
    for event, listener in listeners.items():
        context.on(event, listener)
    yield tabs_of(context).open
    try:
        tabs_of(context).put_away()
    finally:
        for event, listener in listeners.items():
            context.remove_listener(event, listener)


@pytest.fixture
def page(new_page):
    return new_page()


class Folder:
    """A folder in a server's project, and the pages that show it."""

    def __init__(self, server, name=""):
        self.server = server
        self.path = server.folder / name
        self.path.mkdir(exist_ok=True)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return self.path / name

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def relative(self, name):
        return (self.path / name).relative_to(self.server.folder).as_posix()

    def visit(self, page, path="/"):
        """Go to a page, and wait until it is idle."""
        page.goto(self.server.address(path))
        return idle(page)

    def open(self, page, name):
        """Open a graph in the editor, and wait until it is drawn."""
        return self.visit(page, "/graph/" + quote(self.relative(name)))

    def saved(self, name, holds):
        """Wait until `holds(graph)` is true of the file, and return that graph."""
        try:
            return until(lambda: holds(graph := read_graph(self.path / name)) and graph, seconds=PATIENCE / 2)
        except AssertionError:
            pytest.fail(f"{name} was not saved as expected. It reads:\n{self.read(name)}")


@pytest.fixture
def project(server):
    """This test's folder in the shared server. The server must log no traceback meanwhile."""
    logged = len(server.log)
    folder = Folder(server, uuid4().hex[:8])
    yield folder
    # Later tests' pages would list and count what is left, and be slower for it.
    Runs(folder).clear()
    shutil.rmtree(folder.path, ignore_errors=True)
    # A save that had begun puts its file back. Asking for any graph waits for such saves.
    httpx2.get(
        f"{server.url}/api/graphs/none.graph.yaml", headers=server.headers, timeout=PATIENCE, trust_env=False
    )
    shutil.rmtree(folder.path, ignore_errors=True)
    assert "Traceback" not in server.log[logged:], server.log[logged:]


@pytest.fixture
def own_project(own_server):
    return Folder(own_server)


@pytest.fixture
def runs(project):
    """The shared server's store, which each test finds empty."""
    return Runs(project)


@pytest.fixture
def axe():
    """Gives a page's serious and critical accessibility findings."""

    def findings(page):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        idle(page)
        return [
            f"{violation['id']}: {node['html'][:160]}: {node['failureSummary']}"
            for violation in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            if violation["impact"] in {"serious", "critical"}
            for node in violation["nodes"]
        ]

    return findings
