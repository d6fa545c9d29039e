import gzip
import socket
import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest

from studio import END, START, StateGraph, Store
from studio.nodes import http_exchange
from tests.agents.graphs import failure, one_node
from tests.agents.loopback import LocalServer, QuietHandler

TOKEN = "planted-7Hq2-value"


class Site(QuietHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.server.last = {"query": query, "auth": self.headers["X-Auth"], "body": self.read_json()}
        match path:
            case "/echo":
                self.send_whole(200, {"method": self.command, **self.server.last})
            case "/latin":
                self.send_whole(200, "café".encode("latin-1"), "text/plain; charset=latin-1")
            case "/marked":
                self.send_whole(200, b'\xef\xbb\xbf{"a": 1}', "application/vnd.shop+json")
            case "/torn":
                self.send_whole(200, b'{"a": ')
            case "/image":
                self.send_whole(200, b"\x89PNG\0\0", "image/png")
            case "/bomb":
                self.send_whole(
                    200,
                    gzip.compress(b"a" * 2 * http_exchange.MAX_BYTES),
                    "text/plain",
                    Content_Encoding="gzip",
                )
            case "/go":
                self.send_whole(302, b"", Location=unquote(query) or "/go")
            case "/endless":
                self.start_stream("text/plain")
                while True:
                    self.send_chunk("a" * 100_000)
            case "/stall":
                self.start_stream("text/plain")
                self.close_connection = self.client_hangs_up()
            case _:
                self.send_whole(404, {"error": f"No {self.path} for {self.headers['X-Auth']}"})

    do_POST = do_GET


@pytest.fixture(scope="module")
def site():
    with LocalServer(Site) as server:
        yield server


def request(url, **fields):
    return one_node(None, **{"kind": "http", "url": url, "into": "reply", **fields})


def test_the_url_headers_and_body_are_templates_and_a_json_reply_is_parsed(site):
    runner = request(
        site.url + "/echo?q={{ word | urlencode }}",
        method="POST",
        headers={"X-Auth": "id {{ numbers[0] }}"},
        json={"numbers": "{{ numbers }}", "text": "say {{ word }}"},
    )

    assert runner.invoke({"word": 'a&"b', "numbers": [1, 2]}).state["reply"] == {
        "method": "POST",
        "query": "q=a%26%22b",
        "auth": "id 1",
        "body": {"numbers": [1, 2], "text": 'say a&"b'},
    }


@pytest.mark.parametrize(
    ("path", "reply"), [("/latin", "café"), ("/marked", {"a": 1}), ("/go?/latin", "café")]
)
def test_a_reply_is_read_as_its_server_declares_it(site, path, reply):
    assert request(site.url + path).invoke().state["reply"] == reply


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/nothing", 'answered 404 Not Found. {"error": "No /nothing'),
        ("/torn", "claims to be JSON"),
        ("/image", "(image/png) is not text"),
        ("/bomb", "larger than 10 MB"),
        ("/endless", "larger than 10 MB"),
        ("/go", "redirected more than 10 times"),
    ],
)
def test_a_reply_that_cannot_be_used_fails_the_node_with_the_cause(site, path, words):
    message = failure(request(site.url + path))

    assert f"GET {site.url}{path}: " in message and words in message


def test_a_reply_that_stalls_meets_the_time_limit(site, monkeypatch):
    monkeypatch.setattr(http_exchange, "SECONDS", 0.2)

    assert "no whole reply within 0.2 seconds" in failure(request(site.url + "/stall"))


def test_the_nodes_own_timeout_takes_the_timeout_edge(site):
    graph = StateGraph()
    graph.add_node("fetch", kind="http", url=site.url + "/stall", into="reply", timeout=0.2)
    graph.add_node("late", kind="set", values={"late": True})
    graph.add_edge(START, "fetch")
    graph.add_edge("fetch", "late", kind="timeout")
    graph.add_edge("late", END)

    assert graph.compile().invoke().state == {"late": True}


def test_a_server_that_is_down_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))

        assert "no connection" in failure(request(f"http://127.0.0.1:{deaf.getsockname()[1]}"))


def test_a_request_that_is_malformed_is_not_sent(site):
    before = site.connections

    assert "must start with http" in failure(request("notes.txt"))
    assert "line break" in failure(request(site.url, headers={"X-Auth": "{{ name }}"}), {"name": "a\r\nB: c"})
    assert "NO_SUCH_VALUE is not set" in failure(
        request(site.url, headers={"X-Auth": "{{ env.NO_SUCH_VALUE }}"})
    )
    assert site.connections == before


def test_a_variable_is_sent_but_never_stored_even_if_the_server_echoes_it(site, tmp_path):
    (tmp_path / ".env").write_text(f"SHOP={TOKEN}", encoding="utf-8")
    fields = {"headers": {"X-Auth": "{{ env.SHOP }}"}, "folder": tmp_path, "store": Store(tmp_path / "a.db")}

    reply = request(site.url + "/echo?key={{ env.SHOP }}", **fields).invoke().state["reply"]
    assert (site.last["auth"], reply["auth"], reply["query"]) == (TOKEN, "[SHOP]", "key=[SHOP]")

    message = failure(request(site.url + "/nothing?key={{ env.SHOP }}", **fields))
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        assert TOKEN not in message + "".join(database.iterdump())


def test_headers_follow_a_redirect_within_a_server_but_not_to_another(site):
    def auth_at(target):
        return request(f"{site.url}/go?{target}", headers={"X-Auth": "mine"}).invoke().state["reply"]["auth"]

    with LocalServer(Site) as other:
        assert (auth_at("/echo"), auth_at(f"{other.url}/echo")) == ("mine", None)
