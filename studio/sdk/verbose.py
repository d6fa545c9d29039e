"""`verbose=True`: a run's progress as lines of plain text."""

from __future__ import annotations

import sys

from studio.engine.events import Event
from studio.secrets import in_brief, redact
from studio.text.asking import next_try, silence
from studio.text.wording import place

_WIDTH = 100


def print_event(event: Event) -> None:
    if line := _line(event):
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(redact(line).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _line(event: Event) -> str | None:
    data = event.data
    where = place(event.path, event.node)
    node = f"[{event.iteration}] {where}" if event.iteration else where
    match event.type:
        case "run_start":
            return f"Thread {event.thread_id}: running"
        case "node_start":
            return f"{node}: started"
        case "node_end":
            updates = ", ".join(
                f"{name} = {in_brief(value, _WIDTH)}" for name, value in data["updates"].items()
            )
            return f"{node}: done in {data['seconds']:.2f} s" + (f", {updates}" if updates else "")
        case "node_retry":
            error = data.get("error", data)
            return f"{node}: {error['type']}: {error['message']}; {next_try(data)}"
        case "waiting" if not data["over"]:
            return f"{node}: {silence(data)}"
        case "node_error":
            return f"{node}: failed, {data['type']}: {data['message']}"
        case "pause":
            return f"{node}: waiting, {data['message']}"
        case "warning":
            return f"Warning: {data['message']}"
        case "custom":
            return f"{node}: {in_brief(data, _WIDTH)}"
        case "run_end":
            return f"Thread {event.thread_id}: {data['status']}" + (
                f" ({data['reason']})" if data["reason"] else ""
            )
    return None
