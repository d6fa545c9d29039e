"""One round of tool calls: all its approvals first, then the calls side by side, each of them recorded.

Whatever goes wrong in a call is told to the model rather than raised. Failing the node would have its
retry repeat the calls that did work, side effects and all.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from studio.agents.contents import read_result
from studio.agents.exchange import Message, as_text
from studio.agents.recordings.lookup import looked_up
from studio.agents.recordings.recording import Asked, Failure
from studio.agents.scope import scoped
from studio.agents.spans import note_tool_result, tool_span
from studio.agents.tools.approval import Approval, Call, Rejected
from studio.agents.tools.names import called
from studio.agents.tools.ready import BadCall, ReadyTool
from studio.agents.tools.results import MAX_RESULT, UnreadableResult, as_data, inlines_in, with_files_stored
from studio.engine.background import call_off_loop
from studio.engine.node_api import NodeAttempt, RecordedCall, Suspended
from studio.engine.parts import files_of, text_of
from studio.errors import StoreError
from studio.graph.fields import Json
from studio.graph.file_values import files_in
from studio.secrets import redact, redact_json

MakeContext = Callable[[NodeAttempt, str], object]
_Plan = Call | BadCall | Rejected | None  # none for a call that is replayed

MAX_FILES = 20  # that are shown from one result
_LONGEST_WARNING = 2_000


class _Failed(str):
    """What the model is told of a call that failed."""


@dataclass(frozen=True)
class ToolRound:
    agent: str
    tools: Mapping[str, ReadyTool]
    attempt: NodeAttempt
    context: MakeContext

    async def run(self, calls: Sequence[Message]) -> list[Message]:
        recordings = [self.attempt.call("tool", call["name"]) for call in calls]
        plans: list[_Plan] = []
        for call, recorded in zip(calls, recordings, strict=True):
            with suppress(Suspended):  # the later calls' approvals are asked for as well
                plans.append(None if recorded.done else self._plan(call, recorded))
        if len(plans) < len(calls):
            raise Suspended
        # If one call pauses, the others still finish and are recorded.
        results = await asyncio.gather(*map(self._result, calls, recordings, plans), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [
            {
                "role": "tool",
                "name": call["name"],
                "tool_call_id": call["id"],
                "content": self._content(result),
            }
            for call, result in zip(calls, results, strict=True)
        ]

    def _content(self, result: Json) -> Json:
        """The result as text, followed by the files in it."""
        content = read_result(result, self.attempt.files)
        if isinstance(content, str) or len(files := files_of(content)) <= MAX_FILES:
            return content
        return f"{text_of(content)}\n[{len(files)} files are too many to show. The most is {MAX_FILES}.]"

    def _plan(self, asked: Message, recorded: RecordedCall) -> _Plan:
        try:
            tool, arguments = called(asked["name"], self.tools), asked["arguments"]
            if not isinstance(arguments, dict):
                raise BadCall("The arguments must be a JSON object.")
            call = Call.of(tool, arguments)
            if not tool.settings.approval:
                return call
            # An answer holds for these very arguments, and not for others that a later attempt comes up with.
            return Approval(self.agent, call, self.attempt).decide(recorded.key + as_text(arguments))
        except (BadCall, Rejected) as refusal:
            return refusal

    async def _result(self, asked: Message, recorded: RecordedCall, plan: _Plan) -> Json:
        if plan is None:
            return recorded.result
        if not isinstance(plan, Call):
            told = str(plan) if isinstance(plan, Rejected) else self._failed(asked["name"], str(plan))
            return await recorded.afinish(self._bounded(asked["name"], str(told)), request=asked["arguments"])
        async with looked_up(self.attempt, partial(self._described, plan)) as lookup:
            if lookup.found:
                return await lookup.reuse(recorded, plan.arguments)
            with tool_span(plan.tool.name, asked, plan.arguments, self.agent, self.attempt.thread_id) as span:
                result = await self._perform(plan, recorded.key)
                note_tool_result(span, result, failed=isinstance(result, _Failed))
            failure: Failure | None = "doubtful" if isinstance(result, _Failed) else None
            if plan.edits:
                changed = f"A person changed these arguments before the call was made: {as_text(plan.edits)}"
                has_files = any(files_in(result))
                result = [changed, result] if has_files else f"{changed}\nThe result: {as_text(result)}"
            result = self._bounded(plan.tool.name, str(result) if isinstance(result, _Failed) else result)
            return await lookup.finish(recorded, result, plan.arguments, failure=failure)

    def _described(self, call: Call) -> Asked | None:
        describe = call.tool.describe
        return describe(call.tool.name, call.arguments, call.edits, self.attempt.state) if describe else None

    async def _perform(self, call: Call, key: str) -> Json:
        name, seconds = call.tool.name, call.tool.settings.timeout
        limit = asyncio.timeout(seconds)
        try:
            async with limit:
                result = as_data(await call.work(lambda: self.context(scoped(self.attempt, key), key)))
            if not any(inlines_in(result)):
                return result
            return await call_off_loop(with_files_stored, result, self.attempt.files)
        except StoreError:
            raise
        except UnreadableResult as error:
            return self._failed(name, str(error))
        except (Exception, SystemExit) as error:  # as from a tool that parses a command line
            if limit.expired():
                return self._failed(
                    name, f"It gave no result within its timeout of {seconds:g} s. It may still take effect."
                )
            return self._failed(name, f"{type(error).__name__}: {error}")

    def _bounded(self, name: str, result: Json) -> Json:
        result = redact_json(result)  # first, since a cut could leave part of a secret
        if len(text := as_text(result)) <= MAX_RESULT:
            return result
        cut = f"was cut off after {MAX_RESULT:,} characters, which is the limit"
        self.attempt.emit("warning", {"message": f'The result of the tool "{name}" {cut}.'})
        return f"{text[:MAX_RESULT]}\n[This result {cut}. Ask for less at a time to see the rest.]"

    def _failed(self, name: str, reason: str) -> str:
        message = redact(f'The call of the tool "{name}" failed. {reason}')
        self.attempt.emit("warning", {"message": message[:_LONGEST_WARNING]})
        return _Failed(f"Error: {reason}")
