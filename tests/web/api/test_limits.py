"""The limits on rate and queue length: a refusal says when to come back, and starts nothing."""

from base64 import b64encode
from contextlib import contextmanager
from hashlib import sha256

import httpx
import openai
import pytest

from tests.live_server import PATIENCE, Server, until

GRAPH = """
state: {question: {type: string, default: ""}, reply: {type: string, default: ""}}
output: reply
triggers:
  asked: {webhook: ask, secret_env: HOOK_SECRET, key: body.id}
nodes: {work: {kind: function, call: "steps.py:work"}}
edges: [{from: START, to: work}]
"""
STEPS = """
import os, time

def work(state):
    while os.path.exists("hold"):
        time.sleep(0.05)
    return {"reply": "Done: " + state["question"]}
"""
READING = """
state: {scan: {type: file, required: true}, name: {type: string}}
output: name
nodes: {read: {kind: set, values: {name: scan.name}}}
edges: [{from: START, to: read}]
"""
START = {"graph": "ask.graph.yaml", "wait": False}


@contextmanager
def serving(folder, *arguments):
    (folder / "ask.graph.yaml").write_text(GRAPH)
    (folder / "steps.py").write_text(STEPS)
    with (
        Server(folder, *arguments, env={"HOOK_SECRET": "the-senders-secret"}, unattended=True) as server,
        httpx.Client(
            base_url=server.url, headers=server.headers, trust_env=False, timeout=PATIENCE
        ) as client,
    ):
        yield server, client


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def deliver(client, key, secret="the-senders-secret"):
    return client.post("/hooks/ask", json={"id": key}, headers=bearing(secret))


def test_each_token_and_webhook_has_a_rate_of_its_own(tmp_path):
    with serving(tmp_path, "--rate-limit", "2") as (server, client):
        first, second = (server.add_token(name, "run") for name in ("first", "second"))
        chat = openai.OpenAI(base_url=f"{server.url}/v1", api_key=first, max_retries=0).chat.completions

        answers = [client.post("/api/threads", json=START, headers=bearing(first)) for _ in range(3)]
        assert [each.is_success for each in answers] == [True, True, False]
        assert answers[2].status_code == 429 and "2 a minute" in answers[2].json()["detail"]
        assert 1 <= int(answers[2].headers["Retry-After"]) <= 60
        with pytest.raises(openai.RateLimitError):
            chat.create(model="ask.graph.yaml", messages=[{"role": "user", "content": "Now?"}])
        assert client.post("/api/files", files={"file": b"x"}, headers=bearing(first)).status_code == 429
        assert client.get("/api/threads", headers=bearing(first)).json()["total"] == 2
        assert client.post("/api/threads", json=START, headers=bearing(second)).is_success

        assert [deliver(client, "stranger", "a guess").status_code for _ in range(3)] == [401] * 3
        assert [deliver(client, key).status_code for key in "abca"] == [202, 202, 429, 202]
        assert client.get("/api/threads").json()["total"] == 5


def test_a_refused_request_stores_none_of_its_files(tmp_path):
    (tmp_path / "read.graph.yaml").write_text(READING)
    data = b64encode(b"An order").decode()
    part = {"type": "file", "file": {"filename": "a.txt", "file_data": f"data:text/plain;base64,{data}"}}
    chat = {"model": "read.graph.yaml", "messages": [{"role": "user", "content": [part]}]}
    tool = {"name": "read", "arguments": {"scan": {"name": "a.txt", "base64": data}}}
    with serving(tmp_path, "--rate-limit", "1") as (server, client):
        client.headers.update(bearing(server.add_token("app", "run")))
        assert client.post("/api/threads", json=START).is_success

        assert client.post("/v1/chat/completions", json=chat).status_code == 429
        called = client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool})
        assert "1 a minute" in called.json()["result"]["content"][0]["text"]

        stored = client.get(f"/api/files/{sha256(b'An order').hexdigest()}", headers=server.headers)
        assert stored.status_code == 404


def test_a_full_queue_refuses_new_runs_until_there_is_room(tmp_path):
    (hold := tmp_path / "hold").touch()
    with serving(tmp_path, "--concurrency", "1", "--queue-limit", "2") as (_, client):

        def count(status):
            return client.get("/api/threads", params={"status": status}).json()["total"]

        client.post("/api/threads", json=START)
        until(lambda: count("running") == 1)
        answers = [client.post("/api/threads", json=START) for _ in range(3)] + [deliver(client, "a")]

        assert [each.status_code for each in answers] == [202, 202, 429, 429]
        assert all("Retry-After" in each.headers for each in answers[2:])
        hold.unlink()
        until(lambda: count("completed") == 3)
        assert deliver(client, "a").json()["repeated"] is False
