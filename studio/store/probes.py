"""The ledger's entries for requests that only test a connection, and so belong to no thread."""

from __future__ import annotations

from studio.engine.node_api import Charge
from studio.store import ledger
from studio.store.database import Database

TESTS = "(connection tests)"  # stands for their thread and their node


def record(database: Database, charge: Charge, graph: str) -> None:
    with database.write() as connection:
        ledger.add(connection, [ledger.Entry.of(charge, TESTS, graph, TESTS, 0)])
