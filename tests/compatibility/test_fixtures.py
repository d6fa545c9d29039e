"""What an earlier version wrote still opens, reads the same and goes on. `record.py` writes the folders."""

import json
import re
from pathlib import Path

import pytest

from studio import load
from studio.graph.files.graph_file import read_graph
from studio.graph.kinds import KINDS
from tests.compatibility import older, stored_evals
from tests.compatibility.stored import DATABASE, EXPECTED, GRAPH, INPUT, Copy, as_far_as, bearing, deliver
from tests.receivers import Receiver

FIXTURES = sorted(file.parent for file in Path(__file__).parent.glob(f"*/{DATABASE}"))


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def copy(request, tmp_path):
    with Copy(request.param, tmp_path / "project") as opened:
        yield opened


@pytest.fixture
def expected(copy):
    return json.loads((copy.folder / EXPECTED).read_bytes())


def test_the_latest_fixture_has_every_kind_of_node_and_every_status_at_rest():
    threads = json.loads((FIXTURES[-1] / EXPECTED).read_bytes())["threads"].values()
    runs = [each["stored"]["run"] for each in threads]

    assert {node.kind for node in read_graph(FIXTURES[-1] / GRAPH).nodes.values()} == set(KINDS)
    assert {run["status"] for run in runs} == {"completed", "paused", "failed", "stopped", "crashed", "ready"}
    assert {each["kind"] for run in runs for each in run["pending"]} == {
        "approval",
        "interrupt",
        "question",
        "signal",
        "timer",
        "tool",
    }


def test_the_graph_file_runs_as_it_did(copy, expected):
    assert [each for each in load(copy.folder / GRAPH).validate() if each.severity == "error"] == []
    assert copy.finish(copy.threads.start(read_graph(copy.folder / GRAPH), INPUT)) == expected["fresh"]


def test_every_thread_reads_as_it_did(copy, expected):
    assert {each.thread_id for each in copy.threads.summaries()} == set(expected["threads"])
    for name, thread in expected["threads"].items():
        assert as_far_as(thread["stored"], copy.read(name)) == thread["stored"], name


def test_every_batch_gives_the_results_that_it_did(copy, expected):
    batches = expected.get("batches", {})
    assert as_far_as(batches, copy.batches()) == batches


@pytest.mark.parametrize("copy", FIXTURES[4:], ids=lambda folder: folder.name, indirect=True)
def test_tokens_links_webhook_keys_and_unsent_notifications_still_hold(copy, expected):
    serving = expected["serving"]
    with Receiver() as receiver, copy.served(FIXTURE_URL=f"{receiver.url}/") as client:
        as_viewer = bearing(serving["token"])

        assert deliver(client) == serving["thread"]
        assert client.get(f"/api/threads/{serving['thread']}", headers=as_viewer).json()["status"] == "paused"
        assert client.delete("/api/threads/completed", headers=as_viewer).status_code == 403
        assert client.get(serving["link"]).status_code == 200
        assert receiver.gets("/")[0].headers["Thread"] == "failed"


@pytest.mark.parametrize("pinned", [True, False], ids=["on the stored graph", "on the file"])
def test_every_thread_resumes_to_its_end(copy, expected, pinned):
    if pinned:
        for file in copy.folder.glob("*.graph.yaml"):
            file.unlink()
    for name, thread in expected["threads"].items():
        assert copy.finish(name, pinned=pinned) == thread["end"], name
        assert thread["end"]["status"] == "completed"


@pytest.mark.parametrize(
    "fixture", [*FIXTURES, *stored_evals.FIXTURES, older.FIXTURE], ids=lambda folder: folder.name
)
def test_a_fixture_names_no_machine_user_or_folder(fixture):
    for file in (*fixture.glob("*.db"), *fixture.glob("*.json*")):
        text = file.read_text(encoding="latin-1")
        people = set(re.findall(r'"by": ?"([^"]*)"', text)) - {"eval"}
        assert people == ({"tester"} if fixture in FIXTURES else set())
        assert set(re.findall(r'"machine": ?"([^"]*)"', text)) <= {"elsewhere"}
        assert not re.findall(r"/(?:home|root|tmp|Users|var|usr)/|site-packages|[A-Z]:\\\\", text)
