"""The HTTP API of a server that hands its runs to the workers."""

import httpx2
import pytest

from tests.cluster.deployment import CHAIN, PATIENCE
from tests.live_server import Server
from tests.servers import PASSWORD, free_port
from tests.web.clients.test_mcp import call


def client_of(server):
    return httpx2.Client(
        base_url=f"{server.url}/api", headers=server.headers, timeout=PATIENCE, trust_env=False
    )


@pytest.fixture(scope="module")
def server(staffed):
    with Server(staffed.folder, "--db", staffed.db, "--temporal", staffed.address) as server:
        yield server
        assert "Traceback" not in server.log and PASSWORD not in server.log


@pytest.fixture(scope="module")
def api(server):
    with client_of(server) as client:
        yield client


def start(api, graph, thread_id, wait=True, **given):
    body = {"graph": f"{graph}.graph.yaml", "thread_id": thread_id, "input": given, "wait": wait}
    return api.post("/threads", json=body)


def test_a_run_is_approved_and_has_its_costs(api, staffed):
    assert start(api, "review", "approved").json()["status"] == "paused"
    assert [asking["thread_id"] for asking in api.get("/pauses").json()["items"]] == ["approved"]

    done = api.post("/threads/approved/answer", json={"choice": "approve"}).json()

    assert done["output"] == "A confidential draft. Published."
    staffed.worker.says("approved: completed")
    assert api.get("/threads/approved/costs").json()["total"] > 0


def test_an_openai_client_gets_the_reply_once_it_is_approved(api):
    def ask(*messages):
        body = {"model": "review.graph.yaml", "messages": messages}
        url = api.base_url.join("/v1/chat/completions")
        return api.post(url, json=body, headers={"Studio-Thread": "asked"}).json()["choices"][0]["message"]

    assert ask({"role": "user", "content": "tides"})["content"] == "The run waits for a person."
    api.post("/threads/asked/answer", json={"choice": "approve", "wait": False})
    assert ask()["content"] == "A confidential draft. Published."


def test_an_mcp_client_gets_the_thread_of_a_paused_run_and_later_its_output(server, api):
    thread = call(server, "review", topic="tides").structured_content["thread_id"]

    api.post(f"/threads/{thread}/answer", json={"choice": "approve"})

    assert call(server, "get_thread", thread_id=thread).content[0].text == "A confidential draft. Published."


def test_events_arrive_while_the_run_goes_and_stop_ends_it(api, staffed):
    start(api, "chain", "live", wait=False, gates={"b": "live"})
    with api.stream("GET", "/threads/live/events") as events:
        lines = events.iter_lines()
        assert any('"node_start"' in line and '"node":"b"' in line for line in lines)
        assert api.post("/threads/live/stop", json={}).json()["status"] == "stopped"
        assert "event: run_end" in list(lines)

    staffed.open("live")
    assert api.post("/threads/live/resume", json={}).json()["output"] == CHAIN


def test_a_fork_runs_on_a_worker_once_it_is_resumed(api, staffed):
    start(api, "chain", "parent")
    api.post("/threads/parent/fork", json={"step": 3, "thread_id": "fork"})

    assert api.post("/threads/fork/resume", json={}).json()["output"] == CHAIN
    assert staffed.path_of("fork") == ["d", "e"]


def test_a_caller_goes_on_waiting_while_the_run_changes_workers(api, staffed):
    start(api, "chain", "moved", wait=False, gates={"b": "moved"})
    staffed.reaches("moved", "b")
    with api.stream("GET", "/threads/moved/events") as events:
        staffed.worker.kill()
        staffed.becomes("moved", "ready")
        assert "moved" in [each["thread_id"] for each in api.get("/threads?status=ready").json()["items"]]
        staffed.open("moved")
        (staffed.worker,) = staffed.workers(1)

        assert '"status":"completed"' in events.read().decode().strip().split("\n\n")[-1]


def test_without_temporal_the_server_opens_says_so_and_loses_no_run(staffed):
    with (
        Server(
            staffed.folder, env={"STUDIO_DB": staffed.db, "STUDIO_TEMPORAL": f"127.0.0.1:{free_port()}"}
        ) as server,
        client_of(server) as api,
    ):
        refusal = start(api, "chain", "stranded")

    assert refusal.status_code == 503
    assert "cannot be reached" in refusal.text and "is stored" in refusal.text
    assert staffed.becomes("stranded", "completed").output == CHAIN


def test_a_server_without_temporal_runs_its_own_threads_and_none_of_the_workers(site):
    site.store("deadline", "theirs")
    (worker,) = site.workers(1)
    site.becomes("theirs", "paused")
    worker.kill()
    with Server(site.folder, "--db", site.db) as server, client_of(server) as api:
        site.becomes("theirs", "ready")
        start(api, "deadline", "ours")
        assert site.becomes("ours", "completed").output == "late"

    assert site.threads.summary("theirs").status == "ready"


def test_a_signal_and_a_deadline_each_wake_a_waiting_thread(api, staffed):
    assert start(api, "paid", "paid").json()["reason"] == "signal"

    api.post("/threads/paid/signals/payment", json={"value": 3})

    staffed.becomes("paid", "completed")
    assert api.get("/threads/paid").json()["state"] == {"amount": 3, "late": True}


def test_a_named_token_works_on_every_server_until_it_is_revoked(api, staffed):
    secret = staffed.studio("token", "add", "shop", "--can", "run", "--json").ends(0).json["token"]
    with (
        Server(staffed.folder, "--db", staffed.db, "--temporal", staffed.address, unattended=True) as second,
        httpx2.Client(
            headers={"Authorization": f"Bearer {secret}"}, timeout=PATIENCE, trust_env=False
        ) as shop,
    ):
        body = {"graph": "review.graph.yaml", "thread_id": "shops"}
        assert shop.post(f"{api.base_url}threads", json=body).json()["status"] == "paused"
        assert shop.get(f"{second.url}/api/threads").json()["total"] == 1
        with (
            shop.stream("GET", f"{api.base_url}threads/shops/events?follow=true") as here,
            shop.stream("GET", f"{second.url}/api/threads/shops/events?follow=true") as there,
        ):
            staffed.studio("token", "revoke", "shop").ends(0)
            assert b"revoked" in here.read() and b"revoked" in there.read()

    assert api.post("/threads/shops/answer", json={"choice": "approve"}).json()["status"] == "completed"
