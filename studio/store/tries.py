"""The threads in which one node of a graph runs alone."""

from __future__ import annotations

from collections.abc import Sequence

from studio.graph.fields import Json
from studio.store import rows
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.tables import THREADS


def of_node(database: Database, graph: str, address: Sequence[str]) -> list[tuple[Summary, Json]]:
    """Each with its `trial`, newest first."""
    with database.read() as connection:
        found = rows.where(connection, THREADS.c.graph == graph, THREADS.c.trial.is_not(None))
    own = [row for row in found if row.trial["node"] == list(address)]
    return [(summary_of(row), row.trial) for row in sorted(own, key=lambda row: -row.key)]
