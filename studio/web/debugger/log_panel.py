"""The Log tab: what nodes printed and emitted, with warnings, failures and pauses, in the order it came."""

from __future__ import annotations

from nicegui import ui

from studio.runtime.trace.trace import LOG_LINES
from studio.runtime.trace.visits import LogLine
from studio.text.asking import next_try
from studio.web.debugger.view import View
from studio.web.figures import clock, place
from studio.web.kit import Text, row, tag
from studio.web.lists import KeyedList
from studio.web.values import as_text

_TONES = {"warning": "warning", "retry": "warning", "error": "danger"}


def _wording(line: LogLine) -> str:
    data = line.data
    match line.kind:
        case "begin":
            return "Running"
        case "end":
            reason = None if data["status"] == "failed" else data["reason"]  # that has its own line
            return ": ".join(filter(None, (data["status"].capitalize(), reason)))
        case "retry":
            return f"{data['type']}: {data['message']} ({next_try(data)})"
        case "error":
            return f"{data['type']}: {data['message']}"
        case "warning" | "pause":
            return str(data["message"])
    return as_text(data, 2000).rstrip()


def _draw(line: LogLine) -> ui.element:
    with row("s-log-line", data_tone=_TONES.get(line.kind), data_kind=line.kind) as element:
        Text(clock(line.time).partition(" ")[2], "s-muted")
        Text(as_text(place(line.path, line.node or ""), 200), "s-clip")
        Text(as_text(_wording(line), 2000), "s-grow s-wrap")
    return element


class LogPanel:
    def __init__(self, view: View) -> None:
        self._view = view
        # Reversed by its style, which keeps the scroll at the end while lines come.
        with tag("div", "s-log", tabindex="0"), tag("div"):
            self._cut = Text(
                f"Only the last {LOG_LINES} lines are here. Each step keeps its own.", "s-muted s-small"
            )
            self._lines = KeyedList(tag("div"), _draw)

    def draw(self) -> None:
        if (run := self._view.run) is not None:
            self._cut.visible = len(run.trace.log) == LOG_LINES
            self._lines.show({f"{line.seq} {line.kind}": line for line in run.trace.log})
