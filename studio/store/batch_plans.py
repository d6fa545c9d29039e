"""What a batch is to do: its graph, its limits, and the process that runs it.

Whoever changes a batch or its rows locks its plan first, and any thread after that. What the batch has spent
is kept apart, in `batches`, since a driver adds to that while it holds its thread's lock.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from decimal import Decimal
from time import time
from typing import Any, TypedDict, Unpack, cast

from sqlalchemy import Connection, bindparam, delete, func, select, update

from studio.errors import NotFound
from studio.graph.fields import Json
from studio.store import file_uses, leases, processes, rows
from studio.store.codec import plain
from studio.store.tables import BATCH_PLANS, BATCH_ROWS, BATCHES, THREADS
from studio.store.tables import PlanRow as PlanRow

held: set[str] = set()  # the leases under which this process runs batches

EXPERIMENT = "experiment/"  # begins the name of an experiment's batch. No other has a "/" in its name.

_PLAN = BATCH_PLANS.c
_LIGHT = select(*(column for column in _PLAN if column.name != "graphs"))
_FIND = _LIGHT.where(_PLAN.name == bindparam("of"))
_FIND_AND_LOCK = _FIND.with_for_update()
_TAKEN_ON = _LIGHT.where(_PLAN.lease.is_not(None)).order_by(_PLAN.created)
_MARK = select(func.count(), func.sum(_PLAN.signal), func.max(_PLAN.created))
_UPDATE = update(BATCH_PLANS).where(_PLAN.name == bindparam("of")).values(signal=_PLAN.signal + 1)
_LISTED = ~_PLAN.name.contains("/")


class Changes(TypedDict, total=False):
    graph: str
    folder: str
    graphs: list[dict[str, Json]]
    version: str
    origin: str
    columns: list[str]
    from_cli: bool
    budget: Decimal | None
    concurrency: int
    stopped: bool


def is_experiment(name: str) -> bool:
    return name.startswith(EXPERIMENT)


def find(connection: Connection, name: str, *, lock: bool = False) -> PlanRow | None:
    """The plan, without its `graphs`."""
    return cast(PlanRow | None, connection.execute(_FIND_AND_LOCK if lock else _FIND, {"of": name}).first())


def require(connection: Connection, name: str, *, lock: bool = False) -> PlanRow:
    if (plan := find(connection, name, lock=lock)) is None:
        raise NotFound(f'There is no batch "{name}". It may have been deleted.')
    return plan


def newest(connection: Connection, limit: int, offset: int) -> Sequence[PlanRow]:
    query = _LIGHT.where(_LISTED).order_by(_PLAN.created.desc(), _PLAN.name).limit(limit).offset(offset)
    return cast(Sequence[PlanRow], connection.execute(query).all())


def count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(BATCH_PLANS).where(_LISTED)) or 0


def meant_to_run(connection: Connection) -> Sequence[PlanRow]:
    """The batches that a process has taken on, whether or not it still lives."""
    return cast(Sequence[PlanRow], connection.execute(_TAKEN_ON).all())


def mark(connection: Connection) -> tuple[object, ...]:
    """Differs once a batch has come, gone or been changed."""
    return tuple(connection.execute(_MARK).one())


def graphs(connection: Connection, name: str) -> list[dict[str, Json]]:
    return cast(list[dict[str, Json]], connection.scalar(select(_PLAN.graphs).where(_PLAN.name == name)))


def is_taken(connection: Connection, name: str) -> bool:
    """Whether a new batch of this name would join another, or claim threads that are not its own."""
    is_row = func.substr(THREADS.c.id, 1, len(name) + 1) == plain(f"{name}/")
    thread = connection.scalar(select(THREADS.c.key).where(is_row).limit(1))
    return thread is not None or find(connection, name) is not None


def add(connection: Connection, name: str, **columns: Unpack[Changes]) -> bool:
    """False if there is a batch of that name."""
    new = {"name": name, "created": time(), "updated": time(), "signal": 0, "stopped": False, **columns}
    return (
        connection.execute(rows.insert_new(connection, BATCH_PLANS, returning=True), new).first() is not None
    )


def change(connection: Connection, name: str, **changes: Unpack[Changes]) -> None:
    _update(connection, name, **changes)


def take(connection: Connection, name: str, lease: str, seconds: float, *, by_cli: bool = False) -> None:
    """Make this process the one that starts the batch's rows. Whichever did so before now ceases to."""
    holder = leases.this_process() | {"cli": by_cli}
    _update(connection, name, lease=lease, holder=holder, expires=time() + seconds, stopped=False)


def renew(connection: Connection, name: str, lease: str, seconds: float) -> None:
    own = _PLAN.name == name, _PLAN.lease == lease
    connection.execute(update(BATCH_PLANS).where(*own).values(expires=time() + seconds))


def release(connection: Connection, name: str) -> None:
    _update(connection, name, lease=None, holder=None, expires=None)


def is_attended(plan: PlanRow) -> bool:
    """Whether a living process runs the batch."""
    if plan.lease and (plan.holder["machine"], plan.holder["pid"]) == (processes.machine(), os.getpid()):
        return plan.lease in held
    return leases.is_alive(plan)


def hold_files(connection: Connection, name: str, inputs: list[dict[str, Json]]) -> None:
    """Keep the files in these inputs until the batch is deleted. Raises `InputError` if one is not stored."""
    file_uses.hold(connection, f"batch {name}", inputs)


def remove(connection: Connection, name: str) -> None:
    """Delete a batch whose threads are gone. After the commit, `files.sweep` removes its files."""
    file_uses.release(connection, f"batch {name}")
    connection.execute(delete(BATCH_ROWS).where(BATCH_ROWS.c.batch == name))
    connection.execute(delete(BATCH_PLANS).where(_PLAN.name == name))
    connection.execute(delete(BATCHES).where(BATCHES.c.name == name))


def _update(connection: Connection, name: str, **columns: Any) -> None:
    connection.execute(_UPDATE, {"of": name, "updated": time(), **columns})
