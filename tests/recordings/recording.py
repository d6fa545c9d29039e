"""A project whose threads have recordings."""

import json
import shutil
from itertools import count, pairwise
from textwrap import dedent

from studio.agents.recordings import file
from studio.graph.files.graph_file import read_graph
from studio.runtime.driving import drive
from studio.runtime.inputs import Options
from studio.runtime.recorded_calls import call_totals, recordings_of
from studio.runtime.threads import Threads
from studio.store import rows
from studio.store.database import Database
from studio.store.files import StoredFiles

FILE = "it.eval.jsonl"


class Project:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.file = folder, folder / FILE
        self.database = Database(folder / ".studio" / "studio.db", folder=folder)
        self.threads = Threads(self.database)

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), encoding="utf-8")

    def graph(self, nodes, edges=None, **more):
        """Without `edges`, the nodes are a chain."""
        edges = edges or [{"from": a, "to": b} for a, b in pairwise(["START", *nodes, "END"])]
        self.write("it.graph.yaml", json.dumps({"format": 1, "nodes": nodes, "edges": edges, **more}))

    def loaded(self):
        return read_graph(self.folder / "it.graph.yaml")

    def start(self, input=None, mode="reuse", repeat=1, file=FILE, **options):
        recordings = mode and {"file": file, "mode": mode, "repeat": repeat}
        return self.threads.start(self.loaded(), input, options=Options(recordings=recordings, **options))

    def drive(self, thread_id):
        return drive(self.database, thread_id)

    def run(self, *arguments, **options):
        return self.drive(self.start(*arguments, **options))

    def state(self, *arguments, **options):
        run = self.run(*arguments, **options)
        assert run.status == "completed", run.reason
        return run.state

    def missed(self, input=None, **options):
        run = self.run(input, "offline", **options)
        assert (run.status, run.error["type"]) == ("failed", "NotRecorded"), run
        return run.error["message"]

    def totals(self, run):
        with self.database.read() as connection:
            key = rows.require(connection, run.thread_id).key
            return call_totals(connection, [key])[key]

    def keep(self, run):
        file.add(self.file, recordings_of(self.database, run.thread_id), StoredFiles(self.database))

    def clone(self):
        """A copy without the store and the secrets."""
        place = self.folder.with_name(f"{self.folder.name}-clone")
        shutil.copytree(self.folder, place, ignore=shutil.ignore_patterns(".studio", ".env"))
        return Project(place)


def llm(prompt, into, **more):
    return {"kind": "llm", "agent": "writer", "prompt": prompt, "into": into, **more}


def writer(server, **settings):
    return {"writer": {"model": "openai:gpt-5.4-mini", "base_url": f"{server.url}/v1", **settings}}


def never_the_same(server):
    numbers = count(1)
    server.will(*[lambda request: f"reply {next(numbers)}"] * 200)


def made(server):
    """The requests since this was last asked."""
    requests, server.requests[:] = len(server.requests), []
    return requests
