"""Three users, who each see a run through to its end as a person would, whatever is killed meanwhile.

They resume a crashed thread only on the editor. `studio serve` must do that itself.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from uuid import uuid4

import httpx
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import sync_playwright

from tests.browser.conftest import launch

PATIENCE = 300  # seconds for one run
LOADING_SECONDS = 10
RESUME_SECONDS = 60  # within which `studio serve` must take up a crashed thread


@dataclass
class Notes:
    """What the users were told."""

    accepted: dict = field(default_factory=dict)  # thread -> who started it
    taken: list = field(default_factory=list)  # the comments of answers that were acknowledged
    refused: list = field(default_factory=list)  # and of those that came second
    resumed: list = field(default_factory=list)
    reloads: int = 0
    heard: set = field(default_factory=set)  # every error, log and page text
    faults: list = field(default_factory=list)


def attempts(what):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
    raise TimeoutError(f"{what} took more than {PATIENCE} seconds")


class Patience:
    """Waits for `studio serve` to resume one thread, and fails if that thread stays crashed."""

    def __init__(self, name):
        self._name, self._since = name, None

    def saw(self, status):
        self._since = (self._since or time.monotonic()) if status == "crashed" else None
        waited = time.monotonic() - self._since if self._since else 0
        assert waited < RESUME_SECONDS, f"The server did not resume {self._name}."


class Api:
    """Repeats a request that got no response, and gives each answer twice at the same moment."""

    def __init__(self, server, notes):
        self._notes, self._resumes = notes, not server.unattended
        self._client = httpx.Client(
            base_url=f"{server.url}/api", headers=server.headers, trust_env=False, timeout=PATIENCE
        )

    def run(self, name):
        self._send("POST", "/threads", {"graph": "api.graph.yaml", "thread_id": name, "once": True})
        self._notes.accepted[name] = "API"
        self.finish(name)

    def finish(self, name):
        patience = Patience(name)
        for _ in attempts(name):
            thread = self._send("GET", f"/threads/{name}")[0].json()
            patience.saw(thread["status"])
            if thread["status"] == "completed":
                return
            if thread["status"] == "paused":
                with ThreadPoolExecutor(2) as pair:
                    list(pair.map(self._answer, [name] * 2, [thread["pending"][0]["id"]] * 2))
            elif thread["status"] == "crashed" and self._resumes:
                self._notes.resumed.append(name)
                self._send("POST", f"/threads/{name}/resume", {})
            else:  # one that is ready must start by itself
                assert thread["status"] in ("ready", "running", "crashed"), thread

    def _answer(self, name, pause):
        body = {"pause": pause, "choice": "approve", "comment": uuid4().hex}
        response, is_repeat = self._send("POST", f"/threads/{name}/answer", body)
        if response.is_success:
            self._notes.taken.append(body["comment"])
        elif not is_repeat:  # or it may have lost to its own first try
            self._notes.refused.append(body["comment"])

    def _send(self, method, address, body=None):
        tries = 0
        for _ in attempts(address):
            tries += 1
            with suppress(httpx.TransportError):
                response = self._client.request(method, address, json=body)
                self._notes.heard.add(str(response.json().get("detail")))
                assert response.is_success or response.status_code == 409, response.text
                break
        return response, tries > 1


class Cli:
    def __init__(self, server, notes):
        self._folder, self._notes = server.folder, notes
        self._resumes = not server.unattended

    def run(self, name):
        thread = self._studio("run", "cli.graph.yaml", "--thread", name)
        self._notes.accepted[name] = "CLI"
        for _ in attempts(name):
            if thread is None and self._resumes:
                self._notes.resumed.append(name)
                thread = self._studio("resume", name)
            elif thread is None:
                thread = self._taken_over(name)
            elif thread["status"] == "completed":
                return
            else:
                pause, comment = thread["pending"][0]["id"], uuid4().hex
                thread = self._studio(
                    "resume", name, "--pause", pause, "--choice", "approve", "--comment", comment
                )
                self._notes.taken.append(comment)  # a command is killed only once it drives the thread

    def _taken_over(self, name):
        """The thread of a killed command, once the server has run it as far as it goes."""
        patience = Patience(name)
        for _ in attempts(name):
            thread = self._studio("show", name)
            patience.saw(thread["status"])
            if thread["status"] not in ("ready", "running", "crashed"):
                break
        return thread

    def _studio(self, *arguments):
        """The command's document, or `None` if it was killed."""
        command = [sys.executable, "-m", "studio", *arguments, "--json"]
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, encoding="utf-8", timeout=PATIENCE
        )
        self._notes.heard.add(done.stderr)
        if done.returncode not in range(5):
            return None
        assert done.returncode in (0, 3), done.stdout + done.stderr
        return json.loads(done.stdout)


_LOOK = """() => ({
    thread: new URLSearchParams(location.search).get("thread"),
    status: document.querySelector("header [data-run]")?.dataset.run,
    loaded: !!window.did_handshake,
    age: performance.now() / 1000,
    asks: !!document.querySelector("[role=dialog]"),
    text: document.body?.innerText ?? "",
})"""


class Editor:
    """One tab. It is reloaded by hand only if the server died while the page itself was loading."""

    def __init__(self, server, notes, page):
        self._notes, self._page, self._resumes = notes, page, not server.unattended
        self._address = server.address("/graph/editor.graph.yaml")
        page.set_default_timeout(3000)
        page.set_default_navigation_timeout(30_000)
        page.on("pageerror", lambda error: notes.heard.add(str(error)))
        page.goto(self._address, timeout=PATIENCE * 1000)
        page.wait_for_function("window.did_handshake", timeout=PATIENCE * 1000)

    @classmethod
    @contextmanager
    def opened(cls, server, notes):
        with sync_playwright() as playwright:
            yield cls(server, notes, launch(playwright).new_page(viewport={"width": 1280, "height": 800}))

    def run(self, name):
        """A press of Run that seemed lost is repeated, so there may be two runs to see through."""
        mine, asked, pressed, patience = [], set(), {}, Patience(name)
        for _ in attempts(f"{name} in the editor"):
            with suppress(BrowserError):  # the page goes away with the server
                seen = self._page.evaluate(_LOOK)
                self._notes.heard.update(seen["text"].splitlines())
                thread = seen["thread"]
                patience.saw(seen["status"])
                if not seen["loaded"]:
                    if seen["age"] > LOADING_SECONDS:
                        self._page.goto(self._address + (f"&thread={mine[-1]}" if mine else ""))
                        self._notes.reloads += 1
                elif thread and thread not in self._notes.accepted:
                    mine.append(thread)
                    self._notes.accepted[thread] = "editor"
                elif not mine:
                    self._press("Run", pressed)
                elif thread not in mine:
                    self._page.goto(f"{self._address}&thread={mine[-1]}")
                elif seen["status"] == "completed" and thread in asked:  # the address changes before it
                    mine.remove(thread)
                    if not mine:
                        return
                elif seen["asks"]:
                    asked.add(thread)
                    dialog = self._page.get_by_role("dialog")
                    dialog.get_by_role("textbox", name="Comment").fill(uuid4().hex)
                    dialog.get_by_role("button", name="Approve", exact=True).click()
                elif seen["status"] == "crashed" and self._resumes and self._press("Resume", pressed):
                    self._notes.resumed.append(thread)

    def _press(self, label, pressed):
        """Not again until the page has had time to respond."""
        if time.monotonic() < pressed.get(label, 0):
            return False
        self._page.locator("header").get_by_role("button", name=label, exact=True).click()
        pressed[label] = time.monotonic() + 3
        return True
