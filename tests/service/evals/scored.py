"""Running a graph as one case, and then its checks, as an experiment does."""

from textwrap import dedent

import yaml

from studio.graph.files.graph_file import read_graph
from studio.runtime import driving
from studio.runtime.inputs import Options
from studio.runtime.threads import Threads
from studio.service.evals.files.reading import read_eval
from studio.service.evals.judging import checks_graph, checks_input
from studio.service.evals.scoring import checked_in, facts_of, reads_of, scores
from studio.store.database import Database


class Bench:
    recordings = None

    def __init__(self, folder):
        self.folder = folder
        self.database = Database(str(folder / "runs.db"), folder)
        self.threads = Threads(self.database)

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")
        return path

    def run(self, graph, input=None, answers=()):
        """Gives the thread's id. The driver has only the stored version, as a worker does."""
        graph = read_graph(self.write("a.graph.yaml", graph)) if isinstance(graph, str) else graph
        thread_id = self.threads.start(graph, input, options=Options(recordings=self.recordings))
        driving.drive(self.database, thread_id)
        for choice in answers:
            if choice is None:
                self.threads.resume(thread_id)
            else:
                self.threads.answer(thread_id, choice)
            driving.drive(self.database, thread_id)
        return thread_id

    def score(self, graph, checks, input, expected=None, **more):
        thread_id = self.run(graph, input)
        data = {
            "graph": "a.graph.yaml",
            "cases": [{"name": "one", "input": {}, "expected": "x"}],
            "checks": checks,
            **more,
        }
        found = read_eval(self.write("a.eval.yaml", yaml.safe_dump(data, sort_keys=False)))
        given = self.threads.history(thread_id)[0].updates
        facts = facts_of(self.database, thread_id, given, expected, reads_of(found.checks))
        bundle = checks_graph(found)
        self.checks_thread = bundle and self.run(bundle, checks_input(facts))
        checked = bundle and checked_in(self.database, self.checks_thread, found.checks)
        return scores(found.checks, facts, checked)
