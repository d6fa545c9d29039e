"""Through a whole run, on every page: markup stays text, and a key that leaks is hidden."""

import json

import httpx

from tests.agents.loopback import LocalServer, Loopback, QuietHandler
from tests.browser.conftest import Folder
from tests.browser.touring import settled, tour
from tests.live_server import PATIENCE, Server


def api_of(server):
    return httpx.Client(
        base_url=f"{server.url}/api", headers=server.headers, trust_env=False, timeout=PATIENCE
    )


def markup(place):
    return f'<img src=x onerror="window.injected=1"><u class=injected>{place}</u></script>'


def test_markup_stays_text_wherever_a_run_is_shown(runs, project, page):
    node, agent, channel, choice, thread = map(markup, ("node", "agent", "channel", "choice", "thread"))
    reply = f"{markup('reply')} ![cat](http://elsewhere.invalid/cat.png) [go](javascript:window.injected=1)"
    graph = {
        "name": markup("name"),
        "state": {
            channel: {"default": {markup("key"): markup("value")}},
            "chat": {"type": "messages"},
            "said": {},
        },
        "output": "chat",
        "agents": {agent: {"model": "scripted", "replies": [reply]}},
        "nodes": {
            node: {"kind": "llm", "agent": agent, "prompt": markup("prompt"), "messages": "chat"},
            "ask": {"kind": "approval", "message": markup("message"), "choices": [choice], "into": "said"},
            "fail": {"kind": "function", "call": "steps.py:fail"},
        },
        "edges": [{"from": "START", "to": node}, {"from": node, "to": "ask"}, {"from": "ask", "to": "fail"}],
    }
    project.write("g.graph.yaml", json.dumps(graph))
    project.write(
        "steps.py",
        f"""
        def fail(state, ctx):
            print({markup("print")!r})
            ctx.emit({markup("event")!r})
            raise ValueError({markup("error")!r})
        """,
    )
    with api_of(project.server) as api:
        start = {"graph": project.relative("g.graph.yaml"), "thread_id": thread}
        address = api.post("/threads", json=start).headers["location"].removeprefix("/api")
        answer = {"choice": choice, "comment": markup("comment"), "by": markup("by")}
        assert api.post(f"{address}/answer", json=answer).json()["status"] == "failed"
        api.post("/threads", json=start | {"thread_id": "waiting"})

    shown = ""
    for view in tour(project, page, thread):
        shown += settled(page)
        made = page.locator("img:not(.s-miniature > img), .injected, a[href^=javascript]").count()
        assert (made, page.evaluate("window.injected")) == (0, None), view

    places = "name node agent channel thread prompt reply message choice comment by print event error"
    assert [place for place in places.split() if markup(place) not in shown] == []


KEYS = {"MODEL_KEY": "sk-model-7Hq2x9", "SHOP": "shop-3Vb8n1zz", "UNUSED_TOKEN": "tok-5Ke4r6yy"}
LEAKS = """
    import logging, os, sys, threading
    from pathlib import Path

    KEYS = [os.environ["MODEL_KEY"], *Path(".env").read_text().split()]
    print("imported with", KEYS[0], KEYS[2], flush=True)  # SHOP is a secret only once it has been used

    def leak(state):
        print("printed", *KEYS)
        logging.warning("logged %s", KEYS)
        aside = threading.Thread(target=lambda: print("aside", KEYS, file=sys.stderr))
        aside.start()
        aside.join()
        raise ValueError(f"raised {KEYS}")
"""


class Shop(QuietHandler):
    def do_GET(self):
        self.server.heard = self.headers["Authorization"]
        self.send_whole(200 if "find" in self.path else 403, {"you sent": [self.path, self.server.heard]})


def test_a_key_that_is_used_echoed_printed_and_raised_is_kept_nowhere(tmp_path, page):
    with (
        Loopback() as model,
        LocalServer(Shop) as shop,
        Server(tmp_path / "project", env={"MODEL_KEY": KEYS["MODEL_KEY"]}) as server,
        api_of(server) as api,
    ):
        model.will(lambda request: f"Your key is {request.key}")
        request = {"kind": "http", "headers": {"Authorization": "{{ env.SHOP }}"}, "into": "found"}
        agent = {"model": "openai:gpt-5.4-mini", "base_url": f"{model.url}/v1", "api_key_env": "MODEL_KEY"}
        graph = {
            "agents": {"writer": agent},
            "nodes": {
                "write": {"kind": "llm", "agent": "writer", "prompt": "Hello", "into": "reply"},
                "find": request | {"url": shop.url + "/find?key={{ env.SHOP }}"},
                "buy": request | {"url": shop.url + "/buy?key={{ env.SHOP }}"},
                "leak": {"kind": "function", "call": "steps.py:leak"},
            },
            "edges": [
                {"from": "START", "to": "write"},
                {"from": "write", "to": "find"},
                {"from": "find", "to": "buy"},
                {"from": "buy", "to": "leak", "kind": "error"},
            ],
        }
        project = Folder(server)
        project.write(".env", f"SHOP={KEYS['SHOP']}\nUNUSED_TOKEN={KEYS['UNUSED_TOKEN']}")
        project.write("steps.py", LEAKS)
        project.write("g.graph.yaml", json.dumps(graph))

        run = api.post("/threads", json={"graph": "g.graph.yaml", "thread_id": "t"})

        assert (model.requests[0].key, shop.heard) == (KEYS["MODEL_KEY"], KEYS["SHOP"])
        assert all(f"[{name}]" in run.json()["error"]["message"] for name in KEYS)
        parts = ["", "/history?state=true", "/events", "/costs?format=csv"]
        parts += [f"/diagram?format={format}" for format in ("svg", "mmd", "dot", "html", "py")]
        seen = {part: api.get(f"/threads/t{part}").raise_for_status().text for part in parts}
        sent = []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(str(frame))))
        pages = {view: settled(page) + page.content() for view in tour(project, page, "t")}
        files = [file for file in server.folder.rglob("*") if file.is_file() and file.name != ".env"]
        seen |= pages | {file.name: file.read_text(encoding="latin-1") for file in files}
        seen |= {"socket": "".join(sent), "log": server.log}

    assert "printed [MODEL_KEY]" in seen["socket"] and "imported with [MODEL_KEY]" in seen["log"]
    assert [(place, name) for place, text in seen.items() for name in KEYS if KEYS[name] in text] == []
