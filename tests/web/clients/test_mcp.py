"""The official `mcp` client, using graphs as tools."""

import asyncio
import os
import re
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from studio.service.mcp.parameters import input_schema, tool_name
from studio.service.mcp.server import server_for
from studio.service.rights import ADMIN
from studio.service.workspace.project import Project
from tests.live_server import PATIENCE
from tests.service.working import at_work
from tests.web.clients.conftest import project

SAMPLES = Path(__file__).parents[3] / "samples"
GUESSING = """
state: {city: %s, goal: {}}
nodes:
  look: {kind: set}
  guess: {kind: set, values: {city: "'Oslo'"}}
  use: {kind: set, values: {goal: city}}
edges: %s
"""


@asynccontextmanager
async def connected(server, token=None, mode="auto"):
    headers = {"Authorization": f"Bearer {token or server.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def call(server, name, token=None, **arguments):
    """Each call has a connection of its own, as if it went to another server."""

    async def calling():
        async with connected(server, token) as client:
            return await client.call_tool(name, arguments)

    return asyncio.run(calling())


def tools(server, token=None, mode="auto"):
    async def listing():
        async with connected(server, token, mode) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    return asyncio.run(listing())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_graph_is_a_tool_that_its_channels_describe(server, mode):
    listed = tools(server, mode=mode)

    assert list(listed) == [
        "act",
        "chat",
        "desk__review",
        "echo",
        "order",
        tool_name("ported.py:graph"),
        "get_thread",
    ]
    assert listed["echo"].description == "Repeats the conversation."
    assert listed["act"].input_schema == {
        "type": "object",
        "properties": {"question": {"type": "string", "description": "What to do."}},
        "required": ["question"],
    }
    order = jsonschema.Draft202012Validator(listed["order"].input_schema)
    assert order.is_valid({"lines": [{"price": 1}]}) and not order.is_valid({"lines": [{}]})


@pytest.mark.parametrize(
    ("sample", "arguments"),
    [
        ("article_review", ["topic"]),
        ("ask_documents", ["folder", "messages"]),
        ("invoices", ["scan"]),
        ("map_subgraph", ["texts"]),
        ("supervisor", ["task"]),
        ("text_report", ["path", "target", "save_as"]),
    ],
)
def test_the_channels_that_a_graph_works_in_are_not_arguments(sample, arguments):
    graph = Project(SAMPLES).read_graph(f"{sample}/{sample}.graph.yaml")
    assert list(input_schema(graph)["properties"]) == arguments


@pytest.mark.parametrize(
    ("channel", "edges"),
    [
        ("{type: string}", "[{from: START, to: look}]"),  # and from there by `goto`
        (
            "{type: string, description: Guessed if it is left out.}",
            "[{from: START, to: guess}, {from: START, to: use}, {from: guess, to: use}]",
        ),
    ],
)
def test_a_channel_that_may_be_an_input_stays_an_argument(tmp_path, channel, edges):
    (tmp_path / "a.graph.yaml").write_text(GUESSING % (channel, edges))
    assert list(input_schema(Project(tmp_path).read_graph("a.graph.yaml"))["properties"]) == ["city"]


@pytest.mark.parametrize("message", [" ", 5, None])
def test_a_conversation_needs_some_text(server, message):
    result = call(server, "echo", messages=message)
    assert result.is_error and "Give the text of the message" in result.content[0].text


@pytest.mark.parametrize("path", ["/mcp", "/v1/chat/completions"])
def test_a_body_that_does_not_state_its_length_is_limited_too(api, path):
    chunks = (b" " * 2**20 for _ in range(33))
    response = api.post(path, content=chunks, headers={"Content-Type": "application/json"})
    assert response.status_code == 413 and "32 MiB" in response.json()["error"]["message"]


def test_a_call_gives_the_output_as_data(server):
    scan = {"name": "scan.txt", "base64": b64encode(b"An order").decode()}
    result = call(server, "order", lines=[{"price": 2}, {"price": 3}], scan=scan)
    assert result.structured_content["output"] == {"sum": 5, "scan": "scan.txt"}


def test_a_slip_or_a_failure_is_an_error_that_the_model_can_read(server):
    for arguments, advice in (
        ({"questoin": "a"}, 'Did you mean "question"'),
        ({"question": "fail"}, "failed"),
    ):
        result = call(server, "act", **arguments)
        assert result.is_error and advice in result.content[0].text
    with pytest.RaisesGroup(pytest.RaisesExc(MCPError, match="no tool"), flatten_subgroups=True):
        call(server, "acct")


def test_a_paused_run_gives_its_thread_to_be_asked_about(server, api):
    mine, other = (server.add_token(name, "run", graphs=["desk/review.graph.yaml"]) for name in "ab")
    assert list(tools(server, mine)) == ["desk__review", "get_thread"]
    paused = call(server, "desk__review", mine, messages="Write")
    thread = paused.structured_content["thread_id"]
    assert "waits for a person" in paused.content[0].text and thread in paused.content[0].text
    assert "confidential" not in paused.model_dump_json()

    api.post(f"/api/threads/{thread}/answer", json={"choice": "approve"})

    assert call(server, "get_thread", mine, thread_id=thread).content[0].text == "A confidential draft."
    assert "does not have the right" in call(server, "get_thread", other, thread_id=thread).content[0].text


def test_a_long_run_gives_its_thread(tmp_path, monkeypatch):
    folder = project(tmp_path)

    async def scenario(studio):
        async with Client(server_for(studio, ADMIN)) as client:
            with monkeypatch.context() as patch:
                patch.setattr("studio.service.mcp.tools.WAIT_SECONDS", 0.01)
                going = (await client.call_tool("act", {"question": "a.gate"})).structured_content
            (folder / "a.gate").touch()
            done = await client.call_tool("get_thread", {"thread_id": going["thread_id"]})
        return (
            going["status"],
            done.structured_content["output"],
            studio.threads.summary(going["thread_id"]).via,
        )

    assert at_work(folder, scenario) == ("running", "Done: a.gate", "mcp")


def test_what_nodes_print_stays_out_of_the_standard_output(tmp_path):
    arguments = ["-m", "studio", "mcp", str(project(tmp_path)), "--db", str(tmp_path / "own.db")]
    command, unreadable = (
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)),
        [],
    )

    async def hear(message):
        unreadable.extend([message] if isinstance(message, Exception) else [])

    async def calling():
        async with Client(command, message_handler=hear) as client:
            return await client.call_tool("echo", {"messages": "Hello"})

    assert "Hello" in asyncio.run(calling()).structured_content["output"]
    assert unreadable == [] and (tmp_path / "own.db").exists()


def test_without_the_extra_the_command_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['mcp'] = None; from studio.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp", tmp_path], capture_output=True, text=True)
    assert done.returncode == 2 and 'pip install ".[mcp]"' in done.stderr


def test_names_are_valid_and_differ_however_alike_the_paths():
    stems = ("a/b", "a__b", "a_b", "a b", "a_/b", "a/_b", "é", "è", "1", "get_thread", "x" * 70, "x" * 71)
    names = [
        *map(tool_name, (*(f"{stem}.graph.yaml" for stem in stems), "a_b.graph.json", "a.py:b")),
        "get_thread",
    ]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII) for name in names)
