"""Recordings of `http` nodes."""

from uuid import uuid4

import pytest

from studio.store.files import StoredFiles
from tests.agents.loopback import LocalServer, QuietHandler
from tests.recordings.recording import made

TOKEN = "planted-3Zr8-value"


class _Handler(QuietHandler):
    def do_POST(self):
        self.server.requests.append(self.read_json())
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if self.path.startswith("/login"):
            token = f"issued/{uuid4().hex}"
            self.server.users[token] = self.path.partition("=")[2]
            reply = {"access_token": token, "next_page_token": "page-0000000002", "key": "ISSUE-0000000001"}
            return self.send_whole(200, reply | {"session_id": 10**15}, Set_Cookie=f"sid={token}")
        if self.path.startswith("/me"):
            return self.send_whole(200, self.server.users[self.headers["Key"]])
        if self.path.endswith(".pdf"):
            return self.send_whole(200, b"%PDF\0" + self.headers.get("Key", "").encode(), "application/pdf")
        return self.send_whole(status, {"status": status, "saw": self.headers.get("Key")})

    do_GET = do_POST


@pytest.fixture
def site():
    with LocalServer(_Handler) as server:
        server.requests, server.statuses, server.users = [], [], {}
        yield server


def http(url, **more):
    return {"kind": "http", "url": url, "into": "a", **more}


def test_every_part_counts_and_no_secret_is_kept_or_needed(project, site):
    project.write(".env", f"SHOP_URL={site.url}\nSHOP_TOKEN={TOKEN}\nREGION=eu")
    node = http("{{ env.SHOP_URL }}/orders", headers={"Key": "{{ env.SHOP_TOKEN }}"})

    def requests():
        project.graph({"get": node})
        project.state({"n": 1})
        return made(site)

    for change in [
        {},
        {"method": "POST"},
        {"query": {"region": "{{ env.REGION }}", "api_key": "written-in-the-graph"}},
        {"json": {"n": "{{ n }}", "password": "written-in-the-graph"}},
        {"headers": node["headers"] | {"Authorization": "written-in-the-graph"}},
    ]:
        node |= change
        assert (requests(), requests()) == (1, 0), change
    project.write(".env", f"SHOP_URL={site.url}\nSHOP_TOKEN=rotated-9Xk1-value\nREGION=eu")
    assert requests() == 0
    project.write(".env", f"SHOP_URL={site.url}\nSHOP_TOKEN={TOKEN}\nREGION=us")
    assert requests() == 1
    assert not any(it in project.file.read_text() for it in (TOKEN, site.url, "written-in"))
    clone = project.clone()
    assert clone.state({"n": 1}, "offline")["a"] == {"status": 200, "saw": "[SHOP_TOKEN]"}
    assert 'json:\n-  "n": 1,\n+  "n": 2,' in clone.missed({"n": 2})


def test_the_token_from_a_login_is_neither_kept_nor_reused(project, site):
    def logs_in(path):
        token = "{{ a.access_token }}"
        me = http(site.url + path, headers={"Key": token}, query={"t": token}, into="me")
        project.graph({"login": http(site.url + "/login?user={{ user }}"), "me": me}, interrupt_before=["me"])

    def run(user, mode="reuse"):
        project.threads.resume(thread := project.run({"user": user}, mode).thread_id)
        return project.drive(thread)

    def seen(mode):
        return [run(user, mode).state["me"] for user in ("ann", "bo")], made(site)

    logs_in("/me")
    assert [seen(mode) for mode in ("reuse", "reuse", "offline")] == [(["ann", "bo"], n) for n in (4, 2, 0)]
    project.keep(run("cy", None))
    project.keep(offline := run("ann", "offline"))
    assert (offline.state["a"]["next_page_token"], offline.state["a"]["key"][:5]) == (
        "page-0000000002",
        "ISSUE",
    )
    logs_in("/me/changed")
    assert seen("reuse")[0] == ["ann", "bo"]
    assert "issued" not in project.file.read_text()


def test_of_several_turns_the_last_becomes_the_test(project, site):
    site.statuses += [201, 202]
    project.graph({"get": http(site.url)})
    thread = project.run(mode=None).thread_id
    project.threads.start(project.loaded(), {"n": 1}, thread_id=thread)
    project.keep(project.drive(thread))
    assert project.state({"n": 1}, "offline")["a"]["status"] == 202


def test_a_template_may_take_a_variable_apart(project, site):
    project.write(".env", f"SHOPS=first,{site.url}")
    project.graph({"get": http("{{ env.SHOPS.split(',')[1] }}/{{ n }}")})
    for n in (1, 2, 1):
        project.state({"n": n})
    assert made(site) == 2
    project.clone().state({"n": 2}, "offline")


@pytest.mark.parametrize(
    "path", ["{{ env.RATE | int * n }}", "{% if env.RATE == '2' %}{{ env.RATE }}/{{ n }}{% endif %}"]
)
def test_a_variable_that_is_computed_with_hides_no_other_value(project, site, path):
    project.write(".env", "RATE=2")
    project.graph({"get": http(f"{site.url}/{path}")})
    for n in (1, 2, 1):
        project.state({"n": n})
    assert made(site) == 2
    project.clone().state({"n": 2}, "offline")


@pytest.mark.parametrize("mode", ["reuse", None])
def test_a_retry_and_a_handler_meet_the_same_statuses(project, site, mode):
    site.statuses += [503, 404]
    nodes = {
        "get": http(site.url, retry={"attempts": 2, "wait": 0}),
        "rescue": {"kind": "set", "values": {"seen": "[error.status, error.body]"}},
    }
    project.graph(nodes, [{"from": "START", "to": "get"}, {"from": "get", "to": "rescue", "kind": "error"}])
    run = project.run(mode=mode)
    if mode is None:
        project.keep(run)
    assert run.state == project.state(mode="offline") == project.state()
    assert run.state["seen"] == [404, {"status": 404, "saw": None}]
    assert made(site) == 2


@pytest.mark.parametrize(("status", "is_asked_again"), [(503, True), (401, True), (404, False)])
def test_a_case_does_not_stay_failed_by_an_outage(project, site, status, is_asked_again):
    site.statuses.append(status)
    project.graph({"get": http(site.url)})
    first = project.run()
    assert project.run(mode="offline").reason == first.reason
    assert project.run().status == ("completed" if is_asked_again else "failed")


def test_a_download_comes_back_in_a_clone_unless_it_holds_a_secret(project, site):
    project.graph({"get": http(f"{site.url}/bill.pdf")})
    project.state()
    clone = project.clone()
    assert StoredFiles(clone.database).read(clone.state(mode="offline")["a"]) == b"%PDF\0"

    recorded = project.file.read_bytes()
    project.write(".env", f"SHOP_TOKEN={TOKEN}")
    project.graph({"get": http(f"{site.url}/bill.pdf", headers={"Key": "{{ env.SHOP_TOKEN }}"})})
    assert project.state()["a"]["name"] == "bill.pdf"
    assert project.file.read_bytes() == recorded
