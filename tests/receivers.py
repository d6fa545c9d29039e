"""A receiver of notifications on loopback."""

from collections import defaultdict
from dataclasses import dataclass
from email.message import Message

from tests.agents.loopback import LocalServer, QuietHandler
from tests.live_server import until


@dataclass
class Posted:
    headers: Message
    body: dict


class Receiver(LocalServer):
    """`answers[path]` is a function that gives a status and headers. Other paths get a 200."""

    def __init__(self):
        super().__init__(_Handler)
        self.posted, self.answers = defaultdict(list), {}
        self.taken = defaultdict(list)  # those that got a 200

    def gets(self, path, count=1):
        """All that was posted to the path, once that is so many."""
        until(lambda: len(self.posted[path]) >= count, f"{count} at {path}")
        return self.posted[path]

    def events(self, path):
        return [posted.body["event"] for posted in self.posted[path]]


class _Handler(QuietHandler):
    def do_POST(self):
        self.server.posted[self.path].append(posted := Posted(self.headers, self.read_json()))
        status, headers = self.server.answers.get(self.path, lambda: (200, {}))()
        if status == 200:
            self.server.taken[self.path].append(posted)
        self.send_whole(status, f"Cannot POST {self.path}".encode(), "text/plain", **headers)
