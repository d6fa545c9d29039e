"""A stored run as a case: what it began with, how it was answered, and why a replay might differ."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import cast

from studio.engine.gates import address
from studio.engine.records import Record, StepRecord
from studio.engine.values import thaw
from studio.errors import Conflict, InputError
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime import answers
from studio.runtime.answers import PauseEntry
from studio.runtime.reading import ThreadReader
from studio.runtime.trace.reader import JournalReader
from studio.secrets import dotenv, redact_json
from studio.service.evals.facts import facts_of
from studio.service.evals.files.model import answer_key
from studio.store import rows
from studio.store.database import Database

ENDED = ("completed", "failed", "stopped", "crashed")


@dataclass(frozen=True)
class RunCase:
    graph: str
    version: str
    input: dict[str, Json]
    answers: dict[str, Json]
    facts: dict[str, Json]  # as checks read them
    doubts: list[str]  # why its output may not be what the graph makes of this input
    notes: list[str]


def case_of_run(database: Database, thread_id: str) -> RunCase:
    """Of several turns, the last is the case, and its input is the state that those before it left."""
    threads = ThreadReader(database)
    summary = threads.summary(thread_id)
    if summary.status not in ENDED:
        raise Conflict("The run has not ended. Add it to an eval once it has.")
    dotenv((threads.home(thread_id) / summary.graph).parent)  # so that its secrets are known
    records = [record for _, record in threads.records(thread_id, kinds={*rows.REPLAYED, "pause", "version"})]
    turns = [index for index, record in enumerate(records) if record["type"] == "input"]
    if not turns or any(record["type"] == "discard" for record in records[turns[-1] :]):
        raise InputError("The run's last turn was discarded, so there is nothing to make a case of.")
    turn = records[turns[-1] :]
    start, is_edited = _start_of(turn)
    notes, doubts = [], []
    if summary.status != "completed":
        doubts.append(f"The run {'was stopped' if summary.status == 'stopped' else summary.status}.")
    if is_edited:
        doubts.append("Its state was edited on the way, and a case runs without that edit.")
    if any(record.get("from_pin") for record in turn):
        doubts.append("It used pinned outputs, and in a case those nodes run.")
    if len(turns) > 1:
        notes.append("The case is the last turn. It starts from the state that the turns before it left.")
    state = thaw(JournalReader(database, thread_id).progress_after(start["step"]).readable(None))
    given = _input(state, next(each for each in records if each["type"] == "input"))
    answered = _answers(database, turn, doubts)
    facts = facts_of(database, thread_id, given, None).values()
    if (hidden := redact_json([given, answered, facts])) != [given, answered, facts]:
        notes.append("A secret in it is saved as its variable's name, so a replay may differ.")
    return RunCase(summary.graph, summary.version, hidden[0], hidden[1], hidden[2], doubts, notes)


def _start_of(turn: list[Record]) -> tuple[StepRecord, bool]:
    """The input, or an edit of it before anything ran, and whether a person edited the state after that."""
    steps = [record for record in turn if record["type"] in ("input", "node", "pass", "edit")]
    start, has_run = steps[0], False
    for record in steps[1:]:
        if record["type"] != "edit" or "took" in record:  # an answer's edit takes its branch
            has_run = True
        elif "writes" in record:
            if has_run:
                return start, True
            start = record
    return start, False


def _input(state: dict[str, Json], first: Record) -> dict[str, Json]:
    """What was given, or is not the default. With nothing else, the texts that the defaults stood in for."""
    defaults = cast(StepRecord, first).get("defaults", {})
    written = {write[0] for write in cast(StepRecord, first).get("writes", ())}
    given = {name: it for name, it in state.items() if name in written or not same(it, defaults.get(name))}
    return given or {name: value for name, value in state.items() if value and isinstance(value, str)}


def _answers(database: Database, turn: list[Record], doubts: list[str]) -> dict[str, Json]:
    """A fork's journal has the pauses from before it, but their answers are kept with its parent."""
    pauses = (it for it in turn if it["type"] == "pause")
    asked = {it["data"]["id"]: it for it in pauses if it["data"]["kind"] not in ("step", "timer")}
    by_place: defaultdict[tuple[str | int, ...], list[Json]] = defaultdict(list)
    with database.read() as connection:
        for pause_id, record in asked.items():
            entry = next(iter(answers.entries(connection, pause_id=pause_id)), None)
            if entry is None or entry.state == "expired":
                fate = (
                    "went with the run that it was forked from" if entry is None else "did not come in time"
                )
                doubts.append(f'The answer at "{record["node"]}" {fate}, so the case has none.')
            elif entry.answer and (entry.pause.kind, entry.answer["choice"]) == ("signal", "skip"):
                doubts.append(
                    f'The wait at "{record["node"]}" was skipped, so the case has no signal for it.'
                )
            elif entry.answer and (entry.pause.kind, entry.answer["choice"]) != ("interrupt", "reject"):
                by_place[(*entry.pause.path, entry.pause.node)].append(_as_written(entry))
    by_node: defaultdict[str, list[list[Json]]] = defaultdict(list)
    for place, given in by_place.items():
        by_node[_node_key(place)].append(given)
    found = {}
    for place, given in by_place.items():  # A map's items are told apart only if their answers differ.
        is_shared = all(same(given, other) for other in by_node[_node_key(place)])
        found[_node_key(place) if is_shared else answer_key(place)] = (
            given[0] if all(same(each, given[0]) for each in given) else given
        )
    return found


def _node_key(place: tuple[str | int, ...]) -> str:
    return answer_key(address(place[:-1], str(place[-1])))


def _as_written(entry: PauseEntry) -> Json:
    answer = entry.answer or {}
    parts = {key: answer[key] for key in ("choice", "value") if answer.get(key) is not None}
    parts |= {key: answer[key] for key in ("updates", "comment") if answer.get(key)}
    only = next(iter(parts.values())) if len(parts) == 1 and parts.keys() <= {"choice", "value"} else None
    return only if isinstance(only, str) else parts
