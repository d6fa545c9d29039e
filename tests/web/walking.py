"""A project with a paused thread, a client for each kind of caller, and a socket without a browser."""

import json
import re
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from urllib.parse import urlencode
from uuid import uuid4

import httpx
from websockets.sync.client import connect

from studio.store import pause_links
from studio.store.database import Database
from tests.live_server import PATIENCE

GRAPH, OTHER = "desk.graph.yaml", "other.graph.yaml"
HIDDEN = "a value that no pause shows"
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
FILES = {
    GRAPH: """
state: {message: {type: string, required: true}, scan: {type: file}, hidden: {}, receipt: {}}
agents: {writer: {model: scripted, replies: [A draft.]}}
nodes:
  write: {kind: llm, agent: writer, prompt: Write., into: receipt}
  ask: {kind: approval, message: "Go on?", show: [scan]}
  paid: {kind: wait, signal: payment, into: receipt}
edges: [{from: START, to: write}, {from: write, to: ask}, {from: ask, to: paid, route: approve}]
""",
    OTHER: "nodes: {ask: {kind: approval}}\nedges: [{from: START, to: ask}]\n",
    "desk.eval.yaml": f"graph: {GRAPH}\ncases: [{{message: Hello}}]\nchecks: {{any: 'true'}}\n",
    "rows.csv": "message\nHello\n",
}
_ALL_BUT_EDIT = "view", "answer", "run"
_TOKENS = {
    "revoked": (["edit"], []),
    "view": (["view"], []),
    "answer": (["answer"], []),
    "owner": (["run"], []),  # it starts the thread
    "stranger": (["run"], []),
    "edit": (["edit"], []),
    "limited": (_ALL_BUT_EDIT, [GRAPH]),
    "elsewhere": (_ALL_BUT_EDIT, [OTHER]),
}
CALLERS = ["none", "wrong", *_TOKENS, "link", "server"]


class Callers(ExitStack):
    """Gives a client by the caller's name. That of `link` asks for everything under the link's address."""

    def __init__(self, server):
        super().__init__()
        self.server = server
        secrets = {name: server.add_token(name, *can, graphs=on) for name, (can, on) in _TOKENS.items()}
        secrets |= {"none": None, "wrong": secrets["edit"][:-8] + "0" * 8, "server": server.token}
        server.revoke_token("revoked")
        self._clients = {name: self._client(secret) for name, secret in secrets.items()}
        self.file = self["owner"].post("/api/files", files={"file": ("scan.txt", b"A scan")}).json()
        self.thread = self.new_thread()
        with closing(Database(None, server.folder)) as database, database.write() as connection:
            self.link = pause_links.issue(connection, self.thread["pending"][0]["id"])
        self._clients["link"] = self._client(None, self.link)

    def __getitem__(self, name):
        return self._clients[name]

    def new_thread(self):
        body = {"graph": GRAPH, "input": {"message": "Hello", "scan": self.file, "hidden": HIDDEN}}
        return self["owner"].post("/api/threads", json=body).raise_for_status().json()

    def _client(self, secret, under=""):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        client = httpx.Client(
            base_url=self.server.url + under, headers=headers, timeout=PATIENCE, trust_env=False
        )
        return self.enter_context(client)


class Page:
    """What the server has built for one request."""

    def __init__(self, response):
        self.id = re.search(r"client_id['\"]: ['\"]([\w-]+)", response.text)[1]
        self.elements = json.loads(re.search(r"String\.raw`(.*?)`\), \{", response.text, re.DOTALL)[1])
        self.handshake = {"client_id": self.id, "tab_id": "a tab", "document_id": uuid4().hex}


class Socket:
    """Speaks just enough of Socket.IO."""

    def __init__(self, connection):
        self._connection, self._numbers, self._updated = connection, count(), {}
        connection.recv(PATIENCE)
        connection.send("40")
        self.is_connected = self._reply("40", "44").startswith("40")

    def emit(self, event, message):
        """Whether the server took the message. It answers one that it drops with `false`."""
        number = next(self._numbers)
        self._connection.send(f"42{number}{json.dumps([event, message])}")
        return self._reply(f"43{number}[") != f"43{number}[false]"

    def click_everything(self, page, rounds):
        """Click whatever listens for a click, and then whatever that has brought up. Gives how many."""
        clicked, self._updated = set(), dict(page.elements)
        for _ in range(rounds):
            for element, content in list(self._updated.items()):
                for event in (content or {}).get("events", ()):
                    if event["type"] == "click" and (listener := event["listener_id"]) not in clicked:
                        clicked.add(listener)
                        self.emit(
                            "event", {"client_id": page.id, "id": int(element), "listener_id": listener}
                        )
            with suppress(TimeoutError):  # On a slow machine this finds fewer buttons, and fails nothing.
                for _ in range(100):
                    self._next(0.2)
        return len(clicked)

    def _reply(self, *beginnings):
        while not (packet := self._next(PATIENCE)).startswith(beginnings):
            pass
        return packet

    def _next(self, seconds):
        packet = self._connection.recv(seconds)
        if packet == "2":
            self._connection.send("3")
        elif isinstance(packet, str) and packet.startswith('42["update"'):
            self._updated |= {key: it for key, it in json.loads(packet[2:])[1].items() if key.isdecimal()}
        return packet if isinstance(packet, str) else ""


@contextmanager
def socket_of(client, **query):
    address = f"{str(client.base_url).rstrip('/')}{SOCKET}websocket&{urlencode(query)}".replace(
        "http", "ws", 1
    )
    headers = {name: value for name, value in client.headers.items() if name == "authorization"}
    with connect(
        address, additional_headers=headers, proxy=None, max_size=None, max_queue=None
    ) as connection:
        yield Socket(connection)
