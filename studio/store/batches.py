"""Stored batches: which threads are a batch's rows, and what they have spent together."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from sqlalchemy import Connection, func, select, update

from studio.store import batch_plans, ledger, rows
from studio.store.tables import BATCHES, LEDGER, THREADS


def register(connection: Connection, name: str) -> None:
    """Store the batch, with every thread called `NAME/...` as a row, and count afresh what they spent."""
    is_row = func.substr(THREADS.c.id, 1, len(name) + 1) == f"{name}/"
    connection.execute(update(THREADS).where(is_row, THREADS.c.batch.is_(None)).values(batch=name))
    add(connection, name)
    spent(connection, name, lock=True)
    _set_spent(connection, name, ledger.known_cost(entries(connection, name)))


def add(connection: Connection, name: str) -> None:
    """Store a batch that has no threads yet."""
    connection.execute(rows.insert_new(connection, BATCHES).values(name=name, spent=Decimal(0)))


def threads(connection: Connection, name: str) -> Sequence[rows.ThreadRow]:
    return rows.where(connection, THREADS.c.batch == name)


def entries(connection: Connection, name: str) -> list[ledger.Entry]:
    own = select(THREADS.c.id).where(THREADS.c.batch == name)
    return ledger.entries(connection, None, LEDGER.c.thread.in_(own))


def spent(connection: Connection, name: str, *, lock: bool = False) -> Decimal:
    query = select(BATCHES.c.spent).where(BATCHES.c.name == name)
    amount: Decimal = connection.execute(query.with_for_update() if lock else query).scalar_one()
    return amount


def is_spent(connection: Connection, name: str, budget: Decimal | None) -> bool:
    return budget is not None and spent(connection, name) >= budget


def charge(connection: Connection, name: str, cost: Decimal) -> None:
    _set_spent(connection, name, spent(connection, name, lock=True) + cost)


def _set_spent(connection: Connection, name: str, amount: Decimal) -> None:
    connection.execute(update(BATCHES).where(BATCHES.c.name == name).values(spent=amount))


def budget_advice(budget: Decimal, name: str = "") -> str:
    advice = "Run it again with a higher --budget, or continue it from its page."
    what = "experiment" if batch_plans.is_experiment(name) else "batch"
    return f"The {what} has spent its budget of ${budget}. {advice}"


def has_met_budget(thread: rows.ThreadRow) -> bool:
    """Whether it was stopped by the budget that it shares, and not by its own."""
    return thread.reason == "budget" and str(thread.detail).startswith(("The batch", "The experiment"))
