"""What a named token may do through the API, beyond reaching a route: see also `tests/web/test_rights.py`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent
from uuid import uuid4

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.live_server import PATIENCE, Server, until

GRAPHS = {
    "held": """
        state: {note: {}, done: {default: false}}
        budget: 1
        max_iterations: 5
        interrupt_before: [act]
        nodes: {act: {kind: set, values: {done: "true"}}}
        edges: [{from: START, to: act}]
    """,
    "after": """
        state: {done: {default: false}}
        interrupt_after: [plan]
        nodes: {plan: {kind: set, values: {done: "false"}}, act: {kind: set, values: {done: "true"}}}
        edges: [{from: START, to: plan}, {from: plan, to: act}]
    """,
    "reader": """
        state: {document: {type: file, required: true}, name: {type: string}}
        output: name
        nodes: {read: {kind: set, values: {name: document.name}}}
        edges: [{from: START, to: read}]
    """,
    "review": """
        state: {shown: {}, hidden: {}, draft: {type: string}}
        agents: {writer: {model: scripted, replies: [A draft.], price: {input: 1000, output: 1000}}}
        nodes:
          write: {kind: llm, agent: writer, prompt: Write., into: draft}
          ask: {kind: approval, message: "Publish?", show: [shown]}
        edges: [{from: START, to: write}, {from: write, to: ask}]
    """,
}
BUILT = """from studio import START, StateGraph
graph = StateGraph()
graph.add_node("one", lambda state: {"n": 1})
graph.add_edge(START, "one")
"""
HELD, REVIEW = "held.graph.yaml", "review.graph.yaml"


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.cluster)])
def server(request, tmp_path_factory):
    db = () if request.param == "sqlite" else ("--db", request.getfixturevalue("postgres").new_database())
    folder = tmp_path_factory.mktemp("tokens")
    for name, text in GRAPHS.items():
        (folder / f"{name}.graph.yaml").write_text(dedent(text), encoding="utf-8")
    (folder / "built.py").write_text(BUILT, encoding="utf-8")
    (folder / "script.py").write_text("open(__file__ + '.ran', 'w').close()\n", encoding="utf-8")
    (folder / "alias.graph.yaml").symlink_to(folder / REVIEW)
    with Server(folder, *db, unattended=True) as server:
        yield server


@pytest.fixture
def token(server, api):
    """Makes a client with a new token, whose name it has as `name`."""
    with ExitStack() as stack:

        def token(*rights, graphs=()):
            secret = server.add_token(name := f"t{uuid4().hex}", *rights, graphs=graphs)
            headers = {"Authorization": f"Bearer {secret}"}
            client = httpx.Client(base_url=api.base_url, headers=headers, trust_env=False, timeout=PATIENCE)
            client.name = name
            return stack.enter_context(client)

        yield token


def run(client, graph, input=None, **more):
    return client.post("/threads", json={"graph": graph, "input": input, **more})


def started(client, graph, input=None):
    return f"/threads/{run(client, graph, input).raise_for_status().json()['thread_id']}"


def upload(client, content=None):
    return client.post("/files", files={"file": ("a.txt", content or uuid4().hex.encode())}).json()


def download(client, file):
    return client.get(f"/files/{file['sha256']}").status_code


def test_lists_counts_and_costs_hold_only_what_the_token_may_read(api, token):
    ada, bob = token("run"), token("run")
    own = run(ada, REVIEW).json()["thread_id"]
    started(bob, REVIEW), started(bob, HELD)
    limited = token("view", graphs=[HELD])

    assert ada.get("/threads").json()["total"] == 1
    assert [row["thread"] for row in ada.get("/costs?by=thread").json()["rows"]] == [own]
    assert limited.get("/costs").json()["rows"] == []
    assert [graph["path"] for graph in limited.get("/graphs").json()["items"]] == [HELD]
    for address in ("/threads", "/pauses"):
        page = limited.get(address).json()
        assert ({each["graph"] for each in page["items"]}, page["total"]) == ({HELD}, len(page["items"]))


def test_an_answer_is_signed_with_the_tokens_name_and_shows_no_state(api, token):
    thread, ada = started(api, REVIEW, {"hidden": "for nobody"}), token("answer")

    response = ada.post(f"{thread}/answer", json={"choice": "approve", "by": "the boss"})

    assert (response.status_code, response.json()["answer"]["by"]) == (200, ada.name)
    assert "for nobody" not in response.text + ada.get("/pauses?settled=true").text
    until(lambda: api.get(thread).json()["status"] == "completed")


@pytest.mark.parametrize(
    "how", [{}, {"once": True}, {"if_unfinished": "queue"}, {"if_unfinished": "discard"}]
)
def test_naming_anothers_thread_neither_reads_nor_changes_it(api, token, how):
    before = run(token("run"), HELD, {"note": "theirs"}).json()

    response = run(token("run", "view"), HELD, {"note": "mine"}, thread_id=before["thread_id"], **how)

    assert response.status_code == 403
    assert api.get(f"/threads/{before['thread_id']}").json() == before


@pytest.mark.parametrize("graph", [HELD, "after.graph.yaml"])
def test_a_run_token_cannot_pass_an_interrupt(api, token, graph):
    ada = token("run")
    thread = started(ada, graph)
    again = {"thread_id": thread.rpartition("/")[2]}

    assert ada.post(f"{thread}/resume").status_code == run(ada, graph, **again).status_code == 403
    assert run(ada, REVIEW, latest=True, **again).status_code == 409
    assert ada.post(f"{thread}/stop").json()["status"] == "stopped"
    assert ada.post(f"{thread}/resume").json()["status"] == "paused"
    assert api.post(f"{thread}/answer", json={"choice": "reject"}).json()["status"] == "stopped"
    assert ada.post(f"{thread}/resume").json()["status"] == "paused"
    assert api.get(thread).json()["state"]["done"] is False


def test_passing_an_interrupt_is_recorded_under_the_tokens_name(api, token):
    ada = token("run", "answer")

    assert ada.post(f"{started(ada, HELD)}/resume").json()["state"]["done"] is True
    assert api.get("/pauses?settled=true").json()["items"][0]["answer"]["by"] == ada.name


@pytest.mark.parametrize(("limit", "low", "high"), [("budget", 0.5, 1.5), ("max_iterations", 2, 6)])
def test_a_run_token_may_lower_a_limit_but_not_raise_it(token, limit, low, high):
    ada = token("run", "answer")
    thread = run(ada, HELD, **{limit: low}).json()["thread_id"]

    assert run(ada, HELD, **{limit: high}).status_code == 403
    assert run(ada, HELD, thread_id=thread, **{limit: 2 * low}).status_code == 403
    assert ada.post(f"/threads/{thread}/resume", json={limit: 2 * low}).status_code == 403
    assert ada.post(f"/threads/{thread}/resume", json={limit: low}).json()["status"] == "completed"


def test_a_files_digest_gives_a_token_nothing(api, token):
    ada, bob = token("run"), token("run")
    file = upload(ada, b"the same for both")

    assert download(bob, file) == 403
    for note in (file, [{"sha256": file["sha256"]}], json.dumps(file)):
        assert run(bob, HELD, {"note": note}).status_code == 403
    upload(bob, b"the same for both")
    for client in (bob, ada):  # neither takes the other's upload
        started(client, HELD, {"note": file})
        assert download(client, file) == 200
    assert download(token("view", graphs=[HELD]), file) == 200
    assert download(token("view", graphs=[REVIEW]), file) == 403


def test_a_file_within_a_clients_request_is_its_senders_own(server, token):
    ada = token("run")
    part = {"type": "file", "file": {"filename": "a.txt", "file_data": "data:text/plain;base64,b25l"}}
    asked = {"model": "reader.graph.yaml", "messages": [{"role": "user", "content": [part]}]}
    call = {"name": "reader", "arguments": {"document": {"name": "b.txt", "base64": "dHdv"}}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

    assert '"a.txt"' in ada.post(f"{server.url}/v1/chat/completions", json=asked).text
    assert '"output":"b.txt"' in ada.post(f"{server.url}/mcp", json=message).text


def test_an_answer_token_gets_only_the_files_that_a_pause_shows(api, token):
    shown, hidden, ada = upload(api), upload(api), token("answer")
    started(api, REVIEW, {"shown": shown, "hidden": hidden})

    assert (download(ada, shown), download(ada, hidden)) == (200, 403)
    assert download(token("answer", graphs=[HELD]), shown) == 403


def test_a_limit_to_graphs_holds_however_a_path_is_spelled(server, token):
    ada = token("run", "view", graphs=[HELD, "built.py:graph"])

    for path in (f"./{REVIEW}", f"{HELD}/../{REVIEW}", "alias.graph.yaml", str(server.folder / REVIEW)):
        assert run(ada, path).status_code == 403
        assert ada.get(f"/graphs/{path.replace('/', '%2F')}").status_code == 403
    assert run(ada, "built.py:other").status_code == 403
    assert run(ada, f"./{HELD}").json()["graph"] == HELD
    assert run(ada, "x/../built.py:graph").json()["graph"] == "built.py:graph"


def test_a_run_token_cannot_have_just_any_python_file_run(server, token):
    ada = token("run")

    assert run(ada, "script.py:graph").status_code == 404
    asked = {"model": "script.py:graph", "messages": [{"role": "user", "content": "Hello"}]}
    assert ada.post(f"{server.url}/v1/chat/completions", json=asked).status_code == 404
    assert not (server.folder / "script.py.ran").exists()
    assert run(ada, "built.py:graph").json()["status"] == "completed"


def test_revoking_ends_streams_and_sockets_and_spares_other_tokens(server, api, token):
    ada, bob = token("run"), token("view")
    events = f"{started(ada, HELD)}/events?follow=true"
    address = f"ws://127.0.0.1:{server.port}/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    bearer = {"Authorization": ada.headers["Authorization"]}

    with (
        ada.stream("GET", events) as stream,
        bob.stream("GET", events) as spared,
        connect(address, additional_headers=bearer, proxy=None) as socket,
    ):
        assert "sid" in socket.recv(PATIENCE)
        server.revoke_token(ada.name)

        assert ada.get("/threads").status_code == 401
        assert "revoked" in stream.read().decode().rpartition("event: closed")[2]
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                socket.recv(PATIENCE)
        assert closed.value.rcvd.code == 1008
        api.post(events.replace("events?follow=true", "resume"))
        assert any('"completed"' in line for line in spared.iter_lines())


def test_revoking_ends_a_waiting_request_and_its_run_goes_on(server, api, token, tmp_path):
    for name in ("gate.graph.yaml", "steps.py"):
        shutil.copy(Path(__file__).with_name("project") / "flows" / name, server.folder)
    ada, gate = token("run"), tmp_path / "gate"

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, ada, "gate.graph.yaml", {"gate": str(gate)}, thread_id="gated")
        until(lambda: api.get("/threads/gated").json().get("status") == "running")
        server.revoke_token(ada.name)
        assert waiting.result().status_code == 401

    gate.write_text("go", encoding="utf-8")
    until(lambda: api.get("/threads/gated").json()["status"] == "completed")
