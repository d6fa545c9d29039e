"""A real `studio edit` or `studio serve` process, for tests that reach it over HTTP or through a browser."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from studio.service import tokens
from studio.store.database import Database

PATIENCE = 60


def until(condition, what="the condition", seconds=PATIENCE):
    """Wait until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.05)
    return result


class Server:
    """Starts on entering `with`. Started again after `kill`, it keeps its port and its token.

    It is the editor or, if `unattended`, `studio serve`.
    """

    token = "token-for-tests"

    def __init__(self, folder, *arguments, env=None, unattended=False):
        self.unattended = unattended
        self.folder = Path(folder).resolve()
        self.port = 0
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self._arguments, self._env = arguments, {"STUDIO_TOKEN": self.token, **(env or {})}
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._scratch.name, "server.log")
        self._orphans = []

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        for orphan in self._orphans:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()
        self._scratch.cleanup()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        """All that the server has printed since it last started."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def address(self, path="/", token=None):
        """An address for a browser, with the server's token or a named one."""
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={token or self.token}"

    def add_token(self, name, *rights, graphs=()):
        """The secret of a new named token, as in `add_token("ada", "run", graphs=["a.graph.yaml"])`."""
        with self._database() as database:
            return tokens.add(database, tokens.described(name, rights, graphs))

    def revoke_token(self, name):
        with self._database() as database:
            tokens.revoke(database, name)

    def _database(self):
        given = dict(pairwise(self._arguments)).get("--db") or self._env.get("STUDIO_DB")
        return closing(Database(given, self.folder))

    def start(self):
        kind = ["serve"] if self.unattended else ["edit", "--no-browser"]
        command = [sys.executable, "-m", "studio", *kind, self.folder, "--port", self.port]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, command), *self._arguments],
                env={**os.environ, **self._env},
                stdout=log,
                stderr=log,
            )
        try:
            self.port = int(until(self._printed_port, "the server to start", 3 * PATIENCE))
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        """End the server as `kill -9` does. Its workers are left to notice by themselves."""
        if self.process.poll() is None:
            self._orphans += psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        return self.start()

    def _printed_port(self):
        assert self.process.poll() is None, self.log
        printed = r"serves .* on \S+:(\d+)\n" if self.unattended else r":(\d+)/\?token="
        return (found := re.search(printed, self.log)) and found[1]
