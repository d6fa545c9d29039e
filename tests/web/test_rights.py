"""Every route, page and socket event, with every kind of token.

The routes and events are found in the application itself, so a new one fails here until it has a line below.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from nicegui import __version__
from websockets.exceptions import InvalidStatus

from tests.live_server import PATIENCE, Server, until
from tests.web.walking import (
    CALLERS,
    FILES,
    GRAPH,
    HIDDEN,
    SOCKET,
    Callers,
    Page,
    socket_of,
)

# `owner` and `stranger` may run. `limited` may view, answer and run the graph, and `elsewhere` another.
UNKNOWN = {"none", "wrong", "revoked"}
EDITORS = {"edit", "server"}
VIEW_ALL = EDITORS | {"view"}
VIEW_IT = VIEW_ALL | {"limited"}
VIEW_SOME = VIEW_IT | {"elsewhere"}
READ_IT = VIEW_IT | {"owner"}
CONTINUE_IT = EDITORS | {"owner"}
START_IT = EDITORS | {"owner", "stranger", "limited"}
START_SOME = START_IT | {"elsewhere"}
LIST_IT = VIEW_IT | START_IT
LIST_SOME = VIEW_SOME | START_SOME
ANSWER_IT = EDITORS | {"answer", "limited"}
ANSWER_SOME = ANSWER_IT | {"elsewhere"}
SEE_ITS_FILE = READ_IT | ANSWER_IT | {"link"}
TOKENS = LIST_SOME | {"answer"}
HOLDERS = TOKENS | {"link"}


@dataclass
class Open:
    """To whom a request is open, and the status that they get."""

    to: set[str]
    address: str | None = None  # by default, the route's own path
    status: int = 200
    request: dict = field(default_factory=dict)
    changes: bool = False  # the thread, so each who may do it gets a new one
    unseen: set[str] = field(default_factory=set)  # by these, who are told that there is no such thing


def post(to, body=None, status=200, **more):
    return Open(to, status=status, request={"json": body or {}}, **more)


THREAD = "/api/threads/{thread_id}"
NICEGUI = f"/_nicegui/{__version__}"
MODEL = Open(LIST_IT, unseen={"elsewhere"})
MESSAGE = {"model": GRAPH, "messages": [{"role": "user", "content": "Hello"}]}
ROUTES = {
    **{
        f"{method} {path}": Open(UNKNOWN | TOKENS)
        for method in ("GET", "HEAD")
        for path in ("/health", "/api/health")
    },
    "GET /api/openapi.json": Open(LIST_SOME),
    "HEAD /api/openapi.json": Open(LIST_SOME),
    "GET /api/graphs": Open(LIST_SOME),
    "GET /api/graphs/{path}": Open(VIEW_IT),
    "GET /api/graphs/{path}/diagram": Open(VIEW_IT),
    "GET /api/pauses": Open(VIEW_SOME | ANSWER_SOME),
    "GET /api/costs": Open(LIST_SOME, "/api/costs?by=thread"),
    "POST /api/files": Open(
        START_SOME | ANSWER_SOME, status=201, request={"files": {"file": ("a.txt", b"A text")}}
    ),
    "GET /api/files/{sha256}": Open(SEE_ITS_FILE),
    "GET /api/threads": Open(LIST_SOME),
    "POST /api/threads": post(START_IT, {"graph": GRAPH, "input": {"message": "Hello"}}),
    f"GET {THREAD}": Open(READ_IT),
    f"GET {THREAD}/history": Open(READ_IT),
    f"GET {THREAD}/events": Open(READ_IT),
    f"GET {THREAD}/costs": Open(READ_IT),
    f"GET {THREAD}/diagram": Open(VIEW_IT),
    f"POST {THREAD}/answer": post(ANSWER_IT, {"choice": "approve"}, changes=True),
    f"POST {THREAD}/resume": post(CONTINUE_IT, changes=True),
    f"POST {THREAD}/stop": post(CONTINUE_IT, changes=True),
    f"POST {THREAD}/signals/{{name}}": post(CONTINUE_IT, changes=True),
    f"POST {THREAD}/notify": post(EDITORS),
    f"POST {THREAD}/fork": post(EDITORS, {"step": 0}, 201),
    f"PATCH {THREAD}/state": post(EDITORS, {"updates": {"message": "Bye"}}, changes=True),
    f"DELETE {THREAD}": Open(EDITORS, status=204, changes=True),
    # Other programs. A webhook needs no token, so all learn that the editor takes none.
    "POST /hooks/{name}": post(UNKNOWN | TOKENS, status=404, address="/hooks/order"),
    "GET /v1/models": Open(LIST_SOME),
    "HEAD /v1/models": Open(LIST_SOME),
    "GET /v1/models/{path}": MODEL,
    "HEAD /v1/models/{path}": MODEL,
    "POST /v1/chat/completions": post(START_IT, MESSAGE),
    # Pages
    "GET /": Open(TOKENS),
    "GET /graph/{path}": Open(LIST_IT),
    "GET /approvals": Open(ANSWER_SOME),
    "GET /run": Open(READ_IT, "/run?thread={thread_id}"),
    "GET /runs": Open(LIST_SOME),
    "GET /runs/compare": Open(VIEW_IT, "/runs/compare?a={thread_id}&b={thread_id}"),
    "GET /batches": Open(VIEW_ALL),
    "GET /batches/new": Open(EDITORS),
    "GET /batch": Open(VIEW_SOME, "/batch?name=rows"),  # `elsewhere` reads that there is no such batch
    "GET /evals": Open(VIEW_ALL),
    "GET /evals/{path}": Open(VIEW_ALL, "/evals/desk.eval.yaml"),
    "GET /costs": Open(VIEW_SOME),
    "GET /chat": Open(START_SOME),
    "GET /chat/{path}": Open(START_IT),
    "GET /answer/{secret}": Open(UNKNOWN | TOKENS, "{link}"),  # Its address is all that counts.
    # What pages load
    "GET /_studio/files/{sha256}": Open(
        SEE_ITS_FILE, "/_studio/files/{sha256}?name=a.txt&media_type=text/plain"
    ),
    "GET /_studio/picture.svg": Open(VIEW_IT, "/_studio/picture.svg?kind=graph&name={path}&theme=dark"),
    "GET /_studio/*.css": Open(HOLDERS, "{styles}"),
    "ANY /_nicegui/*/static/{path}": Open(HOLDERS, f"{NICEGUI}/static/nicegui.js"),
    "GET /_nicegui/*/components/{key}": Open(HOLDERS, f"{NICEGUI}/components/none", 404),
    "GET /_nicegui/*/dynamic_resources/{name}": Open(HOLDERS, f"{NICEGUI}/dynamic_resources/none", 404),
    "GET /_nicegui/*/esm/{key}/{path}": Open(HOLDERS, f"{NICEGUI}/esm/none/none", 404),
    "GET /_nicegui/*/libraries/{key}": Open(HOLDERS, f"{NICEGUI}/libraries/none", 404),
    "GET /_nicegui/*/resources/{key}/{path}": Open(HOLDERS, f"{NICEGUI}/resources/none/none", 404),
    "ANY /_nicegui_ws/{path}": Open(HOLDERS, f"{SOCKET}polling"),
    "ANY /{path}": Open(EDITORS, "/a/page/that/has/declared/nothing", 404),
}
# No router lists these.
UNROUTED = {
    "POST /mcp": post(LIST_SOME, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    "GET /favicon.ico": Open(TOKENS),
    "GET /_studio/ticket": Open(TOKENS, status=204),
}
EVENTS = {
    "event": {"id": -1, "listener_id": "none"},
    "javascript_response": {"request_id": "none"},
    "ack": {"next_message_id": 0},
    "log": {"level": "debug", "message": "Hello"},
}


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rights")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    with (
        Server(
            folder,
        ) as server,
        Callers(server) as callers,
    ):
        batch = [sys.executable, "-m", "studio", "batch", GRAPH, "rows.csv", "--name", "rows"]
        assert subprocess.run(batch, cwd=folder, capture_output=True, check=False).returncode == 3
        callers.styles = re.search(r"/_studio/\w+\.css", callers["server"].get("/runs").text)[0]
        yield callers


def ask(callers, who, route, thread):
    method, path = route.split()
    expected = (ROUTES | UNROUTED)[route]
    names = {"thread_id": thread["thread_id"], "path": GRAPH, "sha256": callers.file["sha256"]}
    address = (expected.address or path).format(
        **names, name="payment", link=callers.link, styles=callers.styles
    )
    if (who, address) == ("link", "/"):  # which is the link itself
        address = "/home"
    method = method.replace("ANY", "GET")
    return callers[who].request(method, address, follow_redirects=True, **expected.request)


def stored(callers):
    """All that a caller could change, once no run goes on. A fork stays ready."""
    going = "/api/threads?status=running&status=ready"
    until(lambda: all(thread["parent"] for thread in callers["server"].get(going).json()["items"]))
    lists = [
        callers["server"].get(f"/api/{each}").json() for each in ("threads", "pauses", "pauses?settled=true")
    ]
    return lists, {
        file.name: file.read_bytes() for file in callers.server.folder.glob("*.*") if file.is_file()
    }


def page_of(callers, who):
    return Page(
        callers[who].get(callers.server.url + callers.link if who == "link" else "/", follow_redirects=True)
    )


def test_every_route_and_socket_event_has_an_expectation(tmp_path):
    command = [sys.executable, "-m", "tests.web.discovery", tmp_path]
    found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2], timeout=3 * PATIENCE))

    assert set(found["routes"]) == set(ROUTES)
    assert set(found["events"]) == {"connect", "handshake", "disconnect", *EVENTS}


@pytest.mark.parametrize("route", ROUTES | UNROUTED)
def test_a_route_is_open_to_those_with_the_right_and_no_others(callers, route):
    expected, thread = (ROUTES | UNROUTED)[route], callers.thread
    refusals = dict.fromkeys(UNKNOWN, 401) | dict.fromkeys(expected.unseen, 404)
    if "/files/" not in route:
        refusals["link"] = 404
    before, logged = stored(callers), len(callers.server.log)

    responses = {who: ask(callers, who, route, thread) for who in CALLERS if who not in expected.to}
    assert stored(callers) == before
    for who in sorted(expected.to):
        responses[who] = ask(callers, who, route, callers.new_thread() if expected.changes else thread)

    assert {who: response.status_code for who, response in responses.items()} == {
        who: expected.status if who in expected.to else refusals.get(who, 403) for who in CALLERS
    }
    assert {who for who, response in responses.items() if HIDDEN in response.text} <= READ_IT
    if expected.address != "{link}":
        assert thread["thread_id"] not in responses["stranger"].text + responses["elsewhere"].text
        assert GRAPH not in responses["elsewhere"].text or "{path}" in route
    assert "Traceback" not in callers.server.log[logged:]


@pytest.mark.parametrize("who", sorted(UNKNOWN))
def test_no_socket_opens_without_a_token(callers, who):
    with pytest.raises(InvalidStatus), socket_of(callers[who]):
        pass


def test_each_socket_event_reaches_only_a_page_of_the_same_caller(callers):
    pages = {who: page_of(callers, who) for who in HOLDERS}

    for who in HOLDERS:
        with socket_of(callers[who]) as socket:
            for event, message in ({"handshake": {}} | EVENTS).items():
                reached = {
                    whose for whose, page in pages.items() if socket.emit(event, page.handshake | message)
                }
                assert reached == {who}, event
    for who in HOLDERS - {"server"}:
        with socket_of(callers[who], **pages["server"].handshake, implicit_handshake="true") as socket:
            assert not socket.is_connected


def click_everything(callers, who, routes):
    clicks = 0
    for route in routes:
        if who in ROUTES[route].to:
            page = Page(ask(callers, who, route, callers.thread))
            with socket_of(callers[who]) as socket:
                assert socket.emit("handshake", page.handshake)
                clicks += socket.click_everything(page, rounds=3)
    return clicks


PAGES = [route for route in ROUTES if re.match(r"GET /(?!api|v1|health|_|answer)", route)]


def test_no_click_on_any_page_changes_anything_for_a_token_that_may_only_view(callers):
    before = stored(callers)

    assert click_everything(callers, "view", PAGES)

    assert stored(callers) == before


@pytest.mark.parametrize("who", ["stranger", "elsewhere"])
def test_no_click_on_any_page_changes_a_thread_that_is_out_of_the_tokens_reach(callers, who):
    address = f"/api/threads/{callers.thread['thread_id']}"
    before = callers["server"].get(address).json(), stored(callers)[1]

    assert click_everything(callers, who, PAGES)

    assert (callers["server"].get(address).json(), stored(callers)[1]) == before


def test_the_same_clicks_do_change_things_for_a_token_that_may_edit(callers):
    """It comes last, since it stops the thread that the others share."""
    before = stored(callers)

    until(lambda: click_everything(callers, "edit", ["GET /runs"]) and stored(callers) != before)
