"""The strip above the canvas: why the run does not go on, and what would make it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from heapq import nsmallest
from itertools import takewhile
from typing import Any, NamedTuple

from studio.service.runs import script_advice
from studio.service.traces import LiveTrace
from studio.web.debugger.commands import Commands
from studio.web.debugger.navigator import Navigator
from studio.web.debugger.view import View
from studio.web.debugger.waits import ways_out
from studio.web.figures import place
from studio.web.kit import Banner, Button
from studio.web.kit.parts import Tone
from studio.web.values import as_text

_MOST_BRANCHES = 4
_AS_IT_RAN = "The graph is shown as it ran. Run and Run this node use it as it is now."


class _Message(NamedTuple):
    text: str
    tone: Tone
    actions: tuple[tuple[str, Callable[[], Any]], ...] = ()
    about: object = None  # what else must stay the same for its buttons to be right


class Notice(Banner):
    def __init__(self, view: View, commands: Commands, navigator: Navigator) -> None:
        super().__init__()
        self.classes("s-run-notice")
        self._view, self._commands, self._navigator = view, commands, navigator
        self._drawn: object = None

    def draw(self) -> None:
        message = self._message()
        drawn = message and (message.text, message.about, [label for label, _ in message.actions])
        if drawn == self._drawn:
            return
        self._drawn = drawn
        if message is None:
            self.hide()
            return
        with self.show(as_text(message.text, 600), message.tone):
            for label, action in message.actions:
                Button(as_text(label, 40), action).classes("s-small")

    def _message(self) -> _Message | None:
        live_trace, commands = self._view.live_trace, self._commands
        if live_trace and live_trace.lost:
            return _Message(live_trace.lost, "danger")
        if (run := self._view.run) is None:
            return None
        summary, held = run.summary, commands.held
        if (advice := script_advice(summary)) and (summary.status != "paused" or held):
            return _Message(f"{_why_not_going(run) or ''} {advice}".strip(), "warning")
        if len(held) > 1 and commands.may("change"):
            first = nsmallest(_MOST_BRANCHES, held, key=lambda pause: pause.path)
            columns = zip(*(pause.path for pause in first), strict=False)
            shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, columns)))
            picks = tuple(
                (place(pause.path[shared:], pause.node), partial(commands.go_on, step=pause.id))
                for pause in first
            )
            text = f"{len(held):,} branches are paused. Select a node and press Step, or step one here:"
            return _Message(text, "plain", picks, [pause.id for pause in first])
        if summary.is_waiting and (waits := commands.waits):
            ways = ways_out(run, waits[0], commands) if len(waits) == 1 else []
            if not self._navigator.has_changed:
                return _Message(summary.detail or "", "plain", tuple(ways), waits[0].id)
            text = f"{summary.detail} The graph has changed, and the run will go on without the changes."
            return _Message(text, "warning", (("Use the changes", commands.take_changes), *ways), waits[0].id)
        why = _why_not_going(run)
        tone: Tone = "danger" if summary.status in ("failed", "crashed") else "warning"
        if self._navigator.has_changed and not commands.is_over and not commands.is_going:
            if summary.status == "paused" and not held:
                text = "The graph has changed. After your answer, the run goes on without the changes."
                return _Message(text, tone, (("Use the changes", commands.take_changes),))
            text = f"{why or ''} The graph has changed: Continue, Step and Resume use the changes.".strip()
            return _Message(text, tone, (("Go on without them", partial(commands.go_on, latest=False)),))
        if self._navigator.hides_the_file:
            edit = (("Edit the graph", partial(self._view.go_to, None)),)
            return _Message(f"{why or ''} {_AS_IT_RAN}".strip(), tone if why else "plain", edit)
        return _Message(why, tone) if why else None


def _why_not_going(run: LiveTrace) -> str | None:
    summary = run.summary
    if summary.status == "crashed":
        return summary.detail or "The run's process has died. Every finished step is kept: resume to go on."
    if summary.status == "failed":
        line = (summary.reason or "The run failed").partition("\n")[0]
        return line if line.endswith((".", ".)", "?", "!")) else f"{line}."
    return summary.detail if summary.status == "stopped" and summary.reason != "requested" else None
