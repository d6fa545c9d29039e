"""`POST /api/files`, and what becomes of an upload."""

import http.client
import os
from contextlib import closing
from hashlib import sha256

import pytest

from studio.web.api.wire import MAX_BODY_BYTES

GRAPH = """
state: {scan: {type: file}, copy: {type: file}}
nodes: {turn: {kind: function, call: 'turning.py:turn'}}
edges: [{from: START, to: turn}]
"""
STEPS = """
def turn(state, ctx):
    return {"copy": ctx.files.save(ctx.files.read(state.scan)[::-1], "turned.bin")}
"""


@pytest.fixture
def graph(server):
    files = {server.folder / "flows/turn.graph.yaml": GRAPH, server.folder / "flows/turning.py": STEPS}
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    yield "flows/turn.graph.yaml"
    for path in files:
        path.unlink()


def test_an_upload_reaches_a_worker_and_goes_with_its_thread(api, start, graph):
    content = os.urandom(MAX_BODY_BYTES + 1)
    response = api.post("/files", files={"file": ("../März.PDF", content, "text/html")})
    digest = sha256(content).hexdigest()
    value = {"name": "März.PDF", "media_type": "application/pdf", "size": len(content), "sha256": digest}
    assert (response.status_code, response.json()) == (201, value)

    address, thread = start("turn", {"scan": value})
    copy = f"/files/{thread['state']['copy']['sha256']}"
    assert api.get(copy).content == content[::-1]

    api.delete(address)
    assert (api.get(copy).status_code, api.get(f"/files/{digest}").status_code) == (404, 404)
    refusal = api.post("/threads", json={"graph": graph, "input": {"scan": value}})
    assert (refusal.status_code, "is not in this store" in refusal.text) == (422, True)


def test_a_path_is_never_read_from_the_servers_disk(api, server, graph):
    for path in (str(server.folder / graph), f"@{graph}"):
        response = api.post("/threads", json={"graph": graph, "input": {"scan": path}})
        assert (response.status_code, "POST /api/files" in response.text) == (422, True)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {"file": "a.pdf"}}, 422),
        ({"data": {"file": "a.pdf"}}, 422),
        ({"files": {"scan": ("a.pdf", b"a")}}, 422),
        ({"files": [("file", ("a.pdf", b"a")), ("file", ("b.pdf", b"b"))]}, 422),
        ({"content": b"torn", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 400),
        ({"files": {"file": ("a.pdf", b"a")}, "headers": {"Origin": "http://elsewhere.test"}}, 403),
    ],
)
def test_a_request_that_is_not_one_file_of_ours_is_refused(api, request_, status):
    response = api.post("/files", **request_)

    assert (response.status_code, bool(response.json()["detail"])) == (status, True), response.text


def test_a_file_past_the_limit_is_refused_before_it_is_sent(server):
    headers = {
        **server.headers,
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": "300000000",
    }
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", "/api/files", headers=headers)
        response = connection.getresponse()

        assert (response.status, b"over 200 MB" in response.read()) == (413, True)
