"""Model calls and `http` nodes keep their connections between runs, and nothing else."""

import socket
import time

import pytest

from studio import Agent
from studio.agents.network import connections
from tests.agents.graphs import failure, one_node, outcomes
from tests.agents.loopback import Loopback
from tests.live_server import until


class Forgetful(Loopback):
    """A model and a site in one. It sets cookies, and can close a connection at an awkward moment."""

    def __init__(self):
        super().__init__()
        self.heard, self.sockets, self.hang_ups = [], [], 0
        self.RequestHandlerClass = self._handler(self.RequestHandlerClass)

    def _handler(server, model):
        class Handler(model):
            def do_POST(self):
                server.heard.append(self.headers)
                server.sockets.append(self.connection)
                if server.hang_ups:
                    server.hang_ups -= 1
                    self.close_connection = True
                elif self.path.startswith("/v1"):
                    super().do_POST()
                elif self.path == "/login":
                    self.send_whole(302, b"", Location="/")
                else:
                    self.read_json()
                    self.send_whole(200, "Hi")

            def end_headers(self):
                self.send_header("Set-Cookie", "session=private; Path=/")
                super().end_headers()

            do_GET = do_POST

        return Handler

    def plan(self, kind, path="/", **fields):
        """A new plan, whose one node is a `model` call or an HTTP request with that method."""
        if kind == "model":
            self.will("Hi")
            return one_node(self.agent())
        return one_node(
            None, **{"kind": "http", "method": kind, "url": self.url + path, "into": "reply", **fields}
        )

    def is_closed(self):
        return all(each.fileno() < 0 for each in self.sockets)


@pytest.fixture
def site():
    with Forgetful() as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    """The seconds that connections count, which pass only when a test adds to them."""
    now = [time.time()]
    monkeypatch.setattr(connections, "time", lambda: now[0])
    return now


def test_every_provider_keeps_one_connection_for_all_plans(server, provider):
    server.will("One", "Two", "Three")

    replies = [one_node(server.agent(provider)).invoke().state["reply"] for _ in range(3)]

    assert (replies, server.connections) == (["One", "Two", "Three"], 1)


def test_model_calls_and_requests_share_a_connection_but_no_cookie_or_credential(site, clock, monkeypatch):
    monkeypatch.setattr("studio.nodes.http_exchange.SKIP_SECONDS", 60)
    site.plan("GET", url=site.url.replace("//", "//ann:secret@"), into=None).invoke()
    for kind in ("model", "model", "POST", "GET"):
        site.plan(kind).invoke()

    assert site.connections == 1
    assert [headers["Cookie"] for headers in site.heard] == [None] * 5
    assert [headers.get("Authorization", "")[:6] for headers in site.heard] == [
        "Basic ",
        "Bearer",
        "Bearer",
        "",
        "",
    ]


def test_a_cookie_lasts_for_the_redirects_of_its_own_request(site):
    site.plan("GET", "/login").invoke()
    site.plan("GET").invoke()

    assert [headers["Cookie"] for headers in site.heard] == [None, "session=private", None]


@pytest.mark.parametrize(
    ("kind", "pause", "opened"), [("model", 120, 1), ("GET", 120, 1), ("POST", 120, 2), ("model", 3600, 2)]
)
def test_a_connection_outlasts_a_pause_where_that_is_safe(site, clock, kind, pause, opened):
    site.plan(kind).invoke()
    clock[0] += pause
    site.plan(kind).invoke()

    assert site.connections == opened


@pytest.mark.parametrize("kind", ["model", "GET", "POST"])
def test_a_connection_that_the_server_closed_meanwhile_fails_no_call(site, clock, kind):
    site.plan(kind).invoke()
    site.sockets[0].shutdown(socket.SHUT_RDWR)
    until(site.is_closed)

    assert site.plan(kind).invoke().state["reply"] == "Hi"


@pytest.mark.parametrize("kind", ["model", "GET"])
def test_a_request_that_crosses_with_the_closing_of_its_connection_is_sent_again(site, clock, kind):
    site.plan(kind).invoke()
    site.hang_ups = 1

    assert site.plan(kind).invoke().state["reply"] == "Hi"


def test_a_post_is_never_sent_twice(site, clock):
    site.plan("POST").invoke()
    site.hang_ups = 1

    assert "broke off" in failure(site.plan("POST"))
    assert (len(site.heard), site.connections) == (2, 1)


def test_a_model_that_hangs_up_on_a_new_connection_is_asked_once_and_is_in_the_ledger(site, clock):
    site.plan("model").invoke()
    site.sockets[0].shutdown(socket.SHUT_RDWR)
    until(site.is_closed)
    site.hang_ups = 1

    failure(runner := site.plan("model"))

    assert (len(site.heard), outcomes(runner)) == (2, {"dropped": (1, None)})


def test_the_next_run_uses_the_key_and_the_address_that_dotenv_has_then(server, tmp_path):
    runner = one_node(Agent(model="openai:gpt-5.4-mini"), folder=tmp_path)
    with Loopback() as other:
        for place, key in ((server, "key-1"), (server, "key-2"), (other, "key-3")):
            (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={place.url}/v1\nOPENAI_API_KEY={key}")
            place.will("Hi")
            runner.invoke()

    assert [[each.key for each in place.requests] for place in (server, other)] == [
        ["key-1", "key-2"],
        ["key-3"],
    ]


def test_agents_that_share_a_model_keep_their_own_settings(server):
    server.will("Hi", "Hi")
    for limit in (10, 20):
        one_node(server.agent("anthropic", settings={"max_tokens": limit})).invoke()

    assert [request.body["max_tokens"] for request in server.requests] == [10, 20]


def test_a_proxy_that_is_set_between_runs_is_used(site, monkeypatch):
    site.plan("GET").invoke()
    with Forgetful() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        site.plan("GET").invoke()

        assert (len(site.heard), len(proxy.heard)) == (1, 1)
