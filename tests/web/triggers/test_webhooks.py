"""POST /hooks/NAME, on two servers that share a database."""

import hmac
import json
import re
import socket
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from studio.errors import InputError
from studio.service.workspace.moves import Moves
from tests.live_server import PATIENCE, Server, until

FORM = "application/x-www-form-urlencoded"


def hook(site, name, settings="input: {body: body}", variable="HOOK_SECRET", **graph):
    return site.write(name, f"{{webhook: {name}, secret_env: {variable}, {settings}}}", **graph)


def post(site, name, body=None, *, to=0, headers=None, proof=None, **request):
    proof = {"Authorization": f"Bearer {site.secret}"} if proof is None else proof
    url = f"{site.servers[to].url}/hooks/{name}"
    return site.client.post(url, json=body, headers=proof | (headers or {}), **request)


def state_after(site, answer):
    assert answer.status_code == 202, answer.text
    return site.becomes(answer.json()["thread_id"], "completed").state


def signed(secret, content, delivery="msg_1", age=timedelta()):
    time = datetime.now(UTC) - age
    signature = Webhook(secret).sign(delivery, time, content)
    return {
        "webhook-id": delivery,
        "webhook-timestamp": str(int(time.timestamp())),
        "webhook-signature": signature,
    }


def as_github(secret, content):
    return {"X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), content, 'sha256').hex()}"}


def as_svix(secret, content):
    return {name.replace("webhook", "svix"): text for name, text in signed(secret, content, "svix").items()}


def as_stripe(secret, content, age=timedelta()):
    time = int((datetime.now(UTC) - age).timestamp())
    signature = hmac.digest(secret.encode(), b"%d.%b" % (time, content), "sha256").hex()
    return {"Stripe-Signature": f"t={time},v1={'0' * 64},v1={signature},v0={'1' * 64}"}


def as_password(secret):
    return {"Authorization": f"Basic {b64encode(f'any:{secret}'.encode()).decode()}"}


def test_each_kind_of_proof_admits_and_none_is_stored(site):
    hook(site, "proofs", "input: {name: body.name, headers: headers, query: query}")
    content = '{ "name":  "Zoë" }\n'.encode()
    proofs = [sign(site.secret, content) for sign in (signed, as_svix, as_github, as_stripe)]
    for proof in (*proofs, as_password(site.secret), None):
        sent = {"Origin": "https://shop.example", "X-Event": "new", "X-Token": site.secret}
        answer = post(site, "proofs?page=2", content=content, proof=proof, headers=sent)
        state = state_after(site, answer)
        assert (state["name"], state["query"], state["headers"]["x-event"]) == ("Zoë", {"page": "2"}, "new")
        assert not [name for name in state["headers"] if re.search("authorization|signature|token", name)]
    assert [thread.via for thread in site.threads("proofs")] == ["trigger go"] * 6


def test_a_wrong_proof_starts_nothing(site):
    hook(site, "wrong")
    for proof in (
        {},
        site.servers[0].headers,
        {"Authorization": "Bearer é".encode()},
        signed(site.secret, b"another body"),
        signed(site.secret, b"{}", age=timedelta(hours=1)),
        signed(site.secret, b"{}") | {"webhook-signature": "nonsense", "webhook-timestamp": "nan"},
        as_github("another secret", b"{}"),
        as_svix(site.secret, b"another body"),
        as_stripe(site.secret, b"another body"),
        as_stripe(site.secret, b"{}", age=timedelta(hours=1)),
        {"Stripe-Signature": "t=nan,v1"},
        as_password("another secret"),
        {"Authorization": "Basic é".encode()},
    ):
        assert post(site, "wrong", content=b"{}", proof=proof).status_code == 401
    assert (site.threads("wrong"), site.standing("wrong").last.outcome) == ([], "refused")


@pytest.mark.parametrize("variable", ["EMPTY_SECRET", "UNSET_SECRET"])
def test_with_no_secret_nobody_is_admitted(site, variable):
    hook(site, variable, variable=variable)
    for proof in ({"Authorization": "Bearer"}, {"Authorization": "Bearer None"}, as_github("", b"{}")):
        assert post(site, variable, content=b"{}", proof=proof).status_code == 401
    assert f"{variable} is not set" in site.standing(variable).last.why


def test_the_payload_is_the_senders_own(site):
    hook(site, "shapes")
    for request, body in (
        ({"body": [1, {"a": None}]}, [1, {"a": None}]),
        ({"body": "nul \0"}, "nul \0"),
        ({"data": {"to": ["a", "b"], "text": "é &"}}, {"to": ["a", "b"], "text": "é &"}),
        ({"content": '{"a": 1}', "headers": {"Content-Type": FORM}}, {"a": 1}),
        ({"content": b"caf\xe9", "headers": {"Content-Type": "text/plain; charset=latin-1"}}, "café"),
        ({"data": {"payload": '{"a": 1}'}, "headers": {"X-GitHub-Event": "push"}}, {"a": 1}),
        ({"data": {"payload": '{"a": 1}'}}, {"payload": '{"a": 1}'}),
        (
            {"content": "a=caf%E9", "headers": {"Content-Type": f"{FORM}; charset=windows-1252"}},
            {"a": "café"},
        ),
        ({"files": {"prénom": (None, "Zoë\r\n"), "none": ("", b"")}}, {"prénom": "Zoë\r\n", "none": ""}),
        ({}, None),
    ):
        assert state_after(site, post(site, "shapes", **request))["body"] == body

    scan = bytes(range(256)) + b"\r\n\r"
    form = state_after(site, post(site, "shapes", data={"to": "Zoë"}, files={"scan": ("é.bin", scan)}))[
        "body"
    ]
    assert (form["to"], form["scan"]["name"]) == ("Zoë", "é.bin")
    assert site.api("GET", f"/files/{form['scan']['sha256']}").content == scan


def test_a_payload_that_does_not_fit_is_refused_and_keeps_its_key_free(site):
    hook(site, "unfit", "key: body.id, input: {n: body.n}", more="state: {n: {type: integer}, done: {}}")
    for content, words in (
        ("{", "cannot be read as JSON"),
        ("[" * 10**5, "cannot be read as JSON"),
        (b"\xff", "is not text"),
        ('{"n": 1}', 'no key "id"'),
        ('{"id": null, "n": 1}', "is null"),
        ('{"id": "", "n": 1}', "cannot tell one event from another"),
        ('{"id": 1, "n": "many"}', "integer"),
    ):
        answer = post(site, "unfit", content=content, headers={"Content-Type": "application/json"})
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
        assert words in site.standing("unfit").last.why
    assert post(site, "unfit", content="x", headers={"Content-Type": "text/plain; a*"}).status_code == 422
    assert state_after(site, post(site, "unfit", {"id": 1, "n": 2}))["n"] == 2


def test_a_key_has_one_thread_whatever_becomes_of_it(site):
    file = hook(site, "once", "key: body.id", node="{kind: set, values: {n: 1 / 0}}")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: post(site, "once", {"id": 7}, to=n % 2).json(), range(16)))
    (thread,) = site.threads("once")
    assert {answer["thread_id"] for answer in answers} == {thread.thread_id}
    assert sum(not answer["repeated"] for answer in answers) == 1

    site.becomes(thread.thread_id, "failed")
    failed, repeat = site.threads("once"), {"thread_id": thread.thread_id, "repeated": True}
    assert (post(site, "once", {"id": "7"}).json(), site.threads("once")) == (repeat, failed)

    site.api("DELETE", f"/threads/{thread.thread_id}")
    file.rename(site.folder / "moved.graph.yaml")
    assert (post(site, "once", {"id": 7}).json(), site.threads("moved")) == (repeat, [])


def test_with_no_key_the_senders_delivery_id_counts(site):
    hook(site, "ids")
    for delivery in ("a", "b", "a"):
        post(site, "ids", content=b"{}", proof=signed(site.secret, b"{}", delivery)).raise_for_status()
        post(site, "ids", {}, headers={"X-GitHub-Delivery": f"github-{delivery}"}).raise_for_status()
    assert len(site.threads("ids")) == 4


def test_a_sender_is_told_to_come_back_while_the_project_is_at_fault(site):
    file = hook(site, "later")
    assert post(site, "later", {}).status_code == 202
    file.write_text("nodes: [", encoding="utf-8")
    answer = post(site, "later", {})
    assert (answer.status_code, "graph.yaml" in answer.text) == (503, False)

    hook(site, "later")
    rival = site.write("rival", "{webhook: later, secret_env: HOOK_SECRET}")
    until(lambda: post(site, "later", {}).status_code == 503)
    assert "also in rival.graph.yaml" in site.standing("later").last.why

    rival.unlink()
    assert post(site, "later", {}).status_code == 202
    hook(site, "later", "enabled: false")
    assert post(site, "later", {}).status_code == 404


def test_firings_follow_a_graph_that_is_renamed_and_end_in_the_trash(site):
    hook(site, "before")
    first = post(site, "before", {}).json()["thread_id"]
    moves = Moves(site.studio.project, site.studio.database)
    moves.finish(moves.rename("before.graph.yaml", "renamed"))
    second = post(site, "before", {}).json()["thread_id"]
    assert [firing.thread_id for firing in site.standing("renamed").firings] == [second, first]

    moves.delete("renamed.graph.yaml")
    assert post(site, "before", {}).status_code == 404


def test_a_large_body_is_refused_before_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site.servers[0].port), PATIENCE) as connection:
        connection.sendall(b"POST /hooks/any HTTP/1.1\r\nHost: localhost\r\nContent-Length: 6000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert post(site, "any", content=(b"x" * 2**20 for _ in range(6))).status_code == 413


def test_the_editor_fires_nothing_and_can_try_a_trigger(site, tmp_path):
    text = hook(site, "tried", "key: body.id, input: {to: body.email}").read_text(encoding="utf-8")
    (tmp_path / "tried.graph.yaml").write_text(text, encoding="utf-8")
    with Server(tmp_path, env={"HOOK_SECRET": site.secret}) as editor:
        answer = site.client.post(f"{editor.url}/hooks/tried")
    assert (answer.status_code, "studio serve" in answer.text) == (404, True)

    graph, sample = site.studio.project.read_graph("tried.graph.yaml"), site.studio.triggers.sample
    made = sample(graph, "go", body=json.dumps({"id": 1, "email": "a@example.com"}).encode())
    assert (made.input, made.key) == ({"to": "a@example.com"}, "1")
    with pytest.raises(InputError, match='no key "email"'):
        sample(graph, "go", body={"id": 1})
