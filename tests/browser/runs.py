"""Runs made in the test's own process, as a script makes them, on the store that the server shows."""

from sqlalchemy import delete

from studio import Store, load
from studio.runtime.threads import Threads
from studio.store.database import Database
from studio.store.experiment_tables import CASES, EVALS, EXPERIMENTS
from studio.store.listing import Filter
from studio.store.tables import BATCH_PLANS, BATCH_ROWS, BATCHES, LEDGER
from tests.live_server import until

REVIEW = """
name: Article review
state:
  draft: {type: string, default: Tides come from the Moon.}
  words: {type: integer, default: 5}
  score: {type: number, default: 0.86}
  verdict: {type: object}
  article: {type: string, default: ""}
nodes:
  sign_off: {kind: approval, message: "Publish this?", show: [score], edit: [draft, words], into: verdict}
  publish: {kind: set, values: {article: draft}}
edges:
  - {from: START, to: sign_off}
  - {from: sign_off, to: publish, route: approve}
"""


class Runs:
    def __init__(self, project):
        self.project = project
        self.file = project.server.folder / ".studio/studio.db"
        self.threads = Threads(Database(self.file))

    def runner(self, text, name="g.graph.yaml"):
        return load(self.project.write(name, text)).compile(checkpointer=Store(self.file))

    def start(self, text, thread_id, input=None, **options):
        return self.runner(text).invoke(input, thread_id=thread_id, **options)

    def reaches(self, thread_id, status):
        until(lambda: self.threads.summary(thread_id).status == status, f"{thread_id} to be {status}")
        return self.threads.get(thread_id)

    def clear(self):
        for thread in self.threads.summaries(Filter(with_tries=True)):
            if thread.status == "running" or (thread.status == "ready" and thread.queued):
                self.threads.stop(thread.thread_id)
                until(lambda name=thread.thread_id: self.threads.summary(name).status != "running")
            self.threads.delete(thread.thread_id)
        with self.threads.database.write() as connection:
            for table in (CASES, EXPERIMENTS, EVALS, LEDGER, BATCH_ROWS, BATCH_PLANS, BATCHES):
                connection.execute(delete(table))
