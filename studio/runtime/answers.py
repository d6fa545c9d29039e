"""Listing pauses, checking answers, and enforcing deadlines. None of it runs user code."""

from __future__ import annotations

import getpass
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path as FilePath
from typing import Any

from studio.engine.channels import Channels
from studio.engine.copies import lean_answer, may_be_copies, with_copies
from studio.engine.journal import WAITS
from studio.engine.records import Path, PauseRecord
from studio.engine.values import thaw
from studio.engine.writes import updates_of
from studio.errors import AlreadyAnswered, Conflict, InputError, NotFound, did_you_mean
from studio.graph.fields import Json, as_name
from studio.graph.kinds import MapNode
from studio.graph.model import Graph
from studio.runtime import replays, versions
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import checked
from studio.runtime.revisions import Branches
from studio.runtime.run import Pause
from studio.runtime.tool_edits import checked_arguments
from studio.runtime.unpatching import states_for
from studio.store import lifecycle, pauses, rows
from studio.store.database import Connection, Database


@dataclass(frozen=True)
class PauseEntry:
    """A pause, with its thread and whether it has been answered."""

    pause: Pause
    thread_id: str
    graph: str
    state: str  # open, answered, expired or withdrawn
    asked: float
    settled: float | None
    answer: dict[str, Json] | None  # choice, value, updates, comment, by


def entries(connection: Connection, *states: str, **wanted: Any) -> list[PauseEntry]:
    """Takes what `pauses.find` does."""
    found = pauses.find(connection, *states, **wanted)
    return _entries_of(connection, found)


def pauses_of(connection: Connection, found: list[Any]) -> list[Pause]:
    """What these rows of `pauses.find` ask."""
    return [entry.pause for entry in _entries_of(connection, found)]


def _entries_of(connection: Connection, found: list[Any]) -> list[PauseEntry]:
    caught_up, states = _caught_up(connection, found), states_for(connection, found)
    made = []
    for row in found:
        record, answer = caught_up.get(row.id, row.data), row.answer
        if row.id in states:
            record, answer = (each and thaw(with_copies(each, states[row.id])) for each in (record, answer))
        made.append(
            PauseEntry(_pause_of(record), row.thread_id, row.graph, row.state, row.asked, row.settled, answer)
        )
    return made


def _pause_of(record: PauseRecord) -> Pause:
    revision = record.get("revision", 1)
    return Pause(node=record["node"], path=tuple(record["path"]), revision=revision, **record["data"])


def _caught_up(connection: Connection, found: list[Any]) -> dict[str, PauseRecord]:
    """The open approvals that the first release asked, as they read after the edits made since."""
    old: dict[str, list[Any]] = {}
    for pause in found:
        if (pause.state, pause.kind) == ("open", "approval") and "revision" not in pause.data:
            old.setdefault(pause.thread_id, []).append(pause)
    records: dict[str, PauseRecord] = {}
    for thread_id, its in old.items():
        if rows.last_edit(connection, its[0].thread, after=min(pause.seq for pause in its)):
            row = rows.require(connection, thread_id)
            bundle = Bundle.unpinned(rows.version(connection, row.version), FilePath(row.folder))
            with replays.borrowed(connection, row) as progress:
                records |= {pause.id: Branches(progress, bundle).followed(pause.data) for pause in its}
    return records


def enforce_deadlines(database: Database, thread_id: str | None = None) -> list[str]:
    """Expire the pauses that are past their deadlines. Gives their threads."""
    with database.read() as connection:
        due = pauses.overdue_threads(connection, thread_id)
    expired = []
    for each in due:
        with database.write() as connection:
            if (row := rows.find(connection, each, lock=True)) and lifecycle.expire(connection, row):
                expired.append(each)
    return expired


def signed(choice: str | None, by: str | None = None, **more: Json) -> dict[str, Json]:
    if by is None:
        with suppress(Exception):  # a user with no name, as in many containers
            by = getpass.getuser()
    return {"choice": choice, "by": by, **more}


def give(connection: Connection, row: rows.ThreadRow, pause: Pause, answer: dict[str, Json]) -> None:
    if pause.kind != "tool" and may_be_copies(answer["updates"]):
        (asked,) = pauses.find(connection, pause_id=pause.id)
        with replays.borrowed(connection, row) as progress:
            if cursor := progress.cursors.get(asked.visit):
                answer = lean_answer(answer, cursor.state)
    pauses.answer(connection, row.key, [pause.id], answer)


def check_revision(thread_id: str, pause: Pause, revision: int | None) -> None:
    if revision not in (None, pause.revision):
        raise Conflict(
            f'The pause at "{pause.node}" of thread "{thread_id}" has changed: it is at revision '
            f"{pause.revision}, not {revision}. This answer was not used. Read the pause again, then answer."
        )


def meant(connection: Connection, thread_id: str, pause: str | None) -> list[PauseEntry]:
    """The pause with this id or, with none given, the open ones: of a round of tool calls, the first."""
    states = ["open"] if pause is None else []
    found = pauses.find(connection, *states, thread_id=thread_id, pause_id=pause)
    found = [each for each in found if each.kind not in WAITS]
    found = [each for each in found if each.kind != "step"] or found
    if all((each.kind, each.visit) == ("tool", found[0].visit) for each in found):
        found = found[:1]
    return _entries_of(connection, found)


def chosen(connection: Connection, row: rows.ThreadRow, pause: str | None) -> Pause:
    """The one open pause that an answer is meant for."""
    found = meant(connection, row.id, pause)
    if len(found) > 1:
        listed = ", ".join(f'{entry.pause.id} (at "{entry.pause.node}")' for entry in found[:10])
        raise InputError(
            f'Thread "{row.id}" waits at {len(found)} pauses. Say which one to answer: {listed}.'
        )
    if not found and (waits := pauses.find(connection, "open", thread_id=row.id, pause_id=pause, limit=1)):
        wait = _pause_of(waits[0].data)
        advice = "Send it the signal." if wait.kind == "signal" else "It goes on when that time has come."
        raise Conflict(f'Nobody is asked at "{wait.node}" of thread "{row.id}". {wait.message} {advice}')
    if not found and pause is None:
        found = entries(connection, thread_id=row.id, steps=False, newest=True, limit=1)
    if not found:
        raise NotFound(
            f'Thread "{row.id}" has no pause' + (" to answer." if pause is None else f' "{pause}".')
        )
    entry = found[0]
    if entry.state == "open":
        return entry.pause
    if entry.answer is not None:
        choice, by = entry.answer["choice"], entry.answer["by"]
        fate = "was already answered" + (f' with "{choice}"' if choice else "") + (f" by {by}" if by else "")
    else:
        fate = "has expired" if entry.state == "expired" else "was withdrawn"
    raise AlreadyAnswered(
        f'The pause at "{entry.pause.node}" of thread "{row.id}" {fate}. This answer was not used.'
    )


def checked_reply(pause: Pause, choice: object, value: object) -> tuple[str | None, Json]:
    if pause.kind == "step":
        return None, None
    if not pause.choices:
        value = choice if value is None else value
        if value is None:
            raise InputError(f'"{pause.node}" asks: {pause.message} Give the answer as a value.')
        return None, updates_of(checked(Channels({}), "The answer", {"value": value}, {}, "replace"))["value"]
    picked = as_name(value if choice is None and pause.kind == "question" else choice)
    if not isinstance(picked, str) or picked not in pause.choices:
        what = "needs a choice" if picked is None else f'has no choice "{picked}"'
        listed = ", ".join(pause.choices)
        raise InputError(
            f'"{pause.node}" {what}. Choose one of: {listed}.{did_you_mean(str(picked), pause.choices)}'
        )
    return picked, None


def checked_edits(
    database: Database, connection: Connection, row: rows.ThreadRow, pause: Pause, updates: Mapping[str, Json]
) -> dict[str, Json]:
    if not updates:
        return {}
    if pause.kind == "tool":
        return checked_arguments(pause, updates)
    editable = pause.data.get("edit", {})
    for name in updates:
        if pause.kind != "interrupt" and name not in editable:
            allowed = f"Only these can: {', '.join(editable)}." if editable else "Use update_state for that."
            raise InputError(f'"{name}" cannot be edited in an answer to "{pause.node}". {allowed}')
    graph = versions.pinned(database, connection, row).graph_at(pause.path)
    variables = {**dict.fromkeys(_map_variables(graph, pause.path)), **editable}
    return updates_of(checked(Channels(graph.state), "The answer", updates, {}, "replace", variables))


def _map_variables(graph: Graph, path: Path) -> Iterator[str]:
    """The `as` of each map that the path ends in, back to its last subgraph."""
    while path and isinstance(path[-1], int):
        if isinstance(node := graph.nodes.get(str(path[-2])), MapNode):
            yield node.as_
        path = path[:-2]
