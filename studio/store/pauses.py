"""Stored pauses. A pause's record holds what it asks, and its row whether it has been answered."""

from __future__ import annotations

from collections.abc import Collection
from operator import attrgetter
from time import time
from typing import Any

from sqlalchemy import Connection, Select, and_, bindparam, func, insert, select, update

from studio.engine.journal import WAITS, PauseStatus, Requests
from studio.engine.node_api import Answer, Question
from studio.engine.pins import of_a_thread
from studio.engine.records import PauseRecord
from studio.graph.fields import Json
from studio.store import rows
from studio.store.codec import plain
from studio.store.reach import EVERYTHING, Reach
from studio.store.tables import PAUSES, RECORDS, THREADS

_ITS_RECORD = and_(RECORDS.c.thread == PAUSES.c.thread, RECORDS.c.seq == PAUSES.c.seq)
_ITS_THREAD = THREADS.c.key == PAUSES.c.thread
FOR_PEOPLE = PAUSES.c.kind.not_in(("step", *WAITS))  # neither the debugger's, nor for a time or a signal
_OPEN = PAUSES.c.state == "open"
_ASKER = THREADS.alias("asker")
# An eval's case is answered by its experiment, and a node's try in the editor. Neither is in the inbox.
_ASKS_ELSEWHERE = _ASKER.c.experiment.is_not(None) | _ASKER.c.trial.is_not(None)
_IN_INBOX = ~select(_ASKER.c.key).where(_ASKER.c.key == PAUSES.c.thread, _ASKS_ELSEWHERE).exists()
_OLDEST_FIRST = PAUSES.c.asked, PAUSES.c.seq
_IN_FULL = (
    select(PAUSES, RECORDS.c.data, THREADS.c.id.label("thread_id"), THREADS.c.graph)
    .join(RECORDS, _ITS_RECORD)
    .join(THREADS, _ITS_THREAD)
)
_FROM_NODES = ("question", "tool")

# Every run needs these, so they are built once.
_OF_THREAD = PAUSES.c.thread == bindparam("key")
_UNUSED = select(PAUSES).where(_OF_THREAD, ~PAUSES.c.used)
_SETTLED = _UNUSED.where(PAUSES.c.settled.is_not(None))
_TALLY = select(func.count(), func.sum(PAUSES.c.seq)).where(_OF_THREAD, _OPEN)
_IS_OVERDUE = and_(_OPEN, PAUSES.c.deadline <= bindparam("now"))
_EXPIRE = update(PAUSES).where(_OF_THREAD, _IS_OVERDUE).values(state="expired")
_OVERDUE_AMONG = select(PAUSES.c.thread).where(_IS_OVERDUE, PAUSES.c.thread.in_(rows.KEYS)).distinct()
_OVERDUE_IDS = select(THREADS.c.id).join(PAUSES, _ITS_THREAD).where(_IS_OVERDUE).distinct()
_OVERDUE_ID = _OVERDUE_IDS.where(THREADS.c.id == bindparam("thread_id"))


def add(connection: Connection, key: int, asked: list[tuple[int, PauseRecord]]) -> None:
    # An eval's case goes by its answers alone, however long its experiment is held up.
    is_timed = any(record["data"]["deadline"] for _, record in asked) and not connection.scalar(
        select(THREADS.c.experiment).where(THREADS.c.key == key)
    )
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
            "deadline": record["data"]["deadline"] if is_timed else None,
        }
        for seq, record in asked
    ]
    connection.execute(insert(PAUSES), values)
    put_away(connection, key, [each for _, record in asked for each in record.get("replaces", ())])


def revise(connection: Connection, key: int, revisions: list[PauseRecord]) -> None:
    """Have open pauses ask what these records do."""
    first = rows.last_seq(connection, key) + 1
    rows.append(connection, key, revisions)
    for seq, record in enumerate(revisions, first):
        connection.execute(update(PAUSES).where(PAUSES.c.id == record["data"]["id"]).values(seq=seq))


def open_of_kind(connection: Connection, key: int, kind: str) -> list[str]:
    query = select(PAUSES.c.id).where(PAUSES.c.thread == key, _OPEN, PAUSES.c.kind == kind)
    return list(connection.scalars(query.order_by(PAUSES.c.seq)))


def with_records(connection: Connection, key: int, kinds: Collection[str]) -> list[tuple[Any, PauseRecord]]:
    """The unused pauses of these kinds, each with the record that asks."""
    query = select(PAUSES, RECORDS.c.data).join(RECORDS, _ITS_RECORD).order_by(PAUSES.c.seq)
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


def unused(connection: Connection, key: int, *, only_settled: bool = False) -> list[PauseStatus]:
    """The pauses that have not been put away, in the order that they were asked."""
    found = connection.execute(_SETTLED if only_settled else _UNUSED, {"key": key})
    pauses = sorted(found, key=attrgetter("seq"))  # here, or the database may choose an index for its order
    earlier = _asked_before_an_edit(connection, key, pauses)
    return [
        PauseStatus(
            p.id,
            p.visit,
            p.slot,
            p.state,
            p.answer and Answer(**p.answer, at=p.settled),
            earlier.get(p.id),
            p.kind,
            p.deadline,
            p.asked,
        )
        for p in pauses
    ]


def requests(connection: Connection, row: rows.ThreadRow) -> Requests:
    """Of the pauses, only those that are answered or expired: any number may be open."""
    settled = unused(connection, row.key, only_settled=True)
    breakpoints = frozenset(map(tuple, row.breakpoints or ()))
    # The results of a batch, an eval or a try are its nodes' own, even if it goes on from the editor.
    pins = of_a_thread(row.pins if (row.batch, row.experiment, row.trial) == (None, None, None) else None)
    return Requests(row.phase == "stopping", row.hold, breakpoints, settled, pins)


def _settle(
    connection: Connection, key: int, *where: Any, state: str, answer: dict[str, Json] | None = None
) -> int:
    """Close the thread's open pauses that match. Gives their number."""
    query = update(PAUSES).where(PAUSES.c.thread == key, _OPEN, *where)
    values = {"state": state, "answer": answer, "settled": time(), "used": state == "withdrawn"}
    return connection.execute(query.values(values)).rowcount


def answer(connection: Connection, key: int, ids: Collection[str], given: dict[str, Json]) -> None:
    for some in _in_chunks(ids):
        _settle(connection, key, some, state="answered", answer=given)


def withdraw(connection: Connection, key: int) -> None:
    _settle(connection, key, state="withdrawn")


def expire(connection: Connection, key: int) -> int:
    now = time()
    return connection.execute(_EXPIRE, {"key": key, "now": now, "settled": now}).rowcount


def expire_now(connection: Connection, key: int, pause: str) -> None:
    _settle(connection, key, PAUSES.c.id == pause, state="expired")


def put_away(connection: Connection, key: int, ids: Collection[str]) -> None:
    """Withdraw those that are open. An answer to any other stays in the history, and counts no more."""
    for some in _in_chunks(ids):
        _settle(connection, key, some, state="withdrawn")
        connection.execute(update(PAUSES).where(some).values(used=True))


def _in_chunks(ids: Collection[str]) -> list[Any]:
    """Conditions that match these pauses. A statement takes only so many parameters."""
    listed = list(ids)
    return [PAUSES.c.id.in_(listed[start : start + 500]) for start in range(0, len(listed), 500)]


def _matching(thread_id: str | None, pause_id: str | None, states: Collection[str], steps: bool) -> list[Any]:
    return [
        *([] if thread_id is None else [THREADS.c.id == thread_id]),
        *([] if pause_id is None else [PAUSES.c.id == plain(pause_id)]),
        *([PAUSES.c.state.in_(states)] if states else []),
        *([] if steps else [FOR_PEOPLE]),
        *([_IN_INBOX] if thread_id is None and pause_id is None else []),
    ]


def _of_batch(batch: str | None) -> list[Any]:
    return (
        [] if batch is None else [PAUSES.c.thread.in_(select(THREADS.c.key).where(THREADS.c.batch == batch))]
    )


def find(
    connection: Connection,
    *states: str,
    thread_id: str | None = None,
    pause_id: str | None = None,
    batch: str | None = None,
    reach: Reach = EVERYTHING,
    steps: bool = True,
    newest: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Any]:
    """Pauses with their records and threads: the oldest first, or the `newest` to be settled.

    Without `steps`, only those for people are given.
    """
    query = _IN_FULL.order_by(*([PAUSES.c.settled.desc()] if newest else _OLDEST_FIRST))
    query = query.where(*_matching(thread_id, pause_id, states, steps), *_of_batch(batch), *reach.pauses())
    return list(connection.execute(query.limit(limit).offset(offset)))


def open_after(connection: Connection, key: int, seq: int) -> list[Any]:
    """As `find`, for a thread's open pauses that were asked or revised after that record."""
    query = _IN_FULL.where(PAUSES.c.thread == key, _OPEN, PAUSES.c.seq > seq)
    return list(connection.execute(query.order_by(*_OLDEST_FIRST)))


def open_tally(connection: Connection, key: int) -> tuple[int, int]:
    """How many of a thread's pauses are open, and the sum of their sequence numbers."""
    number, total = connection.execute(_TALLY, {"key": key}).one()
    return number, int(total or 0)


def settled_since(connection: Connection, key: int, moment: float) -> list[Any]:
    used_or_not = PAUSES.c.used.in_([False, True])  # named, so that its index serves
    query = select(PAUSES.c.id, PAUSES.c.seq, PAUSES.c.settled).where(PAUSES.c.thread == key, used_or_not)
    return list(connection.execute(query.where(PAUSES.c.settled >= moment)))


def last_settled(connection: Connection, key: int) -> float:
    return connection.scalar(select(func.max(PAUSES.c.settled)).where(PAUSES.c.thread == key)) or 0.0


def count(connection: Connection, *states: str, batch: str | None = None, reach: Reach = EVERYTHING) -> int:
    """How many of the pauses for people are in these states."""
    query = select(func.count()).where(
        PAUSES.c.state.in_(states), FOR_PEOPLE, _IN_INBOX, *_of_batch(batch), *reach.pauses()
    )
    return connection.scalar(query) or 0


def open_ids(
    connection: Connection, thread_id: str | None = None, batch: str | None = None, reach: Reach = EVERYTHING
) -> dict[str, int]:
    """What waits for a person, oldest first: each id, with a number that changes with its revision."""
    query = (
        select(PAUSES.c.id, PAUSES.c.seq).join(THREADS, _ITS_THREAD).order_by(PAUSES.c.asked, PAUSES.c.seq)
    )
    query = query.where(*_matching(thread_id, None, ["open"], False), *_of_batch(batch), *reach.pauses())
    return dict(connection.execute(query).all())


def is_for_people(connection: Connection, pause_id: str) -> bool:
    return connection.scalar(select(PAUSES.c.id).where(PAUSES.c.id == pause_id, FOR_PEOPLE)) is not None


def in_inbox(connection: Connection, keys: Select[int], reach: Reach) -> list[str]:
    """The ids of these threads' pauses that the inbox lists, as waiting or as past. The newest come first."""
    query = select(PAUSES.c.id).where(PAUSES.c.thread.in_(keys), PAUSES.c.state != "withdrawn")
    query = query.where(FOR_PEOPLE, _IN_INBOX, *reach.pauses()).order_by(PAUSES.c.asked.desc())
    return list(connection.scalars(query))


def overdue_threads(connection: Connection, thread_id: str | None = None) -> list[str]:
    query = _OVERDUE_IDS if thread_id is None else _OVERDUE_ID
    return list(connection.scalars(query, {"thread_id": thread_id, "now": time()}))


def overdue_among(connection: Connection, keys: list[int]) -> set[int]:
    return set(connection.scalars(_OVERDUE_AMONG, {"keys": keys, "now": time()}))
