"""The sample that reads invoices, on the command line."""

import json
import shutil
import subprocess
import sys

import pytest

from studio import RunFailed, Store, load
from tests.agents.loopback import Loopback
from tests.documents import pdf
from tests.samples.invoice_documents import FOLDER, IN_SAMPLE, invoice

GRAPH = FOLDER.parent / "invoices.graph.yaml"


def test_its_documents_run_offline_and_only_the_doubtful_ones_wait(tmp_path):
    folder = shutil.copytree(FOLDER.parent, tmp_path / "invoices")
    command = [sys.executable, "-m", "studio", "batch", GRAPH.name, "--files", "documents", "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)

    rows = json.loads(done.stdout)["rows"]
    assert (done.returncode, len(rows)) == (3, IN_SAMPLE)
    assert [row["output"] for row in rows if row["status"] != "paused"] == [
        invoice(1),
        invoice(2),
        invoice(4),
    ]


@pytest.mark.parametrize(
    ("name", "sent", "unsent"),
    [
        ("invoice-0412.pdf", "Copy paper, 20 reams", "base64"),
        ("invoice-0415.png", "data:image/png;base64,", "Lunch"),
        ("invoice-0417.pdf", "data:application/pdf;base64,", "Toner"),
    ],
)
def test_a_real_model_gets_the_text_or_else_the_file(name, sent, unsent):
    with Loopback() as server:
        server.will(json.dumps(invoice(0)))
        runner = load(GRAPH).compile(Store(":memory:"), agents={"clerk": server.agent()})
        assert runner.invoke({"scan": FOLDER / name}).state["invoice"] == invoice(0)

    (request,) = server.requests
    assert sent in request.text and unsent not in request.text


def test_the_stand_in_invents_nothing_for_another_file():
    runner = load(GRAPH).compile(Store(":memory:"))
    with pytest.raises(RunFailed, match="stand-in"):
        runner.invoke({"scan": runner.files.save(pdf("Total 7.00"), "mine.pdf")})
