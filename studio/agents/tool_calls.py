"""One round of tool calls: approvals first, then the calls side by side, each of them recorded.

Whatever goes wrong in a call is told to the model rather than raised. Failing the node would have its
retry repeat the calls that did work, side effects and all.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from studio.agents.exchange import Message, ToolSpec, as_text
from studio.agents.scope import scoped
from studio.engine.node_api import NodeAttempt, Question, RecordedCall
from studio.errors import StoreError, did_you_mean
from studio.graph.agent import Tool
from studio.graph.fields import Json
from studio.secrets import redact, redact_json

MakeContext = Callable[[NodeAttempt, str], object]
ToolWork = Callable[[Callable[[], object]], Awaitable[Json]]  # takes a function that makes its `ctx`


class BadCall(Exception):
    """The model asked for something that cannot be called. It is told why, and may try again."""


@dataclass(frozen=True)
class ReadyTool:
    spec: ToolSpec
    settings: Tool
    bind: Callable[[dict[str, Json]], ToolWork]  # checks the arguments


def tool_name(name: str) -> str:
    """The name in a form that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


@dataclass(frozen=True)
class ToolRound:
    agent: str
    tools: Mapping[str, ReadyTool]
    attempt: NodeAttempt
    context: MakeContext

    async def run(self, calls: Sequence[Message]) -> list[Message]:
        recordings = [self.attempt.call("tool", call["name"]) for call in calls]
        plans = [
            None if recorded.done else self._plan(call, recorded)
            for call, recorded in zip(calls, recordings, strict=True)
        ]
        # If one call pauses, the others still finish and are recorded.
        results = await asyncio.gather(*map(self._result, calls, recordings, plans), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [
            {"role": "tool", "name": call["name"], "tool_call_id": call["id"], "content": as_text(result)}
            for call, result in zip(calls, results, strict=True)
        ]

    def _plan(self, call: Message, recorded: RecordedCall) -> ToolWork | str:
        """The work to do, or what to tell the model in its place."""
        name, arguments = call["name"], call["arguments"]
        try:
            if name not in self.tools:
                raise BadCall(f'There is no tool named "{name}".{did_you_mean(name, self.tools)}')
            if not isinstance(arguments, dict):
                raise BadCall("The arguments must be a JSON object.")
            work = self.tools[name].bind(arguments)
        except BadCall as error:
            return self._failed(name, str(error))
        if not self.tools[name].settings.approval:
            return work
        question = Question(
            "tool",
            f"Let {self.agent} call {name}?",
            ("approve", "reject"),
            {"agent": self.agent, "tool": name, "arguments": arguments},
        )
        # An answer holds for these very arguments, and not for others that a later attempt comes up with.
        answer = scoped(self.attempt, recorded.key + as_text(arguments)).ask(question)
        if answer.choice == "approve":
            return work
        comment = f" Their comment: {answer.comment}" if answer.comment else ""
        return f"A person rejected this call, so it was not made.{comment}"

    async def _result(self, call: Message, recorded: RecordedCall, plan: ToolWork | str | None) -> Json:
        if plan is None:
            return recorded.result
        result = plan if isinstance(plan, str) else await self._perform(call["name"], plan, recorded.key)
        return await recorded.afinish(redact_json(result), request=call["arguments"])

    async def _perform(self, name: str, work: ToolWork, key: str) -> Json:
        try:
            result = await work(lambda: self.context(scoped(self.attempt, key), key))
        except StoreError:
            raise
        except (Exception, SystemExit) as error:  # as from a tool that parses a command line
            return self._failed(name, f"{type(error).__name__}: {error}")
        return from_json(to_json(result, fallback=_readable, inf_nan_mode="null", bytes_mode="base64"))

    def _failed(self, name: str, reason: str) -> str:
        self.attempt.emit("warning", {"message": redact(f'The call of the tool "{name}" failed. {reason}')})
        return f"Error: {reason}"


def _readable(value: object) -> Json:
    return dict(value) if isinstance(value, Mapping) else str(value)
