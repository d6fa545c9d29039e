"""The signals that a thread was sent. Each waits for a pause of its name, and answers one, in order.

Whoever adds a signal or such a pause holds the thread's row and then looks for the other, so none is missed.
"""

from __future__ import annotations

from collections import defaultdict
from time import time

from sqlalchemy import Connection, Select, insert, select, update

from studio.engine.records import PauseRecord
from studio.engine.timers import signal_slot
from studio.graph.fields import Json
from studio.store import pauses
from studio.store.tables import PAUSES, RECORDS, SIGNALS

_SIGNAL = SIGNALS.c


def add(connection: Connection, thread: int, name: str, key: str | None, given: Json) -> None:
    """`given` is the answer to keep, or `None` if a pause has taken it."""
    row = {"thread": thread, "name": name, "given": given, "key": key}
    connection.execute(insert(SIGNALS), row | {"sent": time(), "used": given is None})


def has(connection: Connection, thread: int, name: str, key: str) -> bool:
    query = select(_SIGNAL.id).where(_SIGNAL.thread == thread, _SIGNAL.name == name, _SIGNAL.key == key)
    return connection.scalar(query) is not None


def kept(connection: Connection, thread: int) -> list[str]:
    """The names of those that no wait has taken, oldest first."""
    query = select(_SIGNAL.name).where(_SIGNAL.thread == thread, ~_SIGNAL.used)
    return list(connection.scalars(query.order_by(_SIGNAL.id)))


def next_wait(connection: Connection, thread: int, name: str) -> PauseRecord | None:
    """The record of the pause that would take such a signal now."""
    query = _waiting(thread, signal_slot(name)).with_only_columns(PAUSES.c.seq).limit(1)
    its_record = RECORDS.c.thread == thread, RECORDS.c.seq == query.scalar_subquery()
    record: PauseRecord | None = connection.scalar(select(RECORDS.c.data).where(*its_record))
    return record


def _waiting(thread: int, slot: str) -> Select[str]:
    query = select(PAUSES.c.id).where(PAUSES.c.thread == thread, PAUSES.c.state == "open")
    return query.where(PAUSES.c.slot == slot).order_by(PAUSES.c.seq)


def deliver(connection: Connection, thread: int) -> int:
    """Answer the oldest open pauses with the oldest kept signals of their names. Gives how many."""
    query = select(_SIGNAL.id, _SIGNAL.name, _SIGNAL.given).where(_SIGNAL.thread == thread, ~_SIGNAL.used)
    by_slot: defaultdict[str, list[tuple[int, Json]]] = defaultdict(list)
    for number, name, given in connection.execute(query.order_by(_SIGNAL.id)):
        by_slot[signal_slot(name)].append((number, given))
    delivered = 0
    for slot, unused in by_slot.items():
        waiting = _waiting(thread, slot).limit(len(unused))
        for pause, (number, given) in zip(connection.scalars(waiting).all(), unused, strict=False):
            pauses.answer(connection, thread, [pause], given)
            connection.execute(update(SIGNALS).where(_SIGNAL.id == number).values(used=True, given=None))
            delivered += 1
    return delivered


def drop_kept(connection: Connection, thread: int) -> None:
    """Their keys are still known, so a late repeat is still told from a new signal."""
    unused = update(SIGNALS).where(_SIGNAL.thread == thread, ~_SIGNAL.used)
    connection.execute(unused.values(used=True, given=None))
