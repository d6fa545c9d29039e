"""What a person needs to see to answer a pause. All of it blocks on the database, and runs no user code."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from studio.agents.tools.arguments import Parameters
from studio.engine.values import thaw
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.runtime import replays, versions
from studio.runtime.answers import PauseEntry, entries
from studio.runtime.revisions import Branches
from studio.runtime.tool_edits import as_channels
from studio.store import pauses, rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.reach import EVERYTHING, Reach
from studio.store.spending import Spent, spent_by_node

_PAST = ("answered", "expired")


@dataclass(frozen=True)
class PauseView:
    """An open pause, with the values that it puts before a person."""

    entry: PauseEntry
    thread: Summary
    shown: dict[str, Json]
    editable: dict[str, Json]  # channels, or a tool's arguments
    channels: Mapping[str, Channel]  # the types of what is editable
    spent: Spent

    @property
    def parameters(self) -> dict[str, Json]:
        """A JSON Schema for each argument of a tool call that may be edited."""
        whole = self.entry.pause.data.get("parameters", {})
        shared = {key: whole[key] for key in ("$schema", "$defs", "definitions") if key in whole}
        declared = Parameters(whole).declared if whole else {}
        return {name: part | shared for name, part in declared.items() if _stands_alone(part, shared)}


def _stands_alone(schema: Json, shared: Json) -> bool:
    """Whether it refers to nothing but the definitions that it takes along."""
    outside = re.search(r'"\$ref": "(?!#/(\$defs|definitions)/)', json.dumps([schema, shared]))
    return isinstance(schema, dict) and not outside


def open_pauses(
    database: Database, thread_id: str | None = None, batch: str | None = None, reach: Reach = EVERYTHING
) -> list[str]:
    """The ids of what waits for a person in one thread, one batch or all, oldest first."""
    with database.read() as connection:
        return list(pauses.open_ids(connection, thread_id, batch, reach))


def inbox_sizes(database: Database, batch: str | None, reach: Reach = EVERYTHING) -> tuple[int, int]:
    """How many pauses wait, and how many are past."""
    with database.read() as connection:
        waiting = pauses.count(connection, "open", batch=batch, reach=reach)
        return waiting, pauses.count(connection, *_PAST, batch=batch, reach=reach)


def inbox_page(
    database: Database, batch: str | None, offset: int, limit: int, past: bool, reach: Reach = EVERYTHING
) -> list[PauseEntry]:
    """What waits, oldest first; or the `past` answers and expiries, newest first."""
    states = _PAST if past else ("open",)
    with database.read() as connection:
        return entries(
            connection,
            *states,
            batch=batch,
            reach=reach,
            steps=False,
            newest=past,
            limit=limit,
            offset=offset,
        )


def entry_of(database: Database, pause_id: str) -> PauseEntry | None:
    """A pause in any state, or `None` once its thread is deleted."""
    with database.read() as connection:
        return next(iter(entries(connection, pause_id=pause_id)), None)


def view_of(database: Database, pause_id: str) -> PauseView | None:
    """What an open pause shows, or `None` if it is no longer open."""
    with database.read() as connection:
        found = entries(connection, "open", pause_id=pause_id)
        if not found:
            return None
        pause, row = found[0].pause, rows.require(connection, found[0].thread_id)
        bundle = versions.pinned(database, connection, row)
        channels = bundle.graph_at(pause.path).state
        if pause.kind == "interrupt":
            record = pauses.find(connection, pause_id=pause_id)[0].data
            with replays.borrowed(connection, row) as progress:
                state = thaw(Branches(progress, bundle).state(record))
            editable = {name: value for name, value in state.items() if name in channels or not channels}
        else:
            state, editable = pause.data.get("show", {}), pause.data.get("edit", {})
        if pause.kind == "tool":
            shown, channels = state, as_channels(pause)
        else:
            shown = {name: value for name, value in state.items() if name not in editable}
        spent = sum(spent_by_node(connection, row.id).values(), Spent())
        return PauseView(found[0], summary_of(row), shown, editable, channels, spent)
