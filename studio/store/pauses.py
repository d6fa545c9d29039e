"""The state of each pause. What it asks stands in its record; its row is what can be answered, once."""

from __future__ import annotations

from collections.abc import Collection
from time import time
from typing import Any

from sqlalchemy import Connection, insert, select, update

from studio.engine.journal import Asked, Requests
from studio.engine.records import Record
from studio.engine.visit import Answer
from studio.graph.fields import Json
from studio.store import rows
from studio.store.tables import PAUSES


def add(connection: Connection, key: int, asking: list[tuple[int, Record]]) -> None:
    values = [
        {
            "id": record["data"]["id"],
            "thread": key,
            "seq": seq,
            "visit": record["key"],
            "slot": record["slot"],
            "kind": record["data"]["kind"],
            "state": "open",
            "used": False,
            "asked": record["time"],
            "deadline": record["data"]["deadline"],
        }
        for seq, record in asking
    ]
    connection.execute(insert(PAUSES), values)


def unused(connection: Connection, key: int) -> list[Any]:
    query = select(PAUSES).where(PAUSES.c.thread == key, ~PAUSES.c.used).order_by(PAUSES.c.seq)
    return list(connection.execute(query))


def requests(row: rows.ThreadRow, pauses: list[Any]) -> Requests:
    control: rows.Control = row.control
    return Requests(
        control.get("stop", False),
        control.get("hold", False),
        frozenset(map(tuple, control.get("breakpoints", ()))),
        [
            Asked(p.id, p.visit, p.slot, p.state, p.answer and Answer(**p.answer, at=p.settled))
            for p in pauses
        ],
    )


def settle(
    connection: Connection, key: int, *where: Any, state: str, answer: dict[str, Json] | None = None
) -> int:
    """Close the thread's open pauses that match. Gives their number."""
    query = update(PAUSES).where(PAUSES.c.thread == key, PAUSES.c.state == "open", *where)
    values = {"state": state, "answer": answer, "settled": time(), "used": state == "withdrawn"}
    return connection.execute(query.values(values)).rowcount


def expire(connection: Connection, row: rows.ThreadRow) -> bool:
    """Enforce the deadlines of a thread whose row is locked."""
    if not settle(connection, row.key, PAUSES.c.deadline <= time(), state="expired"):
        return False
    rows.change(connection, row.key, status="ready" if row.status == "paused" else row.status)
    return True


def retire(connection: Connection, key: int, live: Collection[int]) -> None:
    """Put away the pauses of visits that are over."""
    over = [pause.id for pause in unused(connection, key) if pause.visit not in live]
    for start in range(0, len(over), 500):
        these = PAUSES.c.id.in_(over[start : start + 500])
        settle(connection, key, these, state="withdrawn")
        connection.execute(update(PAUSES).where(these).values(used=True))
