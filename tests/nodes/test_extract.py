"""The `extract` node in a script and in a server's worker."""

import os
import sys
from select import select

import psutil
import pytest

from studio import END, START, Channel, Retry, StateGraph, Store
from studio.documents import child
from studio.documents.isolation import isolated
from tests.agents.graphs import data_of, failure, one_node
from tests.documents import image, pdf
from tests.live_server import until
from tests.reading.samples import joined
from tests.service.working import at_work, holds, reaches

GRAPH = """
state: {scan: {type: file}, text: {}}
nodes: {read: {kind: extract, file: scan, into: text}}
edges: [{from: START, to: read}]
"""


@pytest.fixture
def file(tmp_path):
    def write(data, name="a.pdf"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def reader(**fields):
    return one_node(None, **{"kind": "extract", "file": "scan", "into": "text", **fields})


def test_it_writes_the_text_and_the_pages_and_warns_of_a_scan(file):
    runner = reader(pages="pages")

    events = []
    runner.invoke(
        {"scan": file(joined(pdf("One"), image("Two", "PDF")))}, thread_id="t", on_event=events.append
    )

    state = runner.get_state("t")
    assert (state["text"], state["pages"]) == ("[Page 1]\nOne\n\n[Page 2]", ["One", ""])
    (warning,) = data_of(events, "warning")
    assert warning["message"].startswith("In a.pdf, page 2 is a scan")


def test_a_scan_takes_the_error_edge_without_a_retry(file):
    graph = StateGraph({"scan": Channel(type="file"), "text": Channel(), "why": Channel()})
    graph.add_node("read", kind="extract", file="scan", into="text", retry=Retry(attempts=3, wait=0))
    graph.add_node("other", kind="set", values={"why": "error.type"})
    graph.add_edge(START, "read").add_edge("read", "other", kind="error").add_edge("other", END)
    runner = graph.compile(checkpointer=Store(":memory:"))

    events = []
    runner.invoke({"scan": file(image("Hi", "PDF"))}, thread_id="t", on_event=events.append)

    assert runner.get_state("t")["why"] == "NoText"
    assert not data_of(events, "node_retry")


def test_a_map_reads_many_files_with_no_store(file):
    graph = StateGraph({"scans": Channel(), "texts": Channel(reducer="append", default=[])})
    graph.add_node("each", kind="map", over="scans").add_edge(START, "each")
    graph.add_node("read", kind="extract", file="item", pages="texts").add_edge("each", "read", route="body")

    run = graph.compile().invoke({"scans": [file(pdf(f"No. {n}"), f"{n}.pdf") for n in range(30)]})

    assert run.state["texts"] == [[f"No. {n}"] for n in range(30)]


def test_what_is_not_one_file_is_refused(file):
    assert "as with --set CHANNEL=@PATH" in failure(reader(), {"scan": "a.pdf"})
    assert "put the node in a map" in failure(reader(), {"scan": [file(b"a"), file(b"b", "b")]})
    assert reader().invoke({"scan": [file(b"Hi", "a.txt")]}).state["text"] == "Hi"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_timeout_kills_the_reader(file, timeout_when):
    frozen = psutil.Process(isolated(os.getpid))
    frozen.suspend()
    seconds = timeout_when(lambda: has_work_waiting(frozen))

    assert "ran past its timeout" in failure(reader(timeout=seconds), {"scan": file(pdf("Hi"))})
    until(lambda: not frozen.is_running())


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_worker_keeps_its_reader_from_run_to_run_and_stop_kills_it(tmp_path, file):
    (tmp_path / "g.graph.yaml").write_text(GRAPH)

    def readers():
        ours = psutil.Process().children()
        return [it for each in ours for it in each.children(recursive=True) if is_reader(it)]

    async def scenario(studio):
        given = {"scan": studio.files.save(pdf("Hi"), "a.pdf")}
        seen = set()
        for _ in range(2):
            thread = await studio.runs.start("g.graph.yaml", given)
            assert (await reaches(studio, thread, "completed", "failed")).status == "completed"
            seen |= set(readers())
        (frozen,) = seen
        frozen.suspend()
        thread = await studio.runs.start("g.graph.yaml", given)
        await holds(lambda: has_work_waiting(frozen))
        await studio.runs.stop(thread)
        await reaches(studio, thread, "stopped")
        await holds(lambda: not is_reader(frozen))

    at_work(tmp_path, scenario)


def is_reader(process):
    try:
        return child.SCRIPT in process.cmdline()
    except psutil.Error:
        return False


def has_work_waiting(process):
    with open(f"/proc/{process.pid}/fd/0", "rb", buffering=0) as calls:
        return bool(select([calls], [], [], 0)[0])
