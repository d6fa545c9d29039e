"""Saying why an offline run has no recording of a request."""

from __future__ import annotations

import json
import re
import textwrap
from difflib import SequenceMatcher, unified_diff

from studio.agents.recordings.recorder import Recorder, Slot
from studio.agents.recordings.recording import Asked, Recording
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.secrets import redact_json

_MOST_LINES = 12  # of the difference in one part
_MOST_COMPARED = 50
_WIDTH = 100
_WHAT = {
    "model": 'this request of the agent "{}"',
    "tool": 'this call of the tool "{}"',
    "http": "this {} request",
    "tool_list": 'the tools of the MCP server "{}"',
}


class NotRecorded(StudioError):
    """An offline run needs a reply that its recordings lack."""


def readable(asked: Asked) -> dict[str, Json]:
    shown: dict[str, Json] = redact_json({**asked.shown, **asked.bulky})
    return {name: part for name, part in shown.items() if part not in (None, "", [], {})}


def explained(asked: Asked, slot: Slot, node: str, recorder: Recorder) -> str:
    what = _WHAT[asked.kind].format(redact_json(asked.name))
    head = f"{recorder.file.path.name} has no recording of {what}, and the run is offline."
    return "\n".join(
        [head, *_cause(asked, slot, node, recorder), "Run it once without --offline to record it."]
    )


def _cause(asked: Asked, slot: Slot, node: str, recorder: Recorder) -> list[str]:
    if known := recorder.file.replies(asked.digest, recorder.repeat, recorder.input):
        if slot.number in known:
            return ["A file that its reply holds is missing from the recordings."]
        return [
            f"The run has made this request {slot.number} times, and reply {slot.number} was not recorded."
        ]
    of_kind = [each for each in recorder.file.all() if each.kind == asked.kind]
    if any(each.digest == asked.digest and each.repeat != recorder.repeat for each in of_kind):
        return [f"It is recorded for other repeats, but not for repeat {recorder.repeat}."]
    if (nearest := _nearest(asked, [each for each in of_kind if each.node == node], recorder.input)) is None:
        return ["Nothing like it is recorded for this node."]
    whose = "this case" if nearest.input == recorder.input else "another case"
    lines, now, parts = (
        [f"It differs from the nearest one, which is of {whose}:"],
        readable(asked),
        asked.part_digests,
    )
    for name in parts | nearest.parts:
        if parts.get(name) != nearest.parts.get(name):
            is_known = (name in nearest.request or name not in nearest.parts) and (
                name in now or name not in parts
            )
            shown = _difference(nearest.request.get(name), now.get(name)) if is_known else []
            lines += [f"{name.replace('_', ' ')}:{'' if shown else ' changed'}", *shown]
    return lines


def _words(request: Json) -> list[str]:
    return re.findall(r"\w+", _text(request).replace("\\n", " "))[:2000]


def _nearest(asked: Asked, recordings: list[Recording], input: str) -> Recording | None:
    parts, words = asked.part_digests, _words(readable(asked))

    def distance(each: Recording) -> tuple[bool, bool, int]:
        changed = sum(parts.get(name) != each.parts.get(name) for name in parts | each.parts)
        return each.input != input, each.name != asked.name, changed

    def likeness(each: Recording) -> float:
        return SequenceMatcher(None, words, _words(each.request)).quick_ratio()

    least = min(map(distance, recordings), default=None)
    return max(
        [it for it in recordings if distance(it) == least][:_MOST_COMPARED], key=likeness, default=None
    )


def _text(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=1)


def _difference(old: Json, new: Json) -> list[str]:
    before, after = (
        [
            piece
            for line in _text(value).splitlines()
            for piece in textwrap.wrap(line, _WIDTH, drop_whitespace=False) or [""]
        ]
        for value in (old, new)
    )
    changed = [line for line in list(unified_diff(before, after, n=0))[2:] if not line.startswith("@@")]
    lines = []
    for sign in "-+":
        its = [f"{sign} {line[1:]}" for line in changed if line[0] == sign]
        lines += its[: _MOST_LINES // 2] + [f"{sign} …"] * (len(its) > _MOST_LINES // 2)
    return lines
