"""Running totals of each thread's ledger, by agent. They change in the transaction that adds the entries."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import cast

from sqlalchemy import Connection, bindparam, select, update

from studio.store import rows
from studio.store.tables import TOTALS, TotalRow

_OF_THREAD = select(TOTALS).where(TOTALS.c.thread == bindparam("id"))
_ONE = TOTALS.c.thread == bindparam("id"), TOTALS.c.agent == bindparam("name")
_LOCK = select(TOTALS).where(*_ONE).with_for_update()
_SET = update(TOTALS).where(*_ONE)


def of(connection: Connection, thread_id: str) -> Sequence[TotalRow]:
    return cast(Sequence[TotalRow], connection.execute(_OF_THREAD, {"id": thread_id}).all())


def add(connection: Connection, thread_id: str, agent: str, replies: int, spent: Decimal) -> None:
    place = {"id": thread_id, "name": agent}
    while (total := connection.execute(_LOCK, place).first()) is None:
        nothing = {"thread": thread_id, "agent": agent, "replies": 0, "spent": Decimal(0)}
        connection.execute(rows.insert_new(connection, TOTALS), nothing)
    connection.execute(_SET, {**place, "replies": total.replies + replies, "spent": total.spent + spent})
