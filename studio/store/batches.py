"""Stored batches: which threads are a batch's rows, and what they have spent together."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from sqlalchemy import Connection, func, select, update

from studio.store import ledger, rows
from studio.store.tables import BATCHES, LEDGER, THREADS


def register(connection: Connection, name: str) -> None:
    """Store the batch, with every thread called `NAME/...` as a row, and count afresh what they spent."""
    is_row = func.substr(THREADS.c.id, 1, len(name) + 1) == f"{name}/"
    connection.execute(update(THREADS).where(is_row, THREADS.c.batch.is_(None)).values(batch=name))
    connection.execute(rows.insert_new(connection, BATCHES).values(name=name, spent=Decimal(0)))
    spent(connection, name, lock=True)
    _set_spent(connection, name, ledger.known_cost(entries(connection, name)))


def threads(connection: Connection, name: str) -> Sequence[rows.ThreadRow]:
    return rows.where(connection, THREADS.c.batch == name)


def entries(connection: Connection, name: str) -> list[ledger.Entry]:
    own = select(THREADS.c.id).where(THREADS.c.batch == name)
    return ledger.entries(connection, None, LEDGER.c.thread.in_(own))


def spent(connection: Connection, name: str, *, lock: bool = False) -> Decimal:
    query = select(BATCHES.c.spent).where(BATCHES.c.name == name)
    amount: Decimal = connection.execute(query.with_for_update() if lock else query).scalar_one()
    return amount


def charge(connection: Connection, name: str, cost: Decimal) -> None:
    _set_spent(connection, name, spent(connection, name, lock=True) + cost)


def _set_spent(connection: Connection, name: str, amount: Decimal) -> None:
    connection.execute(update(BATCHES).where(BATCHES.c.name == name).values(spent=amount))


def budget_advice(budget: Decimal) -> str:
    advice = "Run it again with a higher --budget, or continue it from its page."
    return f"The batch has spent its budget of ${budget}. {advice}"
