"""A project with an eval, its recordings, its experiments and a pin, and what can be read of them.

    python -m tests.compatibility.stored_evals tests/compatibility/NAME

That writes the recordings, the database and the expectations of a new fixture, with this version.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

from studio import Store, evaluate
from studio.engine.pins import NodeOutput
from studio.graph.files.graph_file import read_graph
from studio.service.evals import reading
from studio.service.pins.sheet import Home
from studio.service.studio import Studio
from studio.store.database import Database
from tests.agents.dialects import Turn
from tests.agents.loopback import LocalServer, Loopback, QuietHandler
from tests.compatibility.record import save_anonymous
from tests.compatibility.stored import EXPECTED

GRAPH, EVAL, RECORDINGS, DATABASE = "desk.graph.yaml", "desk.eval.yaml", "desk.eval.jsonl", "evals.db"
FIXTURES = sorted(file.parent for file in Path(__file__).parent.glob(f"*/{DATABASE}"))


def copy_of(fixture, folder):
    return shutil.copytree(fixture, folder, ignore=shutil.ignore_patterns("__pycache__"))


def run_eval(folder, **options):
    with chdir(folder), Store(DATABASE) as store:
        return evaluate(EVAL, store=store, concurrency=1, **options)


def experiments(folder):
    with closing(Database(folder / DATABASE, folder)) as database:
        found = [
            asdict(each) | {"cases": list(map(asdict, reading.cases(database, each)))}
            for each in reading.experiments(database, EVAL)
        ]
    return json.loads(json.dumps(found, default=str))


def pins(folder, **new):
    """The graph's pins, once the `new` ones are set."""

    async def read():
        studio, home = (
            Studio(folder, db=folder / DATABASE),
            Home.of(GRAPH, read_graph(folder / GRAPH), folder),
        )
        with closing(studio.database):
            for node, updates in new.items():
                await studio.pins.pin(home, node, NodeOutput(updates))
            return [asdict(each) for each in (await studio.pins.sheet(home)).pins]

    return json.loads(json.dumps(asyncio.run(read())))


class _Shop(QuietHandler):
    def do_POST(self):
        self.send_whole(200, self.read_json() | {"left": 3})


def _reply(request):
    if "rubric" in request.text:
        return json.dumps({"reason": "It is kind.", "verdict": "pass"})
    if "Sort this" in request.text:
        return json.dumps({"team": "orders"})
    if request.body["messages"][-1]["role"] != "tool":
        return Turn(calls=[("look_up", {"order": 7})])
    return "Dear customer, it is refunded." if "Be warm" in request.text else "It has shipped."


def record(fixture):
    if (fixture / DATABASE).exists():
        sys.exit(f"{fixture / DATABASE} exists. If no release has written it, delete it first.")
    with tempfile.TemporaryDirectory() as scratch, Loopback() as model, LocalServer(_Shop) as shop:
        folder = copy_of(fixture, Path(scratch, "project").resolve())
        model.will(*[_reply] * 100)
        variables = {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "fixture-key",
            "SHOP_URL": shop.url,
        }
        with patch.dict(os.environ, variables, LOGNAME="tester"):
            run_eval(folder)
            run_eval(folder, variant="warm", repeat=2)
        expected = {"pins": pins(folder, answer={"reply": "Pinned."}), "experiments": experiments(folder)}
        save_anonymous(folder / DATABASE, fixture / DATABASE, folder)
        shutil.copy(folder / RECORDINGS, fixture)
    text = json.dumps(expected, ensure_ascii=False) + "\n"
    (fixture / EXPECTED).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
