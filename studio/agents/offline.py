"""Models with no provider behind them: the scripted stand-in, and a Python function.

Both answer with text, with a JSON value (a structured reply), or with `{tool_calls: [{name, arguments}]}`.
Their tokens are estimated, at four characters each, and for a file by its pixels or pages.
"""

from __future__ import annotations

import asyncio
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from itertools import takewhile
from math import ceil
from typing import Any

from pydantic_core import to_jsonable_python

from studio.agents.attachments import PAGE_TOKENS
from studio.agents.contents import joined
from studio.agents.exchange import Identity, Message, Model, OnText, Request, Response, Usage, as_text
from studio.agents.messages import files_of, read_tool_call, text_of
from studio.agents.prices import own_price
from studio.agents.recordings.hiding import shown_model
from studio.agents.recordings.recording import digest_of
from studio.engine.background import call_off_loop
from studio.engine.node_api import NodeAttempt
from studio.engine.records import Path
from studio.engine.values import thaw
from studio.errors import AgentError
from studio.graph.agent import SCRIPTED, Agent, Price
from studio.graph.fields import Json
from studio.graph.python.reach import Reach

EXAMPLE_PRICE = Price(input=1, output=4)
STAND_IN_SETTINGS = ("delay",)  # a real model ignores them


class NoScriptedReply(AgentError):
    _is_final = True  # another attempt would end the same way


class ScriptedModel(Model):
    """A stand-in that gives its replies in order within each thread, and then starts over."""

    provider = name = SCRIPTED

    def __init__(self, agent_name: str, agent: Agent) -> None:
        if not agent.replies and not agent.replies_to:
            raise AgentError("A scripted stand-in needs `replies`: a list of what it says, in order.")
        self._delay = agent.settings.get("delay", 0)
        if not isinstance(self._delay, int | float):
            raise AgentError("The setting `delay` is a number: the seconds before each word.")
        self._agent_name = agent_name
        self._agent = agent
        # By thread: how many calls are under way, and so not in its ledger yet, and the next turn.
        self._in_flight: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, attempt: NodeAttempt) -> Iterator[int]:
        with self._lock:
            calls, number = self._in_flight.get(attempt.thread_id) or (
                0,
                attempt.calls_made(self._agent_name),
            )
            self._in_flight[attempt.thread_id] = (calls + 1, number + 1)
        try:
            yield number
        finally:
            with self._lock:
                calls, following = self._in_flight.pop(attempt.thread_id)
                if calls > 1:
                    self._in_flight[attempt.thread_id] = (calls - 1, following)

    async def ask(self, request: Request, on_text: OnText) -> Response:
        response = _response(self._reply_to(request), request)
        for word in re.findall(r"\S+\s*|\s+", response.text):
            if self._delay:
                await asyncio.sleep(self._delay)
            on_text(word)
        return response

    def identity(self, request: Request, path: Path) -> Identity:
        agent, shown = self._agent, dict[str, Json](model=SCRIPTED)
        if len(agent.replies) > 1 and self._cue(request) is None:
            # The items of a map take their turns in any order.
            items = [part for part in path if isinstance(part, int)]
            shown["turn"] = {"item": items} if items else request.turn % len(agent.replies) + 1
        if settings := {
            key: it for key, it in sorted(agent.settings.items()) if key not in STAND_IN_SETTINGS
        }:
            shown["settings"] = settings
        return Identity(shown | {"replies": self._script}, shown_model(shown))

    @cached_property
    def _script(self) -> str:
        return digest_of(to_jsonable_python([self._agent.replies, self._agent.replies_to]))

    def _cue(self, request: Request) -> str | None:
        chosen = self._agent.replies_to
        for cue in _cues(request.messages) if chosen else ():
            if found := [text for text in chosen if text in cue]:
                return max(found, key=len)
        return None

    def _reply_to(self, request: Request) -> Json:
        if (cue := self._cue(request)) is not None:
            return self._agent.replies_to[cue]
        if replies := self._agent.replies:
            return replies[request.turn % len(replies)]
        names = [file["name"] for message in request.messages for file in files_of(message["content"])]
        what = f'"{names[-1]}"' if names else "this question"
        raise NoScriptedReply(
            f"A stand-in cannot read, and its `replies_to` has no reply for {what}. "
            "Connect a model, or give the stand-in a reply."
        )

    def cost(self, usage: Usage) -> Decimal:
        return own_price(self._agent.price or EXAMPLE_PRICE, usage)


def _cues(messages: Sequence[Message]) -> Iterator[str]:
    """Where `replies_to` looks, in order. After a tool's result, the question would only call it again."""
    new = list(takewhile(lambda message: message["role"] != "assistant", reversed(messages)))
    for message in new:
        if message["role"] != "system":
            yield from (file["name"] for file in files_of(message["content"]))
            yield text_of(message["content"])
        if message["role"] == "user" and text_of(message["content"]):
            break
    if not any(message["role"] == "tool" for message in new):
        yield from (file["name"] for message in reversed(messages) for file in files_of(message["content"]))


class FunctionModel(Model):
    """Calls `function(messages)`, with the instructions as a first, `system` message."""

    provider = "function"

    def __init__(self, function: Callable[..., Any], price: Price | None) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function
        self._price = price

    def identity(self, request: Request, path: Path) -> Identity:
        shown = {"model": f"{self.provider}:{self.name}"}
        return Identity(shown | {"source": self._source}, shown)

    @cached_property
    def _source(self) -> str:
        return Reach(self._function).digest

    async def ask(self, request: Request, on_text: OnText) -> Response:
        system = [{"role": "system", "content": request.system}] if request.system else []
        reply = await call_off_loop(
            self._function, [*system, *(_whole(it, request) for it in request.messages)]
        )
        if reply is None:
            raise AgentError(f"The model function {self.name}() returned None. Return the reply's text.")
        response = _response(reply, request)
        if response.text:
            on_text(response.text)
        return response

    def cost(self, usage: Usage) -> Decimal | None:
        return own_price(self._price, usage) if self._price else None


def _whole(message: Message, request: Request) -> Json:
    """The message for a function. Its file parts have their `data` and its `media_type`."""
    if isinstance(message["content"], str):
        return thaw(message)
    parts = thaw(request.parts(message))
    for part in parts:
        if file := part.pop("attachment", None):
            part |= {"data": file.data, "media_type": file.media_type}
    return thaw({**message, "content": joined(parts)})


def _response(reply: Json, request: Request) -> Response:
    reply = to_jsonable_python(reply)
    seen = sum(each.tokens for each in request.media) + PAGE_TOKENS * len(request.links)
    usage = Usage(
        input_tokens=ceil(request.characters / 4) + seen, output_tokens=ceil(len(as_text(reply)) / 4)
    )
    if not (isinstance(reply, Mapping) and isinstance(reply.get("tool_calls"), list)):
        return Response(as_text(reply), usage)
    calls = [read_tool_call(call) for call in reply["tool_calls"]]
    return Response(as_text(reply.get("content") or ""), usage, calls)
