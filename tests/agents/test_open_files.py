"""Calls stay within the process's limit on open files. Each test runs in a child with a real, small limit."""

import json
import sys
import threading
from contextlib import ExitStack

import pytest

from tests.agents.graphs import printed_by
from tests.agents.loopback import LocalServer, Loopback, QuietHandler

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")

FILES = 64
LIMITED = f"""
import contextlib, json, os, resource, sys
from studio import END, START, Agent, Channel, RunFailed, StateGraph
from tests.agents.graphs import failure

resource.setrlimit(resource.RLIMIT_NOFILE, ({FILES}, {FILES}))

def mapped(items, writer=None, **node):
    channels = {{"items": Channel(), "replies": Channel(type="list", default=[], reducer="append")}}
    graph = StateGraph(channels, agents={{"writer": writer}} if writer else {{}})
    graph.add_node("each", kind="map", over="items").add_node("call", into="replies", **node)
    graph.add_edge(START, "each").add_edge("each", "call", route="body").add_edge("each", END)
    return graph.compile().invoke({{"items": items}}).state["replies"]
"""


class Greeter(QuietHandler):
    def do_GET(self):
        self.server.together.wait(60)
        self.send_whole(200, "Hi")


def test_maps_of_more_calls_than_files_succeed_with_half_of_the_files_in_use_at_once():
    together, calls = threading.Barrier(FILES // 2), 2 * FILES
    with ExitStack() as stack:
        model, *sites = map(stack.enter_context, [Loopback(), LocalServer(Greeter), LocalServer(Greeter)])
        model.will(*[lambda request: (together.wait(60), "Hi")[1]] * calls)
        for site in sites:
            site.together = together
        script = f"""
agent = Agent(model="openai:gpt-5.4-mini", base_url="{model.url}/v1")
replies = mapped(list(range({calls})), agent, kind="llm", agent="writer", prompt="Hi")
for url in {[site.url for site in sites]}:
    replies += mapped([url] * {calls}, kind="http", url="{{{{ item }}}}")
print(json.dumps(replies))
"""
        replies = json.loads(printed_by(LIMITED + script))

    assert replies == ["Hi"] * 3 * calls
    assert [server.connections for server in (model, *sites)] == [FILES // 2] * 3


def test_a_map_of_conversations_with_an_mcp_server_succeeds(tmp_path):
    pytest.importorskip("mcp")
    (tmp_path / "tools.py").write_text(TINY_MCP_SERVER)
    script = """
agent = Agent(model=lambda *_, **__: "Hi", tools=[{"mcp": "python -S tools.py"}])
print(json.dumps(mapped(list(range(24)), agent, kind="llm", agent="writer", prompt="Hi")))
"""

    assert json.loads(printed_by(LIMITED + script)) == ["Hi"] * 24


TINY_MCP_SERVER = """
import json, sys

for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tiny", "version": "1"}}
        reply = {"result": {"protocolVersion": request["params"]["protocolVersion"], **about}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": []}}
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def test_running_out_of_files_is_not_blamed_on_the_server(server):
    server.will("Hi")
    script = """
def runners(url):
    agents = {"writer": Agent(model="openai:gpt-5.4-mini", base_url=url + "/v1")}
    for node in ({"kind": "llm", "agent": "writer", "prompt": "Hi"}, {"kind": "http", "url": url}):
        graph = StateGraph(agents=agents).add_node("call", into="reply", **node)
        yield graph.add_edge(START, "call").compile()

for runner in runners(sys.argv[1]):  # to load all that is needed
    with contextlib.suppress(RunFailed):
        runner.invoke()
waiting = [runner for url in sys.argv[2:] for runner in runners(url)]
with contextlib.suppress(OSError):
    while True:
        os.dup(0)
print(json.dumps([failure(runner, thread_id=None) for runner in waiting]))
"""
    with Loopback() as other:
        urls = [server.url, other.url, other.url.replace("127.0.0.1", "localhost")]
        messages = json.loads(printed_by(LIMITED + script, *urls))

    assert len(messages) == 4
    for message in messages:
        assert "This process has too many open files" in message and "ulimit -n" in message
