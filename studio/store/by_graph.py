"""A graph's threads and costs, taken together: its last run, and following it to another path."""

from __future__ import annotations

from collections.abc import Callable, Collection

from sqlalchemy import Connection, func, select, update

from studio.store import pins, rows, tokens, triggers
from studio.store.database import Database
from studio.store.listing import Summary, summary_of
from studio.store.reach import EVERYTHING, Reach
from studio.store.tables import BATCH_PLANS, LEDGER, THREADS


def last_runs(database: Database, graphs: Collection[str], reach: Reach = EVERYTHING) -> dict[str, Summary]:
    """The thread that began last, for each of these graphs that has any."""
    newest = select(func.max(THREADS.c.key)).where(THREADS.c.graph.in_(graphs)).group_by(THREADS.c.graph)
    newest = newest.where(THREADS.c.trial.is_(None), THREADS.c.experiment.is_(None), *reach.threads())
    with database.read() as connection:
        return {row.graph: summary_of(row) for row in rows.where(connection, THREADS.c.key.in_(newest))}


def move(
    database: Database,
    old: str,
    new: str,
    *,
    name: str | None = None,
    before: float | None = None,
    is_ours: Callable[[str], bool] = lambda folder: True,
) -> None:
    """Put a graph file's threads, costs, batches and tokens under another path, and a `name`.

    They stay where they are unless they began `before` that time, and in a folder that `is_ours`. A second
    call changes nothing.
    """
    column = THREADS.c
    with database.write() as connection:
        _move_batches(connection, old, new, before, is_ours)  # first, as a plan is locked before any thread
        triggers.move(connection, old, new, is_ours)
        pins.move(connection, pins.project_of(database), old, new, before)
        folders = connection.scalars(select(column.folder).where(column.graph == old).distinct()).all()
        if all(map(is_ours, folders)):
            tokens.move(connection, old, new, before)
        moving = [
            column.graph == old,
            column.source == "file",
            column.folder.in_([*filter(is_ours, folders)]),
        ]
        moving += [] if before is None else [column.created < before]
        # Locked in the order that deleting takes. A driver that is storing a cost holds its thread's lock.
        connection.execute(select(column.key).where(*moving).order_by(column.key).with_for_update()).all()
        # `updated` stays, since it tells when the thread last did something.
        changes = {"graph": new, "signal": column.signal + 1} | ({} if name is None else {"name": name})
        connection.execute(update(THREADS).where(*moving).values(changes))
        staying = LEDGER.c.thread.in_(select(column.id).where(column.graph == old))
        connection.execute(update(LEDGER).where(LEDGER.c.graph == old, ~staying).values(graph=new))


def _move_batches(
    connection: Connection, old: str, new: str, before: float | None, is_ours: Callable[[str], bool]
) -> None:
    plan = BATCH_PLANS.c
    folders = connection.scalars(select(plan.folder).where(plan.graph == old).distinct()).all()
    moving = [plan.graph == old, plan.folder.in_([*filter(is_ours, folders)])]
    moving += [] if before is None else [plan.created < before]
    connection.execute(update(BATCH_PLANS).where(*moving).values(graph=new, signal=plan.signal + 1))
