"""What a person needs to see to answer a pause. All of it blocks on the database, and runs no user code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from studio.engine.gates import address
from studio.engine.values import thaw
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.graph.structure import Structure
from studio.runtime import versions
from studio.runtime.answers import Asking, askings
from studio.runtime.costs import CostReport
from studio.runtime.listing import Summary, summary_of
from studio.runtime.run import Pause
from studio.store import ledger, rows
from studio.store.database import Database
from studio.store.tables import PAUSES, THREADS

_ASKED_BY_THE_GRAPH = PAUSES.c.kind != "step"


@dataclass(frozen=True)
class Case:
    """An open pause, with the values that it puts before a person."""

    asking: Asking
    thread: Summary
    shown: dict[str, Json]
    editable: dict[str, Json]
    channels: Mapping[str, Channel]  # of the graph or subgraph that it is in
    spent: CostReport


def open_pauses(database: Database, thread_id: str | None = None) -> list[str]:
    """The ids of what waits for a person in one thread or in all, oldest first."""
    query = select(PAUSES.c.id).where(PAUSES.c.state == "open", _ASKED_BY_THE_GRAPH)
    if thread_id is not None:
        query = query.join(THREADS, THREADS.c.key == PAUSES.c.thread).where(THREADS.c.id == thread_id)
    with database.read() as connection:
        return list(connection.scalars(query.order_by(PAUSES.c.asked, PAUSES.c.seq)))


def settled_count(database: Database) -> int:
    query = select(func.count()).where(PAUSES.c.state.in_(("answered", "expired")), _ASKED_BY_THE_GRAPH)
    with database.read() as connection:
        return connection.scalar(query) or 0


def fate_of(database: Database, pause_id: str) -> Asking | None:
    """`None` once its thread is deleted."""
    with database.read() as connection:
        return next(iter(askings(connection, PAUSES.c.id == pause_id)), None)


def case_of(database: Database, pause_id: str) -> Case | None:
    """`None` if the pause is no longer open."""
    with database.read() as connection:
        found = askings(connection, PAUSES.c.id == pause_id, PAUSES.c.state == "open")
        if not found:
            return None
        pause, row = found[0].pause, rows.require(connection, found[0].thread_id)
        bundle = versions.pinned(database, connection, row)
        graph = bundle.graphs[bundle.place(address(pause.path, pause.node)[:-1]) or 0]
        channels = graph.state
        if pause.kind == "interrupt":
            state = _branch_state(connection, row, pause, graph)
            editable = {name: value for name, value in state.items() if name in channels or not channels}
        else:
            edits = _edited_since(connection, row, pause, graph)
            state, editable = (
                {name: edits.get(name, value) for name, value in pause.data.get(part, {}).items()}
                for part in ("show", "edit")
            )
        shown = {name: value for name, value in state.items() if name not in editable}
        spent = CostReport(ledger.entries(connection, row.id))
        return Case(found[0], summary_of(row), shown, editable, channels, spent)


def _edited_since(connection: Connection, row: rows.ThreadRow, pause: Pause, graph: Graph) -> dict[str, Json]:
    """A pause holds its values as they were when it asked, and the answer must be to those that go on."""
    asked = connection.execute(select(PAUSES.c.seq).where(PAUSES.c.id == pause.id)).scalar_one()
    edits = rows.records(connection, row.key, after=asked, kinds=("edit",))
    # Only their names: a stored write may hold just what was added to a value.
    names = {write[0] for _, record in edits for write in record.get("writes", ())}
    state = _branch_state(connection, row, pause, graph) if names else {}
    return {name: value for name, value in state.items() if name in names}


def _branch_state(connection: Connection, row: rows.ThreadRow, pause: Pause, graph: Graph) -> dict[str, Json]:
    progress = versions.progress_of(connection, row)
    visit = connection.execute(select(PAUSES.c.visit).where(PAUSES.c.id == pause.id)).scalar_one()
    if (first := progress.tokens.get(visit)) is None:
        return {}
    tokens = [first]
    if pause.data.get("when") != "after" and pause.node in Structure(graph).joins:
        arrived = first.scope.tokens.values()
        tokens = [each for each in arrived if (each.node, each.stage) == (first.node, first.stage)]
    state: dict[str, Json] = thaw(progress.view(tokens, first.scope).state)
    return state
