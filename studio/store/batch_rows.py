"""What is stored of a batch's rows besides their threads: their reviews, their graphs, and their restarts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from time import time
from typing import Any, TypeAlias

from sqlalchemy import Connection, bindparam, exists, select, update

from studio.engine.records import VersionRecord
from studio.store import lifecycle
from studio.store.rows import ThreadRow
from studio.store.tables import LEDGER, RECORDS, THREADS, TOTALS

Pin: TypeAlias = tuple[VersionRecord, bool]  # and whether a node had run by then

_NEW: Any = bindparam("new")


def lock(connection: Connection, name: str) -> Sequence[ThreadRow]:
    query = select(THREADS).where(THREADS.c.batch == name).order_by(THREADS.c.key)
    found: Any = connection.execute(query.with_for_update()).all()
    return list(found)


def set_aside(connection: Connection, name: str, threads: Sequence[ThreadRow]) -> None:
    """Rename locked, idle threads, and stop those that could go on. Their cost stays the batch's."""
    if not threads:
        return
    taken = set(connection.scalars(select(THREADS.c.id).where(THREADS.c.batch == name)))
    moves = []
    for thread in threads:
        if thread.phase not in ("completed", "failed", "stopped"):
            lifecycle.stop(connection, lifecycle.lock_idle(connection, thread.id))
        names = (f"{thread.id} (replaced {number})" for number in count(1))
        moves.append({"old": thread.id, "new": next(each for each in names if each not in taken)})
    renaming = update(THREADS).values(id=_NEW, updated=time(), signal=THREADS.c.signal + 1)
    connection.execute(renaming.where(THREADS.c.id == bindparam("old")), moves)
    for table in (LEDGER, TOTALS):
        connection.execute(update(table).where(table.c.thread == bindparam("old")).values(thread=_NEW), moves)
    new_ids = {move["old"]: move["new"] for move in moves}
    for key, parent in connection.execute(
        select(THREADS.c.key, THREADS.c.parent).where(THREADS.c.parent != "")
    ).all():
        if parent in new_ids:
            connection.execute(update(THREADS).where(THREADS.c.key == key).values(parent=new_ids[parent]))


def pins(connection: Connection, name: str) -> dict[str, list[Pin]]:
    """By thread, the versions that it took, in order."""
    earlier = RECORDS.alias()
    has_run = exists().where(
        earlier.c.thread == RECORDS.c.thread, earlier.c.seq < RECORDS.c.seq, earlier.c.kind == "node"
    )
    query = select(THREADS.c.id, RECORDS.c.data, has_run).join(RECORDS, RECORDS.c.thread == THREADS.c.key)
    query = query.where(THREADS.c.batch == name, RECORDS.c.kind == "version")
    found: dict[str, list[Pin]] = {}
    for thread_id, record, after_a_node in connection.execute(query.order_by(RECORDS.c.seq)):
        found.setdefault(thread_id, []).append((record, after_a_node))
    return found
