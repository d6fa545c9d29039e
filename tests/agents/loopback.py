"""A model provider on loopback. It speaks whichever protocol it is addressed in, and follows a script."""

import json
import select
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from studio.graph.agent import Agent
from tests.agents.dialects import BY_PATH, Turn, openai_refusal

MODELS = {
    "openai": "gpt-5.4-mini",
    "openai-responses": "gpt-5.4-mini",
    "anthropic": "claude-haiku-4-5",
    "gemini": "gemini-3.5-flash",
    "ollama": "llama3.2",
}
KEY_HEADERS = ("x-api-key", "x-goog-api-key", "api-key", "Authorization")
OTHER = (None, openai_refusal)  # in a protocol that it does not speak, it can only refuse


@dataclass
class Refusal:
    cause: str  # key, model, rate, quota, context or down
    retry_after: str | None = None


@dataclass
class Received:
    path: str
    key: str
    body: dict
    url: str = ""  # with the query, and with the host if the request came by proxy

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class LocalServer(ThreadingHTTPServer):
    """Serves on a free loopback port while its `with` block lasts."""

    request_queue_size = 128
    connections = 0

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass

    def read_json(self):
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")

    def send_whole(self, status, body, content_type="application/json", **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def start_stream(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def client_hangs_up(self):
        return bool(select.select([self.connection], [], [], 60)[0])


class Loopback(LocalServer):
    def __init__(self):
        super().__init__(_Handler)
        self.script = deque()
        self.requests = []
        self.hung_up = threading.Event()  # the client left a held stream

    def will(self, *turns):
        """Each is a text, a `Turn`, a `Refusal`, (status, message), or a function that gives one of them."""
        self.script.extend(turns)

    def agent(self, provider="openai", **settings):
        address = f"{self.url}/v1" if provider.startswith("openai") else self.url
        return Agent(**{"model": f"{provider}:{MODELS[provider]}", "base_url": address, **settings})


class _Handler(QuietHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        key = next(filter(None, map(self.headers.get, KEY_HEADERS)), "")
        request = Received(path, key.removeprefix("Bearer "), self.read_json(), self.path)
        self.server.requests.append(request)
        stream, refuse = next((each for end, each in BY_PATH.items() if path.endswith(end)), OTHER)
        if not self.server.script:
            return self.send_whole(400, {"error": {"message": "The test expected no such request."}})
        turn = self.server.script.popleft()
        turn = turn(request) if callable(turn) else turn
        if isinstance(turn, Refusal):
            wait = {"Retry_After": turn.retry_after} if turn.retry_after else {}
            return self.send_whole(*refuse(turn.cause, request.key), **wait)
        if isinstance(turn, tuple):
            return self.send_whole(turn[0], {"error": {"message": turn[1]}})
        turn = Turn(turn) if isinstance(turn, str) else turn
        model = request.body.get("model", MODELS["gemini"])
        return self._stream(turn, *stream(turn, model, len(self.server.requests)))

    def _stream(self, turn, body, end):
        self.start_stream("text/event-stream")
        for line in body:
            self.send_chunk(line)
        if turn.ending == "held" and self.client_hangs_up():
            self.server.hung_up.set()
        if turn.ending in ("broken", "held"):
            self.close_connection = True
            return
        for line in [] if turn.ending == "closed" else end:
            self.send_chunk(line)
        self.send_chunk("")
