"""One project on a cluster: its database, a checkout for each worker, and the commands that use them."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from studio.graph.files.graph_file import read_graph
from studio.service.cluster.client import Cluster
from studio.store.database import Database
from tests.live_server import until

PATIENCE = 120
LEASE_SECONDS = 3
CHAIN = ["a", "b", "c", "d", "e"]


class Process(subprocess.Popen):
    """A `studio` command."""

    def __init__(self, arguments, folder, env, files):
        self._out, self._err = files.with_suffix(".out"), files.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            command = [sys.executable, "-m", "studio", *map(str, arguments)]
            super().__init__(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    @property
    def log(self):
        return self._err.read_text(encoding="utf-8")

    @property
    def json(self):
        return json.loads(self._out.read_text(encoding="utf-8"))

    def says(self, words):
        until(lambda: words in self.log or self.poll() is not None, f'"{words}"', PATIENCE)
        assert words in self.log, self.log
        return self

    def ends(self, code):
        assert self.wait(PATIENCE) == code, self.log
        assert "Traceback (most recent call last)" not in self.log or code == 1
        return self


class Deployment:
    def __init__(self, root, db, address):
        self.root, self.db, self.address = root, db, address
        self.folder = self._checkout("client")
        # The short lease is for workers. It also limits a pause within a transaction, and this process,
        # which holds no lease, may pause for longer on a busy machine.
        with patch.dict(os.environ, STUDIO_LEASE_SECONDS=""):
            self.database = Database(db, self.folder)
        self.cluster = Cluster.configured(self.database, address)
        self.threads = self.cluster.threads
        self._processes = []
        (root / "visits").touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """`pytest --log-level INFO` shows what each process said."""
        for process in self._processes:
            process.kill()
            process.wait()
            logging.getLogger(__name__).info("%s %s:\n%s", process.args[3], process.pid, process.log[-4000:])
        self.database.close()

    def _checkout(self, name):
        folder = shutil.copytree(Path(__file__).with_name("project"), self.root / name)
        (folder / ".studio").mkdir()
        return folder

    def studio(self, *arguments, **env):
        """Starts a command. An empty variable counts as unset."""
        env = {**os.environ, "STUDIO_DB": self.db, "STUDIO_TEMPORAL": self.address, **env}
        self._processes.append(Process(arguments, self.folder, env, self.root / str(len(self._processes))))
        return self._processes[-1]

    def workers(self, count, *arguments, **env):
        started = [
            self.studio(
                "worker",
                self._checkout(f"worker{len(self._processes)}"),
                *arguments,
                CLUSTER_NOTES=str(self.root),
                **env,
            )
            for _ in range(count)
        ]
        return [worker.says("Ready") for worker in started]

    def graph(self, name):
        return read_graph(self.folder / f"{name}.graph.yaml")

    def store(self, name, thread_id=None, **given):
        """A thread for the workers, of which Temporal is not told."""
        return self.threads.start(self.graph(name), given, thread_id=thread_id)

    def open(self, gate):
        (self.root / gate).touch()

    def visits(self, **wanted):
        lines = (self.root / "visits").read_text(encoding="utf-8").split("\n")[:-1]
        return [visit for visit in map(json.loads, lines) if wanted.items() <= visit.items()]

    def reaches(self, thread_id, node, count=1):
        """The visit, once the thread has come to the node that often."""
        until(lambda: len(self.visits(thread=thread_id, node=node)) >= count, f"node {node}", PATIENCE)
        return self.visits(thread=thread_id, node=node)[count - 1]

    def becomes(self, thread_id, status):
        until(lambda: self.threads.summary(thread_id).status == status, f"{thread_id} {status}", PATIENCE)
        return self.threads.get(thread_id)

    def path_of(self, thread_id):
        return [visit["node"] for visit in self.visits(thread=thread_id)]
