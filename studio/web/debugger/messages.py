"""A conversation as the chat draws it: each message, and in it each tool call with what became of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nicegui import ui

from studio.engine.parts import parts_in, text_of
from studio.graph.fields import Json
from studio.runtime.trace.tool_calls import Asked, Message, Outcome, calls_in, outcome_of
from studio.web.debugger.contents import contents_of, draw_attached
from studio.web.debugger.notes import block, section, value_block
from studio.web.kit import Text, chip, fold, icon, stack, tag
from studio.web.kit.markdown import Markdown
from studio.web.kit.parts import Tone
from studio.web.values import as_text, files_shown

WAITS, ANSWERED, RUNS, NO_RESULT = "Waits for you", "Answered", "Running", "No result yet"
_LOOKS: dict[str, tuple[Tone, str]] = {
    "Approved": ("ok", "check"),
    "Approved with edits": ("ok", "edit"),
    "Rejected": ("danger", "block"),
    "Failed": ("danger", "close"),
    WAITS: ("warning", "pause"),
    ANSWERED: ("plain", "how_to_reg"),
    RUNS: ("accent", "autorenew"),
    NO_RESULT: ("plain", "schedule"),
}
VERDICTS = {"approved": "Approved", "edited": "Approved with edits", "rejected": "Rejected"}


class ToolCall(NamedTuple):
    name: str
    arguments: Json
    outcome: Outcome | None  # none while it has no result
    marks: tuple[str, ...]


class Line(NamedTuple):
    role: str
    name: str
    content: Json
    calls: tuple[ToolCall, ...]


def _fields(message: Json) -> Message:
    return message if isinstance(message, dict) else {"content": message}


def lines_of(
    messages: Sequence[Json],
    asked_about: Callable[[Message], Sequence[Asked]],
    standing_of: Callable[[Message], str | None] = lambda _: None,
) -> dict[int, Line]:
    """By their place in `messages`. A result is part of its call's line, if that call is there.

    `standing_of` says where a call stands that has no result.
    """
    lines: dict[int, Line] = {}
    taken: set[int] = set()
    for index, message in enumerate(map(_fields, messages)):
        if index in taken:
            continue
        results, calls = _results_after(messages, index) if calls_in(message) else {}, []
        for call in calls_in(message):
            at = next((at for at, id in results.items() if id == call.get("id") and at not in taken), None)
            if at is None:
                outcome, marks = None, [standing_of(call)]
            else:
                taken.add(at)
                outcome = outcome_of(call, messages[at].get("content"), asked_about(call))
                marks = [VERDICTS.get(outcome.verdict or ""), "Failed" if outcome.has_failed else None]
            name = as_text(call.get("name"), 80)
            calls.append(ToolCall(name, call.get("arguments"), outcome, tuple(filter(None, marks))))
        role, name = as_text(message.get("role", "user"), 40), as_text(message.get("name") or "", 80)
        lines[index] = Line(role, name, message.get("content") or "", tuple(calls))
    return lines


def _results_after(messages: Sequence[Json], index: int) -> dict[int, Json]:
    results = {}
    while (index := index + 1) < len(messages) and _fields(messages[index]).get("role") == "tool":
        results[index] = messages[index].get("tool_call_id")
    return results


def draw_line(line: Line) -> ui.element:
    with stack("s-message", data_role=line.role) as element:
        if line.role in ("tool", "system"):
            with fold(f"Result of {line.name or 'a tool'}" if line.role == "tool" else "System"):
                _draw_plainly(line.content)
            return element
        if line.name:
            Text(line.name, "s-muted s-small")
        contents = contents_of(line.content)
        draw_attached(contents)
        if line.role == "user" and (contents.text or not line.content):
            Text(contents.text, "s-bubble s-wrap")
        elif contents.text:
            Markdown(contents.text, "s-bubble")
        for call in line.calls:
            _draw_call(call)
    return element


def _draw_call(call: ToolCall) -> None:
    outcome = call.outcome
    with tag("details", "s-fold s-call", open=WAITS in call.marks, data_verdict=outcome and outcome.verdict):
        with tag("summary"):
            Text(call.name, "s-call-name s-clip", tag="span", title=f"A call of the tool {call.name}")
            for mark in call.marks:
                with chip("", _LOOKS[mark][0]).classes("s-status"):
                    icon(_LOOKS[mark][1])
                    Text(mark, tag="span")
        with stack():
            _draw_arguments(call.arguments)
            if outcome is not None and outcome.remark:
                block("Comment" if outcome.verdict == "rejected" else "Changed to", outcome.remark)
            if outcome is not None and outcome.verdict == "rejected":
                Text("The call was not made.", "s-muted s-small")
            elif outcome is not None:
                with section("Result"):
                    _draw_plainly(outcome.result)


def _draw_plainly(content: Json) -> None:
    if parts_in(content) is None:
        value_block(content)
        return
    if text := text_of(content):
        value_block(text)
    draw_attached(contents_of(content))


def _draw_arguments(arguments: Json) -> None:
    if not isinstance(arguments, dict) or len(arguments) > 20:
        block("Arguments", arguments)
    elif arguments:
        with tag("dl", "s-facts s-call-arguments"):
            for name, value in arguments.items():
                Text(as_text(name, 80), "s-clip", tag="dt")
                with tag("dd", "s-wrap"):
                    is_short = len(text := as_text(value, 200)) <= 200 and "\n" not in text
                    Text(text) if is_short and not files_shown(value) else value_block(value)
