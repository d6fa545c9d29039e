"""The one stream of events. Every event is derived from a record, so nothing is stored twice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from studio.engine.records import STEPS, Path, Record, Report, StartRecord, StepRecord
from studio.engine.values import thaw
from studio.engine.writes import updates_of
from studio.graph.fields import START


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a run."""

    type: str
    node: str | None
    iteration: int | None  # the node run's number in the thread, from 1
    data: Any
    thread_id: str
    path: Path  # the subgraph calls and map items that it happened in, such as ("each", 2, "summarise")
    time: float


def events_of(record: Record, thread_id: str) -> list[Event]:
    if record["type"] in ("begin", "end", "call", "version"):
        if record["type"] in ("call", "version"):
            return []
        kind = "run_start" if record["type"] == "begin" else "run_end"
        return [Event(kind, None, None, thaw(record["data"]), thread_id, (), record["time"])]
    node, iteration, path = record.get("node"), record.get("iteration"), tuple(record.get("path", ()))
    events = []
    for kind, data in _event_data(record):
        source = START if kind == "edge" and node is None else node
        events.append(Event(kind, source, iteration, data, thread_id, path, record["time"]))
    return events


def _event_data(record: StepRecord | StartRecord | Report) -> Iterator[tuple[str, Any]]:
    if record["type"] in STEPS:
        if record["type"] == "discard":
            yield "discard", {"first_step": record["undoes"][0], "last_step": record["undoes"][1]}
        if record["type"] == "node" and "error" not in record:
            yield "node_end", _end_data(record)
        if "opens" not in record or record["opens"]["kind"] != "subgraph":
            source = record.get("node", START)
            for target, _, _, route, edge in record.get("next", ()):
                if edge is not None:
                    yield "edge", {"from": source, "to": target, "route": route, "kind": edge}
    elif record["type"] == "start":
        yield "node_start", {}
    elif record["type"] == "event":
        yield record["event"], thaw(record["data"])
    elif record["type"] == "failure":
        yield "node_retry" if "wait" in record["data"] else "node_error", thaw(record["data"])
    elif record["type"] == "pause":
        yield "pause", {**thaw(record["data"]), "revision": record.get("revision", 1)}


def _end_data(record: StepRecord) -> dict[str, Any]:
    writes = record.get("writes", ())
    data = {
        "updates": thaw(updates_of(writes)),
        "step": record["step"],
        "seconds": record["time"] - record["started"],
    }
    if grown := {channel: value for channel, operation, value, _ in writes if operation == "grow"}:
        data["grown"] = grown  # read from the store, a long value that only grew is given as its new part
    if "from_pin" in record:
        data["pinned"] = True
    if "printed" in record:
        data["printed"] = record["printed"]
    return data
