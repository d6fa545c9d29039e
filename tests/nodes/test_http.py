import gzip
import json
import socket
import sqlite3
from contextlib import closing
from urllib.parse import parse_qsl, unquote

import pytest

from studio import END, START, Channel, StateGraph, Store, StoreError
from studio.engine import failures
from studio.nodes import http_exchange, http_replies
from studio.store.journal import StoredJournal
from tests.agents.graphs import data_of, failure, one_node
from tests.agents.loopback import LocalServer, QuietHandler

TOKEN = "planted-7Hq2-value"
LONG = bytes(range(256)) * 50_000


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
            case "/scans/M%C3%A4rz.PDF":
                self.send_whole(200, b"%PDF-1.4 with no NUL", "application/octet-stream")
            case "/offer.php":
                offer = "attachment; filename*=UTF-8''..%2F%E8%AB%8B.pdf; filename=\"plain.pdf\""
                self.send_whole(200, b"%PDF-1.4", "application/pdf", Content_Disposition=offer)
            case "/long":
                self.send_whole(200, LONG, "application/octet-stream")
            case "/huge":
                self.send_whole(200, b"", "application/pdf", **{"Content-Length": 10**10})
                self.close_connection = True
            case "/about/a.png":
                self.send_whole(200, b"<size/>", "application/xml")
            case "/export":
                self.send_whole(200, b"a,b", "application/vnd.ms-excel")
            case "/wide":
                self.send_whole(200, "café".encode("utf-16"), "text/plain; charset=utf-16")
            case "/bomb":
                self.send_whole(
                    200,
                    gzip.compress(b"a" * 2 * http_replies.MAX_BYTES),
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
    ("path", "reply"),
    [
        ("/latin", "café"),
        ("/marked", {"a": 1}),
        ("/go?/latin", "café"),
        ("/wide", "café"),
        ("/about/a.png", "<size/>"),
        ("/export", "a,b"),
    ],
)
def test_a_reply_is_read_as_its_server_declares_it(site, path, reply):
    assert request(site.url + path).invoke().state["reply"] == reply


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/nothing", 'answered 404 Not Found. {"error": "No /nothing'),
        ("/torn", "claims to be JSON"),
        ("/bomb", "larger than 10 MB"),
        ("/endless", "larger than 10 MB"),
        ("/go", "redirected more than 10 times"),
    ],
)
def test_a_reply_that_cannot_be_used_fails_the_node_with_the_cause(site, path, words):
    message = failure(request(site.url + path))

    assert f"GET {site.url}{path}: " in message and words in message


@pytest.mark.parametrize(
    ("path", "channel", "name", "media_type", "content"),
    [
        ("/image", "any", "image.png", "image/png", b"\x89PNG\0\0"),
        ("/go?/scans/M%25C3%25A4rz.PDF", "any", "März.PDF", "application/pdf", b"%PDF-1.4 with no NUL"),
        ("/offer.php", "object", "請.pdf", "application/pdf", b"%PDF-1.4"),
        pytest.param("/long", "any", "long", "application/octet-stream", LONG, id="long"),
        ("/torn", "file", "torn.json", "application/json", b'{"a": '),
        ("/latin", "file", "latin.txt", "text/plain", b"caf\xe9"),
    ],
)
def test_a_reply_is_a_file_if_it_is_binary_or_its_channel_asks(
    site, path, channel, name, media_type, content
):
    runner = request(site.url + path, channels={"reply": Channel(type=channel)})

    file = runner.invoke().state["reply"]

    assert (file["name"], file["media_type"], runner.files.read(file)) == (name, media_type, content)


@pytest.mark.parametrize(
    ("path", "channel", "words"),
    [
        ("/image", "string", "(image/png) is not text. Give its `into` channel the type file"),
        ("/huge", "file", '"huge.pdf" is larger than 200 MB'),
        ("/endless", "file", '"endless.txt" is larger than 200 MB'),
        ("/nothing", "file", "answered 404"),
    ],
)
def test_a_file_that_cannot_be_had_fails_the_node(site, path, channel, words):
    assert words in failure(request(site.url + path, channels={"reply": Channel(type=channel)}))


def test_a_file_is_not_fetched_again_when_its_node_is_resumed(site, monkeypatch):
    runner, commit = request(site.url + "/image"), StoredJournal.commit

    def lose_the_step(journal, records):
        if any(record["type"] == "node" for record in records):
            raise StoreError("The disk is full.")
        commit(journal, records)

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(StoredJournal, "commit", lose_the_step)
        runner.invoke(thread_id="t")
    site.last = None

    assert runner.files.read(runner.invoke(thread_id="t").state["reply"]) == b"\x89PNG\0\0"
    assert site.last is None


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
    assert TOKEN not in message + dump_of(tmp_path / "a.db")


def test_headers_follow_a_redirect_within_a_server_but_not_to_another(site):
    def auth_at(target):
        return request(f"{site.url}/go?{target}", headers={"X-Auth": "mine"}).invoke().state["reply"]["auth"]

    with LocalServer(Site) as other:
        assert (auth_at("/echo"), auth_at(f"{other.url}/echo")) == ("mine", None)


class Canned(LocalServer):
    """Gives its replies in order, and the last from then on. Each is (status, body, headers)."""

    def __init__(self, *replies):
        super().__init__(_CannedHandler)
        self.replies, self.heard = list(replies) or [(200, {}, {})], []


class _CannedHandler(QuietHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.heard.append({"path": self.path, "body": body, **headers})
        replies = self.server.replies
        status, body, headers = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_whole(status, body, **headers)

    do_POST = do_GET

    def date_time_string(self):
        return "Mon, 01 Jan 2001 12:00:00 GMT"


FIELDS = {
    "q": "{{ q }}",
    "tag": "{{ tags }}",
    "new": True,
    "page": 0,
    "after": "{{ none }}",
    "where": {"a": 1},
}
VALUES = {"q": "R&D room #2 + é", "tags": ["a", None, False], "none": None}
PAIRS = [("q", VALUES["q"]), ("tag", "a"), ("tag", "false"), ("new", "true"), ("page", "0")]
PAIRS.append(("where", '{"a": 1}'))


@pytest.mark.parametrize(("own", "kept"), [("", "/?"), ("?", "/?"), ("?tag=x,%7e&on#top", "/?tag=x,%7e&on&")])
def test_a_query_is_encoded_and_added_to_the_urls_own(own, kept):
    with Canned() as server:
        request(f"{server.url}/{own}", query=FIELDS).invoke(VALUES)

    path = server.heard[0]["path"]
    assert path.startswith(kept) and parse_qsl(path.removeprefix(kept), keep_blank_values=True) == PAIRS


def test_a_form_is_encoded():
    with Canned() as server:
        request(server.url, method="POST", form=FIELDS).invoke(VALUES)

    assert server.heard[0]["content-type"] == "application/x-www-form-urlencoded"
    assert parse_qsl(server.heard[0]["body"].decode(), keep_blank_values=True) == PAIRS


@pytest.mark.parametrize(
    ("named", "codec"),
    [(None, "utf-8"), ("text/xml", "utf-8"), ('text/xml; charset="ISO-8859-1"', "latin-1")],
)
def test_a_body_is_sent_as_its_content_type_says(named, codec):
    headers = {"content-type": named} if named else {}
    with Canned() as server:
        request(server.url, method="POST", body="<a>{{ town }}</a>\n", headers=headers).invoke(
            {"town": "Köln"}
        )

    assert server.heard[0]["content-type"] == (named or "text/plain; charset=utf-8")
    assert server.heard[0]["body"] == "<a>Köln</a>\n".encode(codec)


def test_a_body_that_its_charset_cannot_hold_is_not_sent(site):
    runner = request(site.url, body="今", headers={"Content-Type": "text/plain; charset=latin-1"})

    assert 'cannot be written in "latin-1"' in failure(runner)


def handled(url, store=None, folder=None, **fields):
    graph = StateGraph(folder=folder).add_node("fetch", kind="http", url=url, **fields)
    graph.add_node("mend", kind="set", values={"seen": "[error.status, error.body]"})
    return graph.add_edge(START, "fetch").add_edge("fetch", "mend", kind="error").compile(store)


def dump_of(file):
    with closing(sqlite3.connect(file)) as database:
        return "".join(database.iterdump())


def test_secrets_in_a_query_a_form_and_an_error_body_are_never_stored(tmp_path):
    (tmp_path / ".env").write_text("SHOP=planted/7Hq2 value\nPIN=4/7+1", encoding="utf-8")
    fields = {"query": {"key": "{{ env.SHOP }}", "pin": "{{ env.PIN }}"}, "form": {"key": "{{ env.SHOP }}"}}
    with Canned((401, rb'{"bad": "planted\/7Hq2 value", "form": "key=planted%2F7Hq2+value"}', {})) as server:
        run = handled(server.url, Store(tmp_path / "a.db"), tmp_path, method="POST", **fields).invoke()

    assert run.state["seen"] == [401, {"bad": "[SHOP]", "form": "key=[SHOP]"}]
    assert server.heard[0]["path"] == "/?key=planted%2F7Hq2%20value&pin=4%2F7%2B1"
    assert "?key=[SHOP]&pin=[PIN]" in (stored := dump_of(tmp_path / "a.db")) and "7Hq2" not in stored


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("SHOP_URL", "https://shop.test", False),
        ("SHOP_URL", "http://10.0.0.7:8000/wp-json/wc/v3/", False),
        ("SHOP_URL", "https://shop.test/admin/api/2026-01", False),
        ("SHOP_HOST", "api.shop.test:8443", False),
        ("SHOP", "two.words", True),
        ("SECRET_URL", "https://quiet.test/door", True),
        ("ALERT_WEBHOOK", "https://eoabc.relay.test", True),
        ("SLACK_URL", "https://chat.test/services/T01/B02/x9Yq7LmN3pQr", True),
        ("BOT_URL", "https://chat.test/bot123456:AAF-x9Yq7", True),
        ("FLOW_URL", "https://flow.test/run?sig=abc", True),
        ("SHOP_URL", "https://ann:open-sesame@shop.test", True),
    ],
)
def test_a_base_address_from_env_stays_in_a_reply_but_one_that_lets_its_holder_in_does_not(
    tmp_path, name, value, is_secret
):
    (tmp_path / ".env").write_text(f"{name}={value}", encoding="utf-8")
    with Canned((200, {"next": f"{value}/orders"}, {})) as server:
        run = request(server.url, query={"at": f"{{{{ env.{name} }}}}"}, folder=tmp_path).invoke()

    assert run.state["reply"] == {"next": f"[{name}]/orders" if is_secret else f"{value}/orders"}


def test_a_webhooks_path_is_hidden_where_an_error_quotes_it_alone(tmp_path):
    with Canned((404, b"Cannot POST /hooks/x9Yq7LmN3pQr", {"content_type": "text/plain"})) as server:
        (tmp_path / ".env").write_text(f"CHAT_URL={server.url}/hooks/x9Yq7LmN3pQr", encoding="utf-8")
        message = failure(request("{{ env.CHAT_URL }}", folder=tmp_path))

    assert "Cannot POST [CHAT_URL]" in message and "x9Yq" not in message


@pytest.mark.parametrize(
    ("content_type", "text", "codec"),
    [
        ("text/html", '<meta charset="gbk"><p>今天开门</p>', "gbk"),
        ("text/html", '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">да', "koi8-r"),
        ("text/html; charset=utf-8", '<meta charset="gbk"><p>今天开门</p>', "utf-8"),
        ("application/xml", '<?xml version="1.0" encoding="ISO-8859-2"?><a>Łódź</a>', "iso-8859-2"),
        ("text/csv", "town\nKöln", "utf-16"),
        ("text/csv", "town\nKöln", "utf-8-sig"),
        ("text/plain; charset=cp850", "Köln", "cp850"),
        ("text/plain", "Write <meta charset=gbk> for 今天.", "utf-8"),
        ("text/plain; charset=made-up", "Köln", "utf-8"),
        ("application/json", '"<meta charset=gbk> Köln"', "utf-8"),
        ("application/json; charset=iso-8859-2", '"Łódź"', "iso-8859-2"),
    ],
)
def test_a_reply_is_read_in_the_charset_that_it_names(content_type, text, codec):
    with Canned((200, text.encode(codec), {"content_type": content_type})) as server:
        reply = request(server.url).invoke().state["reply"]

    assert reply == (json.loads(text) if "json" in content_type else text)


def test_a_charset_that_is_not_for_text_is_named():
    with Canned((200, b"S29sbg==", {"content_type": "text/plain; charset=base64"})) as server:
        assert 'names "base64" as its charset' in failure(request(server.url))


FAULTS = {"faults": [{"field": f"line_{n}", "problem": "this has to be filled in"} for n in range(800)]}


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        ((422, FAULTS, {}), FAULTS),
        ((502, b"<h1>Down</h1>", {}), "<h1>Down</h1>"),
        ((200, b'{"a": ', {}), '{"a": '),
        ((404, b"", {}), None),
        ((500, b"\x89PNG\0", {"content_type": "image/png"}), None),
        ((500, b"not gzip", {"Content_Encoding": "gzip"}), None),
    ],
)
def test_a_handler_reads_the_status_and_the_whole_body(reply, body):
    with Canned(reply) as server:
        assert handled(server.url, into="reply").invoke().state == {"seen": [reply[0], body]}


def test_a_huge_error_body_is_cut():
    with Canned((500, ["a" * (http_replies.MAX_BYTES + 1)], {})) as server:
        status, body = handled(server.url).invoke().state["seen"]

    assert status == 500 and body.startswith('["aaa') and len(body) < http_replies.MAX_ERROR_BODY + 10


def test_without_a_reply_the_status_and_the_body_are_null(site):
    assert handled("notes.txt").invoke().state == {"seen": [None, None]}
    assert handled(site.url + "/stall", into="reply", timeout=0.1).invoke().state == {"seen": [None, None]}


def test_the_handler_of_a_subgraph_reads_them_too_even_after_a_resume(tmp_path):
    def mend(state, ctx):
        ctx.ask("Go on?")
        return {"seen": [ctx.error["status"], ctx.error["body"], state["error"]["status"]]}

    with Canned((409, {"taken": True}, {})) as server:
        inner = StateGraph().add_node("fetch", kind="http", url=server.url).add_edge(START, "fetch")
        graph = StateGraph().add_node("inner", inner, inputs={"n": "1"}).add_node("mend", mend)
        graph.add_edge(START, "inner").add_edge("inner", "mend", kind="error")
        graph.compile(Store(tmp_path / "a.db")).invoke(thread_id="t")

    run = graph.compile(Store(tmp_path / "a.db")).answer("t", value="yes")
    assert run.state == {"seen": [409, {"taken": True}, 409]}


@pytest.mark.parametrize(
    ("asked", "wait"),
    [
        ("0.05", 0.05),
        ("86400", 0.1),
        ("Mon, 01 Jan 2001 12:00:30 GMT", 0.1),  # by the server's clock
        ("Mon, 01 Jan 2001 11:00:00 GMT", 0.01),
        ("0", 0.01),
        ("-5", 0.01),
        ("soon", 0.01),
    ],
)
def test_a_retry_waits_as_long_as_the_server_asks_within_a_bound(monkeypatch, asked, wait):
    monkeypatch.setattr(failures, "MAX_ASKED_WAIT", 0.1)
    events = []
    with Canned((429, {}, {"Retry_After": asked}), (200, "Hi", {})) as server:
        run = request(server.url, retry={"wait": 0.01}).invoke(on_event=events.append)

    assert (run.state["reply"], [data["wait"] for data in data_of(events, "node_retry")]) == ("Hi", [wait])


def test_without_retry_the_asked_wait_is_only_told():
    with Canned((503, b"", {"Retry_After": "120"})) as server:
        assert "503 Service Unavailable, and asks for a wait of 120 s." in failure(request(server.url))


def test_the_asked_wait_goes_on_after_a_stop(tmp_path):
    waits = []

    def stop_at_the_wait(event):
        if event.type == "node_retry":
            waits.append(event.data["wait"])
            runner.stop("t")

    with Canned((429, {}, {"Retry_After": "500"})) as server:
        runner = request(server.url, retry={"wait": 0}, store=Store(tmp_path / "a.db"))
        runner.invoke(thread_id="t", on_event=stop_at_the_wait)
        runner.invoke(thread_id="t", on_event=stop_at_the_wait)

    assert len(server.heard) == 1 and waits[0] == 500 and 200 < waits[1] <= 500


def test_cookies_follow_a_redirect_within_a_server_but_not_to_another():
    def moves(to, cookie):
        return 302, b"", {"Location": to, "Set_Cookie": cookie}

    with Canned() as home, Canned() as other:
        home.replies[:0] = [moves("/b", "session=new"), moves(other.url, "more=1")]
        other.replies = [moves(home.url, "theirs=1")]
        request(home.url, headers={"Cookie": "session=old; mine=1"}).invoke()

    assert [[each.get("cookie") for each in server.heard] for server in (home, other)] == [
        ["session=old; mine=1", "mine=1; session=new", "session=new; more=1"],
        [None],
    ]
