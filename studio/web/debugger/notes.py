"""What happened within a visit: prompts, replies, tool calls, failures, prints and events."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from studio.engine.records import STEPS, CallRecord, Record
from studio.graph.agent import SCRIPTED
from studio.graph.fields import Json
from studio.text.asking import is_switch, next_try
from studio.web.debugger.tree import ValueTree
from studio.web.editor.code_links import draw_error, draw_traceback
from studio.web.figures import counted, duration, price
from studio.web.files.chip import file_chips
from studio.web.files.wording import only_files
from studio.web.kit import Field, Text, code_block, fold, stack
from studio.web.values import MOST_SHOWN, as_text, files_shown


def section(title: str) -> Field:
    label = as_text(title, 200)
    field = Field(label)
    field.props.update({"role": "group", "aria-label": label})
    return field


def value_block(value: Json) -> None:
    if files := only_files(value):
        file_chips(files)
    elif len(text := as_text(value)) <= MOST_SHOWN:
        code_block(text)
        if files := files_shown(value):
            file_chips(files)
    else:
        ValueTree().show(value)


def block(title: str, value: Json) -> None:
    with section(title):
        value_block(value)


def draw_failure(failure: Mapping[str, Json], folder: Path) -> None:
    title = f"Attempt {failure['attempt']} of {failure['attempts']} failed" if "wait" in failure else "Error"
    with section(f"A model failed: {next_try(failure)}" if is_switch(failure) else title):
        with stack("s-failure", data_tone="warning" if "wait" in failure else "danger"):
            Text(as_text(failure["type"]), "s-strong")
            draw_error(as_text(failure["message"]).removeprefix(f"{folder}{os.sep}"))
        if failure.get("handled"):
            Text("A handler took over, so the run went on.", "s-muted s-small")
    if "traceback" in failure:
        with section("Traceback"):
            draw_traceback(
                as_text(failure["traceback"]).rstrip().replace(f'File "{folder}{os.sep}', 'File "')
            )
    if "printed" in failure:
        block("Printed", failure["printed"].rstrip())


def draw_notes(records: Sequence[Record], folder: Path) -> None:
    for record in records:
        if record["type"] == "call":
            _draw_call(record)
        elif record["type"] in STEPS:
            block("Printed", record["printed"].rstrip())
        elif record["type"] == "event" and record["event"] == "warning":
            block("Warning", record["data"]["message"])
        elif record["type"] == "event" and record["event"] == "custom":
            block("Emitted", record["data"])
        elif record["type"] in ("failure", "event"):  # the event of a retry quotes its failure
            draw_failure(record["data"], folder)


def _draw_call(record: CallRecord) -> None:
    kind, name = record["name"][0], re.sub(r"( #[0-9a-f]{8})+$", "", record["name"][1])
    request, result = record.get("request"), record["result"]
    if (note := record.get("recording", {})).get("kind") == "tool_list":
        return
    if kind == "model" and isinstance(request, dict) and isinstance(result, dict):
        for key in ("instructions", "context"):
            if request.get(key):
                with fold(key.capitalize()).classes("s-instructions"):
                    value_block(request[key])
        earlier = request.get("earlier_messages")
        with section(f"Prompt, after {counted(earlier, 'earlier message')}" if earlier else "Prompt"):
            value_block(request["prompt"])
            if files := files_shown(request.get("files")):
                file_chips(files)
        asked = [
            f"→ {call['name']}({as_text(call['arguments'], 200)})" for call in result.get("tool_calls", ())
        ]
        title = f"Reply from {request['fallback']}" if "fallback" in request else "Reply"
        with section(title):
            value_block("\n".join(filter(None, [result.get("content"), *asked])))
            _mark_if_reused(note)
    elif kind == "http" and isinstance(request, dict):
        with section(f"{request['method']} {request['url']}"):
            if not note.get("failure"):  # or the visit's error follows
                value_block(result)
            _mark_if_reused(note)
    else:
        with section(f"Tool {name}" if kind == "tool" else f"Done once: {name}"):
            if request is not None:
                value_block(request)
            value_block(result)
            _mark_if_reused(note)


def _mark_if_reused(note: Mapping[str, Json]) -> None:
    if note.get("reused"):
        cost = note.get("usage", {}).get("cost")
        is_paid = cost is not None and note["usage"]["provider"] != SCRIPTED
        first = duration(note["seconds"]) + (f" and cost {price(float(cost))}" if is_paid else "")
        Text(f"Reused from a recording. It first took {first}.", "s-muted s-small s-reused")
