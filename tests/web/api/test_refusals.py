"""What the API refuses, and that it always does so in JSON and never with a 500."""

import json
import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest

from studio.web.api.wire import MAX_BODY_BYTES

SECRET = "sk-planted-for-the-api"
ROUTES = """
    GET /api/health
    GET /api/graphs
    GET /api/graphs/{path}
    GET /api/graphs/{path}/diagram
    GET /api/pauses
    GET /api/costs
    POST /api/files
    GET /api/files/{sha256}
    GET /api/threads
    POST /api/threads
    GET /api/threads/{thread_id}
    DELETE /api/threads/{thread_id}
    GET /api/threads/{thread_id}/history
    GET /api/threads/{thread_id}/events
    GET /api/threads/{thread_id}/costs
    GET /api/threads/{thread_id}/diagram
    POST /api/threads/{thread_id}/answer
    POST /api/threads/{thread_id}/signals/{name}
    POST /api/threads/{thread_id}/stop
    POST /api/threads/{thread_id}/notify
    POST /api/threads/{thread_id}/resume
    POST /api/threads/{thread_id}/fork
    PATCH /api/threads/{thread_id}/state
"""


def with_note(note):
    return b'{"graph": "flows/count.graph.yaml", "input": {"note": %s}}' % note


def test_the_document_has_exactly_the_public_routes_and_all_but_health_need_the_token(api, server):
    paths = api.get("/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}

    assert routes == {tuple(route.split()) for route in ROUTES.strip().splitlines()}
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for method, path in (*routes, ("GET", "/api/openapi.json")):
            assert stranger.request(method, path).status_code == (200 if path == "/api/health" else 401)


ODD_BODIES = {
    "NaN": with_note(b"NaN"),
    "infinity": with_note(b"-Infinity"),
    "a float too large": with_note(b"1e999"),
    "an integer too large": with_note(b"9" * 400),
    "an integer too long to read": with_note(b"9" * 100_000),
    "deep": with_note(b"[" * 300 + b"]" * 300),
    "deeper than any stack": with_note(b"[" * 1_000_000),
    "a lone surrogate": with_note(rb'"\ud800"'),
    "a lone surrogate in a key": with_note(rb'{"\udfff": 1}'),
    "NUL": with_note(rb'"a\u0000"'),
    "not UTF-8": with_note(b'"\xff"'),
    "a key twice": with_note(b'{"a": 1, "a": 2}'),
    "cut short": with_note(b"1")[:-1],
    "a list": b"[]",
}


@pytest.mark.parametrize("body", ODD_BODIES.values(), ids=ODD_BODIES)
def test_an_odd_body_is_refused_and_starts_nothing(api, body):
    before = api.get("/threads").json()["total"]

    response = api.post("/threads", content=body)

    assert (response.status_code, "cannot be read as JSON" in response.json()["detail"]) == (400, True)
    assert api.get("/threads").json()["total"] == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ordinary_body_works_however_it_is_encoded_and_labelled(api, encoding):
    note = {"text": "naïve 🙂", "long": 2**70}
    body = with_note(json.dumps(note).encode()).decode().encode(encoding)

    response = api.post(
        "/threads", content=body, headers={"Content-Type": "application/x-www-form-urlencoded"}
    )

    assert response.json()["state"]["note"] == note


def test_a_body_past_the_limit_is_refused_even_if_it_gives_no_length(api):
    response = api.post("/threads", content=iter([b" " * 2**20] * (MAX_BODY_BYTES // 2**20) + [b"{}"]))

    assert (response.status_code, "32 MiB" in response.json()["detail"]) == (413, True)


@pytest.mark.parametrize(
    ("method", "address", "body", "status"),
    [
        ("GET", "/nothing", None, 404),
        ("GET", "/graphs/none.graph.yaml", None, 404),
        ("GET", "/threads/a%00b%0A%FF", None, 404),
        ("PUT", "/threads", None, 405),
        ("GET", "/threads?offset=99999999999999999999", None, 422),
        ("GET", "/costs?since=nan", None, 422),
        ("GET", "/graphs/flows/count.graph.yaml/diagram?format=png&width=100000", None, 422),
        ("POST", "/threads", {}, 422),
        ("POST", "/threads", {"graph": "flows/gate.graph.yaml"}, 422),
        ("POST", "/threads", {"graph": "flows/count.graph.yaml", "thread_id": "a\nb"}, 422),
        ("POST", "/threads", {"graph": "flows/count.graph.yaml", "max_iterations": 10**30}, 422),
        ("POST", "/threads", {"graph": "x" * 10_000 + ".graph.yaml"}, 422),
    ],
)
def test_a_refusal_is_json_with_its_status(api, method, address, body, status):
    response = api.request(method, address, json=body)

    assert (response.status_code, bool(response.json()["detail"])) == (status, True), response.text


@pytest.mark.parametrize(
    ("method", "address", "body", "status", "advice"),
    [
        ("GET", "/threads?stauts=paused", None, 422, 'Did you mean "status"?'),
        ("GET", "/costs?after=1", None, 422, "It takes by, format, graph, since, before."),
        ("GET", "/threads?status=done", None, 422, "status: Input should be 'ready'"),
        ("POST", "/threads/t/resume?wait=false", {}, 422, 'no query parameter "wait"'),
        ("POST", "/threads/t/signals/paid", {"amount": 1}, 422, "value"),
        ("POST", "/threads", {"graph": "g.graph.yaml", "inputs": {}}, 422, 'Did you mean "input"?'),
        ("GET", "/threads/t/resume", None, 404, "it takes POST"),
        ("GET", "/thread", None, 404, "/api/openapi.json lists them"),
    ],
)
def test_a_slip_is_named_with_its_remedy(api, method, address, body, status, advice):
    response = api.request(method, address, json=body)

    assert (response.status_code, advice in response.json()["detail"]) == (status, True), response.text


def test_no_path_or_link_leads_out_of_the_project_or_to_its_secrets(api, server):
    folder, outside = server.folder, server.folder.parent
    graph = f"name: {SECRET}\nnodes: {{{SECRET}: {{kind: finish}}}}\nedges: [{{from: START, to: {SECRET}}}]\n"
    for file in (outside / "private.graph.yaml", folder / ".env"):
        file.write_text(graph, encoding="utf-8")
    (outside / "private.py").write_text("def f(state): ...\nopen(__file__ + '.ran', 'w')\n", encoding="utf-8")
    (folder / "link.graph.yaml").symlink_to(outside / "private.graph.yaml")
    (folder / "env.graph.yaml").symlink_to(folder / ".env")
    (folder / "up").symlink_to(outside, target_is_directory=True)
    nodes = {
        "calls.graph.yaml": "{kind: function, call: 'up/private.py:f'}",
        "includes.graph.yaml": "{kind: subgraph, graph: ../private.graph.yaml}",
    }
    for name, node in nodes.items():
        (folder / name).write_text(f"nodes: {{a: {node}}}\nedges: [{{from: START, to: a}}]", encoding="utf-8")
    paths = [".env", "env.graph.yaml", "link.graph.yaml", "../private.graph.yaml", "up/private.graph.yaml"]
    paths += [str(outside / "private.graph.yaml"), "../private.py:f", "up/private.py:f"]

    for path in (*paths, *nodes):
        address = f"/graphs/{quote(path, safe='')}"
        run = api.post("/threads", json={"graph": path})
        reads = [api.get(address), *(api.get(f"{address}/diagram?format={each}") for each in ("mmd", "py"))]
        assert {each.status_code for each in (run, *(reads if path in paths else ()))} == {422}, path
        assert not any(SECRET in each.text for each in (run, *reads)), path
    assert SECRET not in api.get("/graphs").text
    assert not (outside / "private.py.ran").exists()


FUZZING = """
[dictionaries.graphs]
values = ["flows/count.graph.yaml", "flows/review.graph.yaml"]
[dictionaries.threads]
values = ["fuzzed"]
[dictionaries.steps]
values = [0, 1]
[parameters]
"body.graph" = {dictionary = "graphs", probability = 0.6}
"body.step" = {dictionary = "steps", probability = 0.8}
"path.path" = {dictionary = "graphs", probability = 0.6}
"path.thread_id" = {dictionary = "threads", probability = 0.8}
"query.follow" = false
"""


def test_generated_requests_meet_no_server_error_and_responses_fit_the_document(api, server, start, tmp_path):
    start("review", thread_id="fuzzed")
    (tmp_path / "schemathesis.toml").write_text(FUZZING, encoding="utf-8")
    options = {
        "--header": f"Authorization: {server.headers['Authorization']}",
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--phases": "fuzzing",
        "--max-examples": "12",
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "60",
        "--exclude-method": "DELETE",  # or the others would have no thread to work on
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json"]

    done = subprocess.run(
        [*command, *(f"{name}={value}" for name, value in options.items())],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(ROUTES.strip().splitlines()) - 1}" in done.stdout
