"""Traces, as a collector receives them from real commands and servers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Event

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.agents.loopback import LocalServer, QuietHandler
from tests.live_server import Server, until

SAMPLES = Path(__file__).parents[1] / "samples"
FAILING = """
name: Failing
nodes:
  inner: {kind: subgraph, graph: inner.graph.yaml}
  fail: {kind: function, call: "steps.py:fail", retry: {attempts: 2, wait: 0}}
edges:
  - {from: START, to: inner}
  - {from: inner, to: fail}
"""
INNER = """
nodes:
  pick: {kind: decision, condition: "1 < 2"}
edges:
  - {from: START, to: pick}
  - {from: pick, to: END, route: "true"}
  - {from: pick, to: END, route: "false"}
"""
SLIPS = """
state: {count: {type: integer, default: 0}}
nodes:
  block: {kind: function, call: "slips.py:block", timeout: 0.5}
  sleep: {kind: function, call: "slips.py:sleep", timeout: 0.5}
  miswrite: {kind: function, call: "slips.py:miswrite"}
  misroute: {kind: set, values: {count: 1}, router: "'nowhere'"}
edges:
  - {from: START, to: block}
  - {from: block, to: sleep, kind: error}
  - {from: sleep, to: miswrite, kind: error}
  - {from: miswrite, to: misroute, kind: error}
  - {from: misroute, to: END, route: somewhere}
  - {from: misroute, to: END, kind: error}
"""
SLIPS_CODE = """
import asyncio, threading

def block(state):
    threading.Event().wait()

async def sleep(state):
    await asyncio.Event().wait()

def miswrite(state):
    return {"count": "many"}
"""
FLUSHING = """
import os, threading
from studio import telemetry

for _ in range(3):
    telemetry.tracer().start_span("run").end()
    telemetry.flush()
print(sum(thread.name == "studio-spans" for thread in threading.enumerate()), flush=True)
os._exit(0)
"""


class _Collecting(QuietHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answering.wait()
        self.send_whole(200, b"", "application/x-protobuf")


class Collector(LocalServer):
    def __init__(self):
        super().__init__(_Collecting)
        self.bodies, self.answering = [], Event()
        self.answering.set()
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "NO_PROXY": "127.0.0.1"}

    def spans(self, name=""):
        requests = map(ExportTraceServiceRequest.FromString, self.bodies)
        scopes = (scope for each in requests for part in each.resource_spans for scope in part.scope_spans)
        found = (span for scope in scopes for span in scope.spans if span.name.startswith(name))
        return sorted(found, key=lambda span: span.start_time_unix_nano)


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


@pytest.fixture
def collector():
    with Collector() as serving:
        yield serving


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(SAMPLES / "chat_agent", tmp_path, dirs_exist_ok=True)
    (tmp_path / "failing.graph.yaml").write_text(FAILING)
    (tmp_path / "inner.graph.yaml").write_text(INNER)
    (tmp_path / "steps.py").write_text("def fail(state):\n    raise ValueError('private words')\n")
    return tmp_path


def run(folder, graph, **env):
    command = [sys.executable, "-m", "studio", "run", f"{graph}.graph.yaml", "--thread", "first"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def test_a_served_thread_has_a_span_for_each_run_node_and_call_and_no_content(folder, collector):
    with Server(folder, env=collector.env, unattended=True) as server:
        with httpx.Client(base_url=f"{server.url}/api", headers=server.headers, timeout=60) as api:
            api.post("/threads", json={"graph": "chat_agent.graph.yaml", "thread_id": "first"})
            assert (
                api.post("/threads/first/answer", json={"choice": "approve"}).json()["status"] == "completed"
            )
        until(lambda: len(collector.spans("invoke_workflow")) == 2)

    runs, nodes = collector.spans("invoke_workflow"), collector.spans("invoke_agent assistant")
    assert [attributes(span)["studio.status"] for span in runs] == ["paused", "completed"]
    assert [span.parent_span_id for span in nodes] == [span.span_id for span in runs]
    calls = [[it.name for it in collector.spans() if it.parent_span_id == node.span_id] for node in nodes]
    assert calls == [  # What the resume replays is not called again.
        ["chat scripted", "execute_tool look_up_order", "chat scripted"],
        ["execute_tool refund", "chat scripted"],
    ]
    chat = attributes(collector.spans("chat")[0])
    assert (chat["gen_ai.operation.name"], chat["gen_ai.request.model"]) == ("chat", "scripted")
    assert chat["gen_ai.usage.input_tokens"] > 0
    assert {attributes(span)["gen_ai.conversation.id"] for span in collector.spans()} == {"first"}
    assert {span.status.code for span in collector.spans()} == {Status.STATUS_CODE_UNSET}
    assert not any(
        text in body for body in collector.bodies for text in (b"arrived broken", b"teapot", b"kitchen")
    )


def test_content_is_sent_when_asked_for(folder, collector):
    run(folder, "chat_agent", **collector.env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")

    chat, tool = attributes(collector.spans("chat")[0]), attributes(collector.spans("execute_tool")[0])
    assert "arrived broken" in json.loads(chat["gen_ai.input.messages"])[0]["parts"][0]["content"]
    assert json.loads(chat["gen_ai.output.messages"])[0]["parts"][1]["name"] == "look_up_order"
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"number": 1042}
    assert "teapot" in tool["gen_ai.tool.call.result"].lower()


def test_failures_show_by_their_type_alone_and_control_nodes_have_spans(folder, collector):
    assert run(folder, "failing", **collector.env).returncode == 1

    failed = [span for span in collector.spans() if span.status.code == Status.STATUS_CODE_ERROR]
    assert [span.name for span in failed] == ["invoke_workflow Failing", "node fail", "node fail"]
    assert {attributes(span)["error.type"] for span in failed} == {"ValueError"}
    assert not any(b"private words" in body for body in collector.bodies)
    assert [attributes(span)["studio.node.path"] for span in collector.spans("node pick")] == ["inner"]
    assert len(collector.spans("node inner")) == 1


@pytest.mark.parametrize("switch", [{"OTEL_SDK_DISABLED": "true"}, {"OTEL_TRACES_EXPORTER": "none"}])
def test_the_standard_switches_turn_it_off(folder, collector, switch):
    assert run(folder, "inner", **collector.env, **switch).returncode == 0
    assert collector.bodies == []


@pytest.mark.parametrize(
    ("setting", "warning"),
    [
        ({"OTEL_TRACES_EXPORTER": "pigeon"}, 'No exporter "pigeon" is installed'),
        ({"OTEL_PYTHON_TRACER_PROVIDER": "pigeon"}, "Check those variables"),
    ],
)
def test_a_bad_setting_is_warned_of_and_the_run_goes_on(folder, collector, setting, warning):
    done = run(folder, "inner", **collector.env, **setting)

    assert done.returncode == 0
    assert warning in done.stderr


def test_a_node_fails_in_its_span_as_it_does_in_the_run(folder, collector):
    (folder / "slips.graph.yaml").write_text(SLIPS)
    (folder / "slips.py").write_text(SLIPS_CODE)

    assert run(folder, "slips", **collector.env).returncode == 0

    assert {span.name: attributes(span).get("error.type") for span in collector.spans("node")} == {
        "node block": "NodeTimeout",
        "node sleep": "NodeTimeout",
        "node miswrite": "StateError",
        "node misroute": "RouteError",
    }


def test_flushes_do_not_pile_up_behind_a_collector_that_hangs(collector):
    collector.answering.clear()
    try:
        env = os.environ | collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "600"}
        done = subprocess.run([sys.executable, "-c", FLUSHING], env=env, capture_output=True, text=True)
    finally:
        collector.answering.set()

    assert done.stdout == "1\n", done.stderr
