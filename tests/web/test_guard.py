"""Nothing reaches the server without its token, under a foreign name, or from another site."""

import re

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from studio.web.app import MAX_BODY_BYTES
from tests.live_server import Server

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
SECRET = "sk-planted-in-dotenv"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    outside = tmp_path_factory.mktemp("guarded")
    folder = outside / "project"
    folder.mkdir()
    (folder / "a.graph.yaml").write_text("name: Inside\n", encoding="utf-8")
    (folder / ".env").write_text(f"KEY={SECRET}\nname: {SECRET}\n", encoding="utf-8")
    (outside / "private.graph.yaml").write_text(f"name: {SECRET}\n", encoding="utf-8")
    (folder / "link.graph.yaml").symlink_to(outside / "private.graph.yaml")
    (folder / "env.graph.yaml").symlink_to(folder / ".env")
    (folder / "up").symlink_to(outside, target_is_directory=True)
    with Server(folder) as server:
        yield server
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def addresses(server):
    """A page of each sort, the API, the socket's fallback, and every file that the editor's page loads."""
    page = httpx.get(f"{server.url}/graph/a.graph.yaml", headers=server.headers, trust_env=False, timeout=60)
    files = set(re.findall(r'"(/_(?:nicegui|studio)/[^"]+\.\w+)"', page.text))
    assert len(files) > 5
    return ["/", "/graph/a.graph.yaml", "/runs", "/api/graphs", "/favicon.ico", SOCKET + "polling", *files]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer"},
        {"Authorization": "Bearer é".encode()},
    ],
)
def test_nothing_is_served_without_the_token(stranger, addresses, headers):
    assert {stranger.get(address, headers=headers).status_code for address in addresses} == {401}
    assert stranger.post("/api/threads", headers=headers, json={}).status_code == 401


def test_a_wrong_token_in_the_address_or_cookie_is_refused(server, stranger):
    answer = stranger.get("/?token=wrong")
    assert (answer.status_code, answer.cookies) == (401, {})
    assert "address that it printed" in answer.text
    assert stranger.get("/", headers={"Cookie": f"studio_token_{server.port}=wrong"}).status_code == 401


def test_only_a_browser_is_refused_with_a_page_which_is_the_same_everywhere(stranger):
    def kind(answer):
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
        return answer.headers["content-type"].partition(";")[0]

    html = {"Accept": "text/html,*/*;q=0.8"}
    page = stranger.get("/graph/a.graph.yaml?thread=t", headers=html)

    assert kind(page) == "text/html"
    assert page.text == stranger.get("/nothing", headers=html).text
    assert "Inside" not in page.text
    assert kind(stranger.get("/api/graphs", headers=html)) == "application/json"
    assert kind(stranger.get("/")) == "text/plain"


def test_the_token_is_traded_for_a_cookie_that_scripts_and_other_sites_cannot_use(server, stranger):
    answer = stranger.get(f"/graph/a.graph.yaml?thread=t&token={server.token}")

    assert (answer.status_code, answer.headers["location"]) == (303, "/graph/a.graph.yaml?thread=t")
    assert {"httponly", "samesite=strict"} <= set(answer.headers["set-cookie"].lower().split("; "))
    page = stranger.get("/graph/a.graph.yaml")
    assert "Inside" in page.text
    assert server.token not in page.text


def test_the_trade_never_redirects_to_another_host(server, stranger):
    answer = stranger.get(f"{server.url}//elsewhere.invalid/?token={server.token}")
    assert answer.headers["location"] == "/elsewhere.invalid/"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "127.0.0.1.elsewhere.invalid"},
        {"Host": "elsewhere.invalid@127.0.0.1"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_even_the_token_is_refused_from_a_foreign_host_or_origin(server, stranger, addresses, headers):
    answers = {stranger.get(address, headers=server.headers | headers).status_code for address in addresses}
    assert answers == {403}


def test_the_socket_needs_the_token_and_our_origin(server):
    def opens(origin, headers):
        address = f"ws://127.0.0.1:{server.port}{SOCKET}websocket"
        try:
            with connect(address, origin=origin, additional_headers=headers, proxy=None) as socket:
                return "sid" in socket.recv(timeout=60)
        except InvalidStatus:
            return False

    assert opens(server.url, server.headers)
    assert not opens(server.url, {})
    assert not opens("http://elsewhere.invalid", server.headers)


def test_pages_may_load_nothing_from_outside_and_may_not_be_framed(server, stranger):
    policy = stranger.get("/", headers=server.headers).headers["content-security-policy"]
    assert {"default-src 'self'", "img-src 'self' data: blob:", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )


def test_a_body_past_the_limit_is_refused(server, stranger):
    answer = stranger.post("/api/threads", headers=server.headers, content=b" " * (MAX_BODY_BYTES + 1))
    assert (answer.status_code, "32 MiB" in answer.json()["detail"]) == (413, True)


@pytest.mark.parametrize(
    "path",
    [
        "%2E%2E/private.graph.yaml",
        "..%2Fprivate.graph.yaml",
        "..%5Cprivate.graph.yaml",
        "link.graph.yaml",
        "up/private.graph.yaml",
        "env.graph.yaml",
        ".env",
        ".env:graph",
        "a%00.graph.yaml",
        "{outside}/private.graph.yaml",
    ],
)
def test_no_path_or_link_leads_out_of_the_project_or_to_its_secrets(server, stranger, path):
    answer = stranger.get("/graph/" + path.format(outside=server.folder.parent), headers=server.headers)
    assert answer.status_code == 404
    assert SECRET not in answer.text


def test_the_home_page_lists_nothing_from_outside(server, stranger):
    page = stranger.get("/", headers=server.headers).text
    assert "Inside" in page
    assert SECRET not in page
