"""The state of each pause. What it asks stands in its record; its row is what can be answered, once."""

from __future__ import annotations

from collections.abc import Collection
from time import time
from typing import Any

from sqlalchemy import Connection, and_, insert, select, update

from studio.engine.journal import PauseStatus, Requests
from studio.engine.node_api import Answer, Question
from studio.engine.records import Record
from studio.graph.fields import Json
from studio.store import rows
from studio.store.tables import PAUSES, RECORDS

ITS_RECORD = and_(RECORDS.c.thread == PAUSES.c.thread, RECORDS.c.seq == PAUSES.c.seq)
_FROM_NODES = ("question", "tool")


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
    put_away(connection, key, [each for _, record in asking for each in record.get("replaces", ())])


def revise(connection: Connection, key: int, revisions: list[Record]) -> None:
    """Have open pauses ask what these records do."""
    first = rows.last_seq(connection, key) + 1
    rows.append(connection, key, revisions)
    for seq, record in enumerate(revisions, first):
        connection.execute(update(PAUSES).where(PAUSES.c.id == record["data"]["id"]).values(seq=seq))


def unused(connection: Connection, key: int) -> list[Any]:
    query = select(PAUSES).where(PAUSES.c.thread == key, ~PAUSES.c.used).order_by(PAUSES.c.seq)
    return list(connection.execute(query))


def with_records(connection: Connection, key: int, kinds: Collection[str]) -> list[tuple[Any, Record]]:
    """The unused pauses of these kinds, each with the record that asks."""
    query = select(PAUSES, RECORDS.c.data).join(RECORDS, ITS_RECORD).order_by(PAUSES.c.seq)
    query = query.where(PAUSES.c.thread == key, ~PAUSES.c.used, PAUSES.c.kind.in_(kinds))
    return [(row, row.data) for row in connection.execute(query)]


def _asked_before_an_edit(connection: Connection, key: int, pauses: list[Any]) -> dict[str, Question]:
    first = next((pause.seq for pause in pauses if pause.kind in _FROM_NODES), None)
    if first is None or not (edited := rows.last_edit(connection, key, after=first)):
        return {}
    return {
        row.id: Question(row.kind, asked["message"], tuple(asked["choices"]), asked["data"])
        for row, record in with_records(connection, key, _FROM_NODES)
        if row.seq < edited and (asked := record["data"])
    }


def requests(connection: Connection, row: rows.ThreadRow, pauses: list[Any]) -> Requests:
    control: rows.Control = row.control
    earlier = _asked_before_an_edit(connection, row.key, pauses)
    return Requests(
        control.get("stop", False),
        control.get("hold", False),
        frozenset(map(tuple, control.get("breakpoints", ()))),
        [
            PauseStatus(
                p.id,
                p.visit,
                p.slot,
                p.state,
                p.answer and Answer(**p.answer, at=p.settled),
                earlier.get(p.id),
            )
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
    put_away(connection, key, [pause.id for pause in unused(connection, key) if pause.visit not in live])


def put_away(connection: Connection, key: int, ids: list[str]) -> None:
    """Withdraw those that are open. An answer to any other stays in the history, and counts no more."""
    for start in range(0, len(ids), 500):
        these = PAUSES.c.id.in_(ids[start : start + 500])
        settle(connection, key, these, state="withdrawn")
        connection.execute(update(PAUSES).where(these).values(used=True))
