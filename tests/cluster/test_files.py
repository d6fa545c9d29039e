"""Files reach Temporal's workers through the store, and come back through it."""

from studio.store.files import StoredFiles

GRAPH = """
state: {scan: {type: file}, copy: {type: file}}
nodes: {turn: {kind: function, call: 'turning.py:turn'}}
edges: [{from: START, to: turn}]
"""
STEPS = """
def turn(state, ctx):
    return {"copy": ctx.files.save(ctx.files.read(state.scan)[::-1], "turned.bin")}
"""


def test_a_worker_reads_a_given_file_and_saves_another(staffed, tmp_path):
    (staffed.folder / "turn.graph.yaml").write_text(GRAPH, encoding="utf-8")
    (staffed.folder / "turning.py").write_text(STEPS, encoding="utf-8")
    (scan := tmp_path / "scan.pdf").write_bytes(content := bytes(range(256)) * 10_000)

    run = staffed.becomes(staffed.store("turn", scan=scan), "completed")

    assert StoredFiles(staffed.threads.database).read(run.state["copy"]) == content[::-1]
