"""Two results of one node, side by side."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from studio.graph.fields import END, Json
from studio.graph.merge import same
from studio.runtime.trace.results import Result
from studio.web.debugger.notes import draw_failure, section, value_block
from studio.web.debugger.prices import in_words
from studio.web.differences import differences, files_apart
from studio.web.figures import duration
from studio.web.kit import Text, chip, stack, tag
from studio.web.runs import side_by_side
from studio.web.runs.side_by_side import Rows

_MOST_CHANNELS = 30
_REPLY, _OUTPUT = "Reply", "Output: "
_ORDER = (_REPLY, "Route", _OUTPUT, "Prompt", "Instructions", "Context", "Files", "Calls", "Printed", "Warn")


class Part(NamedTuple):
    title: str
    sides: tuple[Mapping[str, Json], Mapping[str, Json]]  # each has the part under its title, or lacks it
    rows: Rows | None  # the differences, if both have it and it differs


def figures_of(result: Result) -> str:
    if result.from_pin:
        return "its pinned output"
    seconds = "" if result.seconds is None else duration(result.seconds)
    return " · ".join(filter(None, (seconds, in_words(result.spent))))


def parts_of(old: Result | None, new: Result, *, marked: bool) -> list[Part]:
    """Large values are slow, so call it in a thread."""
    sides = _values(old or Result()), _values(new)
    outputs = [title for title in {**sides[1], **sides[0]} if title.startswith(_OUTPUT)]
    replied = [side for side in sides if _REPLY in side]
    for title in outputs:  # a reply that is written as it is shows once
        if replied and all(title in side and same(side[_REPLY], side[title]) for side in replied):
            both = f"{_REPLY}, written to {title.removeprefix(_OUTPUT)}"
            for side in sides:
                side.pop(_REPLY, None)
                if title in side:
                    side[both] = side.pop(title)
            break
    titles = sorted({**sides[1], **sides[0]}, key=lambda title: [*map(title.startswith, _ORDER)].index(True))
    return [Part(title, sides, _rows(title, *sides) if marked else None) for title in titles]


def _rows(title: str, old: Mapping[str, Json], new: Mapping[str, Json]) -> Rows | None:
    if title not in old or title not in new or same(old[title], new[title]):
        return None
    return Rows(differences(old[title], new[title]), files=files_apart(old[title], new[title]))


def _values(result: Result) -> dict[str, Json]:
    output = list(result.output.items())
    values: dict[str, Json] = {f"{_OUTPUT}{name}": value for name, value in output[:_MOST_CHANNELS]}
    if more := dict(output[_MOST_CHANNELS:]):
        values[f"{_OUTPUT}further channels"] = more
    calls = [note for note in result.notes if note["type"] == "call"]
    asked = [call for call in calls if call["name"][0] == "model" and isinstance(call.get("request"), dict)]
    found: dict[str, Json] = {}
    if asked:
        request, reply = asked[0]["request"], asked[-1]["result"]
        found = {key.capitalize(): request.get(key) for key in ("prompt", "instructions", "context", "files")}
        found[_REPLY] = reply.get("content") if isinstance(reply, dict) else reply
        with suppress(TypeError, ValueError, RecursionError):  # A structured reply shows as what it became.
            if (parsed := json.loads(found[_REPLY])) in result.output.values():
                found[_REPLY] = parsed or found[_REPLY]
    if len(calls) > len(asked[:1]):
        found["Calls"] = [_call(call) for call in calls]
    found["Route"] = "\n".join(
        f"{move.route or 'jump'} → {'End' if move.to == END else move.to}" for move in result.routes
    )
    found["Printed"] = "".join(str(note.get("printed", "")) for note in result.notes).rstrip()
    events = [note for note in result.notes if note["type"] == "event" and note["event"] == "warning"]
    found["Warnings"] = "\n".join(event["data"]["message"] for event in events)
    return values | {title: value for title, value in found.items() if value}


def _call(call: Mapping[str, Json]) -> Json:
    """Without what differs each time, such as the ids of tool calls."""
    kind, request, result = call["name"][0], call.get("request"), call["result"]
    if kind == "model" and isinstance(request, dict) and isinstance(result, dict):
        tools = [{each["name"]: each["arguments"]} for each in result.get("tool_calls", ())]
        said = {"prompt": request.get("prompt"), "reply": result.get("content"), "calls": tools}
        return {key: value for key, value in said.items() if value}
    return {kind: call["name"][1].partition(" #")[0], "request": request, "result": result}


def draw_result(old: Result | None, new: Result, parts: list[Part], folder: Path) -> None:
    if new.failure or (old and old.failure):
        with tag("div", "s-try-pair"):
            for result in (old, new) if old else (new,):
                with stack():
                    if result.failure:
                        draw_failure(result.failure, folder)
    elif not parts:
        Text("It wrote nothing.", "s-muted")
    for part in parts:
        with section(part.title) as field:
            _draw_part(part, has_old=old is not None)
        if all(part.title in side for side in part.sides) and same(*(s[part.title] for s in part.sides)):
            with field.head:
                chip("Same")


def _draw_part(part: Part, *, has_old: bool) -> None:
    if part.rows is not None:
        with tag("div", "s-try-marked"):
            side_by_side.draw(part.rows)
        return
    with tag("div", "s-try-pair"):
        for side in part.sides if has_old else part.sides[1:]:
            with stack("s-tight"):
                if part.title in side:
                    value_block(side[part.title])
                else:
                    Text("None", "s-muted")
