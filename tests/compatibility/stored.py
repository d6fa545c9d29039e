"""A working copy of a fixture's folder, what can be read from its threads, and how they are finished."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import asdict
from hashlib import sha256

import httpx

from studio import Store, load
from studio.graph.file_values import files_in
from studio.runtime.driving import drive
from studio.runtime.threads import Threads
from studio.service.batch import outcomes, overview
from studio.service.in_process import InProcess
from studio.store.database import Database
from tests.live_server import PATIENCE, Server

GRAPH, DATABASE, EXPECTED = "everything.graph.yaml", "threads.db", "expected.json"
INPUT = {"topic": "high tides"}
HOOK_SECRET = "the-senders-secret"


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def deliver(client):
    """The same event each time. Gives its thread."""
    response = client.post("/hooks/asked", json={"id": 1, "topic": "ebb"}, headers=bearing(HOOK_SECRET))
    return response.raise_for_status().json()["thread_id"]


def as_far_as(old, new):
    """`new` without the keys that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def reply_to(pause):
    if pause.kind == "question":
        return {"value": "On tides", "pause": pause.id, "by": "tester"}
    edits = (
        {"essay": "Edited."} if "essay" in pause.data.get("edit", ()) and pause.kind == "approval" else None
    )
    return {
        "choice": pause.choices[0],
        "pause": pause.id,
        "updates": edits,
        "comment": "Fine",
        "by": "tester",
    }


class Copy:
    def __init__(self, fixture, folder):
        self.folder = shutil.copytree(fixture, folder, ignore=shutil.ignore_patterns("__pycache__"))
        self.file = self.folder / DATABASE
        self.threads = Threads(Database(self.file, self.folder))
        self._store = Store(self.file)
        self.runner = load(self.folder / GRAPH).compile(self._store)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._store.close()
        self.threads.database.close()

    @contextmanager
    def served(self, **env):
        """A server on this copy, and a client of it that has no token."""
        env["FIXTURE_SECRET"] = HOOK_SECRET
        with (
            Server(self.folder, "--db", self.file, env=env, unattended=True) as server,
            httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as client,
        ):
            yield client

    def read(self, name):
        """All that a user can ask of a thread."""
        summary = self.threads.summary(name)
        steps = [
            {
                field: getattr(step, field)
                for field in ("step", "kind", "node", "path", "iteration", "updates")
            }
            for step in self.runner.history(name)
        ]
        answers = [each for each in self.threads.inbox(settled=True) if each.thread_id == name]
        events = [event for _, some in self.threads.events(name) for event in some]
        found = {
            "run": asdict(self.runner.get_run(name)),
            "origin": [summary.graph, summary.name, summary.parent, summary.parent_step, summary.created],
            "history": steps,
            "answers": {each.pause.id: each.answer for each in answers},
            "events": ", ".join(f"{event.type} {event.node or ''}".strip() for event in events),
            "cost": self.runner.cost_report(name, by=["agent", "node"]).to_dict(),
            "files": {
                file["name"]: sha256(self.runner.files.read(file)).hexdigest()
                for file in files_in(self.runner.get_run(name).state)
            },
        }
        return json.loads(json.dumps(found))

    def batches(self):
        """Each batch's results, from the store alone."""
        database = self.threads.database
        names = [each.plan.name for each in overview.newest(database, 100, 0)]
        return {
            name: json.loads(outcomes.download(InProcess(database), name, None, ".json", spread=True))
            for name in names
        }

    def go_on(self, name, *, pinned=True):
        """Answer the first pause, if any, and run: on the stored graph as the CLI does, or on the file's."""
        pending = self.threads.pending(name)
        if pending and pending[0].kind == "timer":
            self.threads.skip_wait(name, pending.pop().id)
        elif pending and pending[0].kind == "signal":
            self.threads.signal(name, "payment", pending.pop().node)
        if not pinned:
            return (
                self.runner.answer(name, **reply_to(pending[0]))
                if pending
                else self.runner.invoke(thread_id=name)
            )
        if pending:
            self.threads.answer(name, **reply_to(pending[0]))
        else:
            self.threads.resume(name)
        return drive(self.threads.database, name)

    def finish(self, name, *, pinned=True):
        """What the thread comes to, less what depends on the clock or on chance."""
        for _ in range(40):
            if (run := self.go_on(name, pinned=pinned)).status != "paused":
                break
        cost = self.runner.cost_report(name)
        verdicts = [[each["choice"], each["comment"], each["by"]] for each in run.state["verdicts"]]
        chat = [[each["role"], each["content"]] for each in run.state["chat"]]
        return {
            "status": run.status,
            "reason": run.reason,
            "state": run.state | {"verdicts": verdicts, "chat": chat},
            "nodes": ", ".join(sorted(step.node or "edit" for step in self.runner.history(name))),
            "cost": str(cost.total),
        }
