"""A thread's calls and its recordings: giving it a recorder, and reading its journal back into recordings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from studio.agents.recordings.file import opened
from studio.agents.recordings.hiding import shown_address, shown_data
from studio.agents.recordings.issued import Issued
from studio.agents.recordings.recorder import Recorder
from studio.agents.recordings.recording import Recording, digest_of, place_of
from studio.engine.records import CallRecord, Record
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.runtime import versions
from studio.secrets import redact_json
from studio.store import rows
from studio.store.database import Connection, Database

INPUT_DIGITS = 12
_NOT_REPLAYED = ("ModelError", "TimeoutError")  # a replay has no such failure, and so no retry after it


@dataclass
class CallTotals:
    """A thread's model, tool and HTTP calls. The rest is what the reused ones took when they were made."""

    calls: int = 0
    reused: int = 0
    cost: Decimal | None = Decimal(0)  # `None` is unknown
    seconds: float = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def count(self, note: dict[str, Json]) -> None:
        if note["kind"] == "tool_list":
            return
        self.calls += 1
        if not note.get("reused"):
            return
        self.reused += 1
        self.seconds += note["seconds"]
        if usage := note.get("usage"):
            self.cost = (
                None if self.cost is None or usage["cost"] is None else self.cost + Decimal(usage["cost"])
            )
            self.input_tokens += usage["input_tokens"]
            self.output_tokens += usage["output_tokens"]


def call_totals(connection: Connection, thread_keys: Iterable[int]) -> dict[int, CallTotals]:
    totals = {key: CallTotals() for key in thread_keys}
    for key, record in rows.calls(connection, list(totals)):
        if note := record.get("recording"):
            totals[key].count(note)
    return totals


def reused_by_visit(database: Database, thread_id: str) -> Counter[int | None]:
    """How many calls each visit reused, by its `iteration`."""
    with database.read() as connection:
        calls = rows.calls(connection, [rows.require(connection, thread_id).key])
        notes = [(record["iteration"], record.get("recording", {})) for _, record in calls]
    return Counter(visit for visit, note in notes if note.get("reused") and note["kind"] != "tool_list")


def used_by(database: Database, thread_ids: Iterable[str]) -> set[str]:
    """The keys of the recordings that these threads reused or made, for `tidy`."""
    with database.read() as connection:
        keys = [row.key for thread_id in thread_ids if (row := rows.find(connection, thread_id))]
        notes = [record.get("recording", {}) for _, record in rows.calls(connection, keys)]
    return {note["key"] for note in notes if "key" in note}


def recorder_for(database: Database, row: rows.ThreadRow, *, fenced: bool) -> Recorder:
    """Raises a `StudioError` if the file is out of bounds or damaged."""
    given = row.recordings
    with database.read() as connection:
        home = versions.home_of(database, connection, row)
        made = [
            each for _, each in rows.records(connection, row.key, kinds=["call"]) if each["type"] == "call"
        ]
    file = opened(Fence(Path(home).resolve() if fenced else None).check(home / given["file"], given["file"]))
    file.refresh()
    input, run = row.input_digest[:INPUT_DIGITS], digest_of(row.batch or row.salt, 12)
    recorder = Recorder(file, given["mode"], given.get("repeat", 1), input, run, made)
    recorder.handles_misses = given.get("handles_misses", False)
    return recorder


def recordings_of(database: Database, thread_id: str) -> list[Recording]:
    """The recordings with which a run on the same input goes as this one's last turn did."""
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        kinds = ("input", "call", "failure", "begin")
        records = [each for _, each in rows.records(connection, row.key, kinds=kinds)]
    issued = Issued()
    for each in records:
        if each["type"] == "call" and (note := each.get("recording")):
            issued.find(note["kind"], note["digest"], each.get("request"), each["result"])
    recordings: dict[str, Recording] = {}
    times: Counter[object] = Counter()
    for record in _standing(records):
        note, node = record["recording"], place_of(record["path"], record["node"])
        if note["kind"] != "tool_list":
            times.update([note["digest"], (note["digest"], node)])
        recording = Recording.model_validate(
            note
            | {
                "node": record["node"],
                "name": re.sub(r"( #[0-9a-f]{8})+$", "", _name_of(record)),
            }
            | {"request": redact_json(_readable(record)), "reply": record["result"]}
            | {"number": times[note["digest"]] or 1, "input": row.input_digest[:INPUT_DIGITS]}
            | {"place": f"{node} {times[note['digest'], node] or 1}"}
        )
        recordings[recording.key] = issued.hidden_in(recording)
    return list(recordings.values())


def _standing(records: list[Record]) -> Iterator[CallRecord]:
    """The last turn's, without those of attempts that a replay will not make, as before a resume."""
    calls: list[CallRecord] = []
    failed: set[int] = set()
    for record in records:
        if record["type"] == "call" and "recording" in record:
            calls.append(record)
        elif record["type"] == "input":
            calls, failed = [], set()
        elif record["type"] == "failure":
            data = record["data"]
            if "wait" not in data and not data.get("handled"):
                failed.add(record["key"])
            elif "wait" in data and data["type"] in _NOT_REPLAYED:
                calls = [each for each in calls if each["key"] != record["key"]]
        elif record["type"] == "begin" and failed:
            calls, failed = [each for each in calls if each["key"] not in failed], set()
    return iter(calls)


def _name_of(record: CallRecord) -> str:
    if (kind := record["recording"]["kind"]) == "tool_list":
        return str(record["recording"]["shown"]["server"])
    return str(record["request"]["method"] if kind == "http" else record["name"][1])


def _readable(record: CallRecord) -> dict[str, Json]:
    note = record["recording"]
    request: Json = record.get("request")
    shown: dict[str, Json] = note.get("shown", {})
    if note["kind"] == "model":
        return shown | {
            key: request[key] for key in ("instructions", "context", "prompt") if request.get(key)
        }
    if note["kind"] == "tool":
        return shown | {"arguments": shown_data(request)}
    return shown | ({"url": shown_address(request["url"])} if note["kind"] == "http" else {})
