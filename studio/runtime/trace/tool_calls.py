"""What became of an agent's tool calls: in the conversation, and in a visit that has yet to add to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.runtime.trace.history import Change
from studio.store import pauses, rows
from studio.store.database import Database

Message = dict[str, Json]

# How a result begins, as the model is told it.
_REJECTED = "A person rejected this call, so it was not made."
_EDITED = "A person changed these arguments before the call was made: "
_COMMENT, _RESULT, _FAILED = " Their comment: ", "\nThe result: ", "Error: "
_SCOPES = re.compile(r"( #[0-9a-f]{8})*$")


class Asked(NamedTuple):
    """A call that a person was asked about."""

    visit: int
    pause: str
    tool: str
    arguments: Mapping[str, Json]

    def is_about(self, call: Message) -> bool:
        """The pause shows the arguments as the tool takes them: converted, and with some defaults."""
        given = call.get("arguments")
        if call.get("name") != self.tool or not isinstance(given, Mapping):
            return False
        return all(_alike(value, self.arguments.get(name, value)) for name, value in given.items())


class Outcome(NamedTuple):
    verdict: str | None = None  # approved, edited or rejected, if a person gave one
    remark: str = ""  # their comment, or the arguments that they changed
    result: Json = None
    has_failed: bool = False


def _alike(given: Json, taken: Json) -> bool:
    if isinstance(given, Mapping) and isinstance(taken, Mapping):
        return all(_alike(value, taken.get(name, value)) for name, value in given.items())
    try:
        return bool(given == taken or float(given) == float(taken))
    except (TypeError, ValueError, OverflowError):
        return str(given).lower() == str(taken).lower()


def asked_calls(database: Database, thread_id: str, after: int = 0) -> list[tuple[int, Asked]]:
    """From the journal, since a fork has none of its parent's answers. Each has its record's number."""
    with database.read() as connection:
        found = rows.records(
            connection, rows.require(connection, thread_id).key, after=after, kinds=("pause",)
        )
        return [
            (seq, Asked(record["key"], data["id"], data["data"]["tool"], data["data"].get("arguments", {})))
            for seq, record in found
            if record["type"] == "pause" and (data := record["data"])["kind"] == "tool"
        ]


def waiting_verdicts(database: Database, thread_id: str) -> dict[str, str]:
    """By pause, for calls that have no result yet because others of their round are not answered."""
    with database.read() as connection:
        settled = pauses.unused(connection, rows.require(connection, thread_id).key, only_settled=True)
    return {
        each.id: "rejected" if answer.choice == "reject" else "edited" if answer.updates else "approved"
        for each in settled
        if each.kind == "tool" and (answer := each.answer)
    }


def outcome_of(call: Message, result: Json, asked: Sequence[Asked]) -> Outcome:
    """`asked` are the questions of the visit that made the call."""
    verdict, remark = "approved" if any(each.is_about(call) for each in asked) else None, ""
    if not isinstance(result, str):
        return Outcome(verdict, remark, result)
    if asked and result.startswith(_REJECTED):
        return Outcome("rejected", result.removeprefix(_REJECTED).removeprefix(_COMMENT))
    if asked and result.startswith(_EDITED):
        verdict = "edited"
        remark, _, result = result.removeprefix(_EDITED).partition(_RESULT)
    return Outcome(verdict, remark, result, result.startswith(_FAILED))


def calls_in(message: Json) -> list[Message]:
    calls = message.get("tool_calls") if isinstance(message, Mapping) else None
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def added_calls(change: Change) -> Iterator[Message]:
    """The calls that a step added to any conversation."""
    before, writes, after = change
    for channel, *_ in writes:
        old, new = (each if isinstance(each := state.get(channel), list) else [] for state in (before, after))
        known = [call for message in old for call in calls_in(message)]
        yield from (call for message in new for call in calls_in(message) if call not in known)


def exchange_so_far(calls: Mapping[tuple[Any, ...], Json], is_alone: bool) -> list[Message]:
    """The messages of a visit's agents, from its recorded calls. Empty until one asks for a tool.

    The calls of a node with one conversation (`is_alone`) have no scope, and any other node's have one.
    Calls with more were made within a tool.
    """
    replies, results, scopes = [], {}, set()
    for (kind, scoped, number), result in calls.items():
        name = _SCOPES.sub("", scoped, count=1)
        if (scope := scoped.removeprefix(name)).count("#") > (0 if is_alone else 1):
            continue
        if kind == "model" and calls_in(result):
            replies.append(result)
        elif kind == "tool":
            results[name, number] = result
            scopes.add(scope)
    if len(scopes) > 1:  # it is not known which conversation a result is of
        return []
    messages: list[Message] = []
    numbers: defaultdict[str, count[int]] = defaultdict(count)
    for reply in replies:
        asked = [{**thaw(call), "id": str(index)} for index, call in enumerate(calls_in(reply))]
        messages.append({"role": "assistant", "content": reply.get("content"), "tool_calls": asked})
        for call in asked:
            if (key := (call["name"], next(numbers[call["name"]]))) in results:
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": results[key]})
    return messages
