"""A cluster's worker reads a document that only the client has on disk."""

from tests.documents import pdf


def test_a_worker_reads_a_pdf(staffed):
    (staffed.folder / "a.pdf").write_bytes(pdf("Hello"))

    run = staffed.studio("run", "read.graph.yaml", "--set", "scan=@a.pdf", "--json").ends(0)

    assert run.json["output"] == "[Page 1]\nHello"
