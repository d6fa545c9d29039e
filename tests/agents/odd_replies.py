"""A provider that sends exactly what a test gives it: odd endings, errors within a stream, and silences."""

import gzip
import json
import threading
from dataclasses import dataclass

from tests.agents.dialects import (
    Turn,
    anthropic_messages,
    chat_completions,
    event,
    generate_content,
    responses,
)
from tests.agents.loopback import Loopback, QuietHandler

PRICE = {"input": 1, "output": 10}
HOLD = object()  # in a stream: nothing more, until the client hangs up

_DIALECTS = {"openai-responses": responses, "anthropic": anthropic_messages, "gemini": generate_content}


@dataclass
class Status:
    code: int
    body: dict


@dataclass
class Pings:
    """In a stream: only signs of life, until the test sets the event."""

    until: threading.Event


@dataclass
class Zipped:
    lines: list


def stream(provider="openai", text="The answer is", **fields):
    """The events that carry a reply, and those that end it."""
    return _DIALECTS.get(provider, chat_completions)(Turn(text, **fields), "m", 1)


def whole(provider="openai", *changes, **fields):
    """A reply with each (old, new) of its text replaced."""
    body, end = stream(provider, **fields)
    lines = [*body, *end]
    for old, new in changes:
        assert any(old in line for line in lines)
        lines = [line.replace(old, new) for line in lines]
    return lines


def with_usage(provider="openai", **more):
    return whole(provider, ('"usage": {', f'"usage": {json.dumps(more)[:-1]}, '))


def failed_response(code, message, usage=None):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    response |= {"status": "failed", "error": {"code": code, "message": message}, "usage": usage}
    return event({"type": "response.failed", "response": response, "sequence_number": 9}, named=True)


class OddProvider(Loopback):
    """Each turn of its script is a `Status`, or the parts of a stream."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler


class _Handler(QuietHandler):
    def do_POST(self):
        self.server.requests.append(self.read_json())
        turn = self.server.script.popleft()
        if isinstance(turn, Status):
            return self.send_whole(turn.code, turn.body)
        if isinstance(turn, Zipped):
            content = gzip.compress("".join(turn.lines).encode())
            return self.send_whole(200, content, "text/event-stream", Content_Encoding="gzip")
        if turn[0] is not HOLD:
            self.start_stream("text/event-stream")
        for part in turn:
            if part is HOLD:
                self.close_connection = True
                return self.client_hangs_up()
            if isinstance(part, Pings):
                while not part.until.wait(0.02):
                    self.send_chunk(": PROCESSING\n\n")
            else:
                self.send_chunk(part)
        return self.send_chunk("")
