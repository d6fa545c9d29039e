"""`studio serve`: what it prints, whom it admits, and its health route."""

import re
import shutil

import httpx
import pytest
from websockets.sync.client import connect

from tests.live_server import PATIENCE, Server, until

PUBLIC = "https://studio.example.com"
GRAPH = "nodes:\n  greet: {kind: set, values: {text: \"'hello'\"}}\nedges:\n  - {from: START, to: greet}\n"


def client_of(server, **headers):
    return httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=PATIENCE)


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "greet.graph.yaml").write_text(GRAPH, encoding="utf-8")
    with Server(folder, "--public-url", "https://Studio.Example.com:443/", unattended=True) as server:
        yield server
        assert "Traceback" not in server.log, server.log


def test_it_runs_a_graph_for_the_holder_of_a_token_that_it_never_prints(proxied):
    with client_of(proxied) as client:
        body = {"graph": "greet.graph.yaml"}
        assert client.post("/api/threads", json=body).status_code == 401
        thread = client.post("/api/threads", json=body, headers=proxied.headers).json()

    assert (thread["status"], thread["state"]) == ("completed", {"text": "hello"})
    assert f"    {PUBLIC}/\n" in proxied.log
    assert proxied.token not in proxied.log


def test_a_random_token_is_printed(tmp_path):
    with Server(tmp_path, env={"STUDIO_TOKEN": ""}, unattended=True) as server:
        address = until(lambda: re.search(r"http://\S+\?token=\S+", server.log))[0]
        with client_of(server) as client:
            answer = client.get(address)
            assert "secure" not in answer.headers["set-cookie"].lower()
            assert client.get("/api/threads").status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "studio.example.com", "Origin": PUBLIC}, 200),
        ({"Origin": PUBLIC}, 200),  # from a proxy that puts the server's own address in Host
        ({"Host": "studio.example.com", "Origin": "http://studio.example.com"}, 403),
        ({"Host": "studio.example.com", "Origin": f"{PUBLIC}:8443"}, 403),
        ({"Host": "other.example.com"}, 403),
        ({"Origin": "https://other.example.com"}, 403),
    ],
)
def test_the_public_address_is_admitted_and_no_other(proxied, headers, status):
    with client_of(proxied, **proxied.headers, **headers) as client:
        assert client.get("/api/threads").status_code == status


def test_behind_https_the_cookie_is_secure_and_the_pages_socket_opens(proxied):
    with client_of(proxied) as client:
        answer = client.get(proxied.address("/runs"))
    cookie, *flags = answer.headers["set-cookie"].split("; ")

    assert (answer.headers["location"], "Secure" in flags) == ("/runs", True)
    assert "wss://studio.example.com" in answer.headers["content-security-policy"]
    address = f"ws://127.0.0.1:{proxied.port}/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    with connect(address, origin=PUBLIC, additional_headers={"Cookie": cookie}, proxy=None) as socket:
        assert "sid" in socket.recv(timeout=PATIENCE)


@pytest.mark.parametrize("path", ["/health", "/api/health", "/health?probe=1"])
def test_health_needs_no_token_and_no_known_host(proxied, path):
    with client_of(proxied, Host="probe.invalid") as client:
        answer = client.get(path)
        assert (answer.status_code, answer.json()) == (200, {"status": "ok"})
        assert client.head(path).status_code == 200


def test_health_opens_nothing_else(proxied):
    with client_of(proxied) as client:
        near = ("/health/", "/healthz", "/api/health/threads", "/api%2Fhealth", "/api/openapi.json")
        assert {client.get(path).status_code for path in near} == {401}
        assert client.post("/health").status_code == 401
        document = client.get("/api/openapi.json", headers=proxied.headers).json()
    assert document["paths"]["/api/health"]["get"]["security"] == []


@pytest.mark.parametrize("unattended", [False, True], ids=["edit", "serve"])
def test_health_fails_with_the_store_and_does_not_say_where_that_is(tmp_path, unattended):
    with Server(tmp_path, unattended=unattended) as server, client_of(server) as client:
        assert client.get("/health").status_code == 200
        shutil.rmtree(tmp_path / ".studio")

        until(lambda: client.get("/health").status_code == 503, "the server to miss its store")
        assert client.get("/health").json() == {"status": "unavailable"}
        stamped = re.search(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*studio\.db", server.log, re.MULTILINE)
        assert bool(stamped) == unattended, server.log
