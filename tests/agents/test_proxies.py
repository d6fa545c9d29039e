"""Model calls, `http` nodes and MCP servers go through the environment's proxy, and name it when it fails."""

import os
import select
import socket
from socketserver import BaseRequestHandler

import pytest

from tests.agents.graphs import failure, one_node, printed_by, scripted
from tests.agents.loopback import LocalServer, QuietHandler
from tests.agents.mcp_site import McpSite

PASSWORD = "planted-4Kp9-word"


class Socks(BaseRequestHandler):
    """SOCKS5 for the user `ann`, to ports of this machine."""

    def handle(self):
        client = self.request
        client.recv(100)
        client.sendall(b"\5\2")
        if not client.recv(100).endswith(PASSWORD.encode()):
            return client.sendall(b"\1\1")
        client.sendall(b"\1\0")
        port = int.from_bytes(client.recv(100)[-2:])
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as target:
            client.sendall(b"\5\0\0\1" + bytes(6))
            while data := (ready := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if ready is client else client).sendall(data)
        return None


class Locked(QuietHandler):
    def do_POST(self):
        self.read_json()
        self.send_whole(407, b"")


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def socks():
    with LocalServer(Socks) as proxy:
        proxy.ports = []
        yield proxy


@pytest.fixture(params=["model", "http", "mcp"])
def caller(request, server):
    """A graph that makes one kind of request, and the port that it goes to."""
    if request.param == "model":
        server.will("Hi")
        yield one_node(server.agent()), server.server_port
        return
    with McpSite() as site:
        if request.param == "http":
            runner = one_node(None, kind="http", method="POST", url=site.url, json={"method": "hello"})
        else:
            pytest.importorskip("mcp")
            runner = one_node(scripted("Hi", tools=[{"mcp": site.url}]))
        yield runner, site.server_port


def test_a_socks_proxy_is_used(caller, socks, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://ann:{PASSWORD}@127.0.0.1:{socks.server_port}")
    runner, port = caller

    assert runner.invoke().status == "completed" and set(socks.ports) == {port}


def test_every_provider_takes_a_socks_proxy_and_names_one_that_cannot_be_used(
    server, provider, socks, monkeypatch
):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    assert "The proxy in ALL_PROXY cannot be used" in failure(runner := one_node(server.agent(provider)))

    monkeypatch.setenv("ALL_PROXY", f"socks5h://ann:{PASSWORD}@127.0.0.1:{socks.server_port}")
    server.will("Hi")
    assert runner.invoke().state["reply"] == "Hi" and socks.ports == [server.server_port]


def test_a_proxy_that_fails_is_named_as_the_cause(caller, socks, monkeypatch):
    with socket.socket() as deaf, LocalServer(Locked) as locked:
        deaf.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{deaf.getsockname()[1]}"
        cases = [
            (f"socks://ann:{PASSWORD}@{down}", "cannot be used"),
            (f"http://ann:{PASSWORD}@127.0.0.1:port", "cannot be used"),
            ("http://127.0.0.1:99999", "cannot be used"),
            (f"socks5://{down}", "cannot be reached"),
            (down, "cannot be reached"),
            (f"socks5://ann:wrong@127.0.0.1:{socks.server_port}", "did not connect to 127.0.0.1"),
            (locked.url, "wants a user and a password"),
        ]
        for number, (address, words) in enumerate(cases):
            monkeypatch.setenv("http_proxy", address)
            message = failure(caller[0], thread_id=str(number))

            assert f"The proxy in http_proxy {words}" in message and PASSWORD not in message


def test_a_bad_proxy_does_not_fail_a_request_that_is_not_meant_for_it(caller, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    assert caller[0].invoke().status == "completed"


def test_a_new_process_names_a_bad_proxy_too(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    script = """
import sys
from tests.agents.graphs import Agent, failure, one_node
print(failure(one_node(Agent(model="openai:gpt-5.4-mini", base_url=sys.argv[1]))))
"""

    assert "The proxy in ALL_PROXY cannot be used" in printed_by(script, server.url)
