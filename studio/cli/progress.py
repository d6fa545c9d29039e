"""A run as it goes: a line for each thing that happened and, on a terminal, the nodes at work below them."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from studio.cli.terminal import Terminal, styled
from studio.cli.wording import at_a_glance
from studio.engine.events import Event
from studio.secrets import in_brief, redact
from studio.text.asking import next_try, silence, silence_in_brief
from studio.text.wording import duration, place

_NODES_SHOWN = 6
_LINES_STREAMED = 8
_TEXT_KEPT = 4000


@dataclass
class _Working:
    name: str
    since: float
    streamed: str = ""
    waits: dict[str, Event] = field(default_factory=dict)  # for silent providers, by call


class Progress:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._working: dict[int | None, _Working] = {}
        self._spinner = Spinner("line" if terminal.err.options.ascii_only else "dots", style="cyan")

    def hear(self, event: Event) -> None:
        if event.type == "node_start":
            self._working[event.iteration] = _Working(place(event.path, event.node), time.monotonic())
        elif event.type in ("node_end", "node_error", "pause"):
            self._working.pop(event.iteration, None)
        elif event.type in ("token", "node_retry") and (node := self._working.get(event.iteration)):
            text = node.streamed + event.data["text"] if event.type == "token" else ""
            node.streamed = text[-_TEXT_KEPT:]
            node.waits = node.waits if event.type == "token" else {}
        elif event.type == "waiting" and (node := self._working.get(event.iteration)):
            waits = {**node.waits, event.data["call"]: event}
            node.waits = {call: each for call, each in waits.items() if not each.data["over"]}
        if not self._terminal.is_quiet and (told := _told(event)):
            status, what = told
            name = place(event.path, event.node)
            line = styled(self._terminal.mark(status), " ", (name, "bold"), " ", (what, "dim"))
            if status == "completed":
                line.no_wrap, line.overflow = True, "crop"
            self._terminal.note(line)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        working, now = list(self._working.values()), time.monotonic()
        shown = working[-_NODES_SHOWN:]
        lines_each = max(1, _LINES_STREAMED // max(1, sum(bool(node.streamed) for node in shown)))
        frame = self._spinner.render(now)
        assert isinstance(frame, Text)
        for node in shown:
            line = frame + styled(" ", (node.name, "bold"), (f" {now - node.since:.0f} s", "dim"))
            if wait := next(iter(node.waits.values()), None):
                line += styled((f"  {silence_in_brief(wait.data, time.time() - wait.time)}", "yellow"))
            line.truncate(options.max_width, overflow="crop")
            yield line
            if text := node.streamed.strip():
                lines = styled(redact(text)).wrap(console, max(options.max_width - 2, 10))
                yield Padding.indent(Text("\n").join(lines[-lines_each:]), 2)
        if len(working) > len(shown):
            yield Text(f"  and {len(working) - len(shown):,} more", "dim")


def _told(event: Event) -> tuple[str, str] | None:
    data = event.data
    match event.type:
        case "node_end":
            updates = (f"  {name}={at_a_glance(value)}" for name, value in data["updates"].items())
            return "completed", duration(data["seconds"]) + "".join(updates)
        case "node_retry":
            return "stopped", f"{_cause(data)} ({next_try(data)})"
        case "waiting" if not data["over"]:
            return "note", silence(data)
        case "pause" if data["kind"] == "timer":
            return "note", data["message"]
        case "node_error":
            return "failed", _cause(data) + (" (handled)" if data.get("handled") else "")
        case "warning":
            return "stopped", data["message"]
        case "custom":
            return "note", in_brief(data)
    return None


def _cause(error: dict[str, str]) -> str:
    first_line = error["message"].strip().partition("\n")[0]
    return f"{error['type']}: {first_line}" if first_line else error["type"]
