"""A page of the list of threads, with their costs, forks and pauses. A long list is no slower to read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, Select, func, or_, select

from studio.store import listing, pauses, rows
from studio.store.database import Database
from studio.store.listing import Filter, Summary
from studio.store.reach import EVERYTHING, Reach
from studio.store.spending import Spent, spent_by
from studio.store.tables import BATCH_PLANS, LEDGER, PAUSES, THREADS


@dataclass(frozen=True)
class Listed:
    thread: Summary
    # These two grow while nothing else about the thread changes.
    steps: int = field(compare=False)
    spent: Spent = field(compare=False)
    forks: int
    waiting: int  # pauses that the graph asked for
    has_parent: bool  # it is a fork, and the thread that it came from is not deleted

    @property
    def can_resume(self) -> bool:
        thread = self.thread
        is_held = self.waiting or thread.is_waiting
        return thread.runnable and not (thread.status == "completed" or thread.goes_on or is_held)


@dataclass(frozen=True)
class Group:
    """The threads of one batch that a filter finds, taken together."""

    batch: str
    graph: str
    threads: int
    updated: float
    newest: int  # the key of the one that began last


def listed(database: Database, wanted: Filter, limit: int, offset: int) -> list[Listed]:
    return _listed(database, listing.summaries(database, wanted, limit, offset))


def groups(database: Database, wanted: Filter) -> list[Group]:
    column, plan = THREADS.c, BATCH_PLANS.c
    sums = func.count(), func.max(column.updated), func.max(column.key)
    query = select(plan.name, plan.graph, *sums).join(THREADS, column.batch == plan.name)
    with database.read() as connection:
        query = query.where(*wanted.where(connection)).group_by(plan.name, plan.graph)
        return [Group(*row) for row in connection.execute(query)]


def grouped(
    database: Database, wanted: Filter, found: Sequence[Group], limit: int, offset: int
) -> list[Listed | Group]:
    """As `listed`, with each of the groups in the place of its newest thread, and without its others."""
    if not found:
        return [*listed(database, wanted, limit, offset)]
    column, by_key = THREADS.c, {group.newest: group for group in found}
    is_apart = or_(column.batch.is_(None), column.batch.not_in([group.batch for group in found]))
    with database.read() as connection:
        query = select(column.key).where(is_apart, *wanted.where(connection)).order_by(column.key.desc())
        keys = sorted([*connection.scalars(query.limit(offset + limit)), *by_key], reverse=True)[offset:][
            :limit
        ]
        single = rows.where(connection, column.key.in_([key for key in keys if key not in by_key]))
    lines: dict[int, Listed | Group] = dict(
        zip((row.key for row in single), _listed(database, [*map(listing.summary_of, single)]), strict=True)
    )
    lines |= by_key
    return [lines[key] for key in keys]


def _listed(database: Database, threads: Sequence[Summary]) -> list[Listed]:
    ids, column = [thread.thread_id for thread in threads], THREADS.c
    with database.read() as connection:
        spent = spent_by(connection, (LEDGER.c.thread,), LEDGER.c.thread.in_(ids))
        forks = _counts(connection, select(column.parent).where(column.parent.in_(ids)))
        asked = select(column.id).join(PAUSES, PAUSES.c.thread == column.key).where(column.id.in_(ids))
        waiting = _counts(connection, asked.where(PAUSES.c.state == "open", pauses.FOR_PEOPLE))
        parents = [thread.parent for thread in threads if thread.parent is not None]
        born = dict(connection.execute(select(column.id, column.created).where(column.id.in_(parents))).all())
        return [
            Listed(
                thread,
                _steps(connection, thread),
                spent.get((thread.thread_id,), Spent()),
                forks.get(thread.thread_id, 0),
                waiting.get(thread.thread_id, 0),
                thread.parent in born and born[thread.parent] <= thread.created,
            )
            for thread in threads
        ]


def graphs_run(database: Database, reach: Reach = EVERYTHING) -> list[str]:
    with database.read() as connection:
        query = select(THREADS.c.graph).where(*Filter(reach=reach).where(connection))
        return sorted(connection.scalars(query.distinct()))


def _counts(connection: Connection, names: Select[str]) -> dict[str, int]:
    query = names.add_columns(func.count()).group_by(*names.selected_columns)
    return dict(connection.execute(query).all())


def _steps(connection: Connection, thread: Summary) -> int:
    if thread.status in ("running", "crashed") and (row := rows.find(connection, thread.thread_id)):
        return rows.last_step(connection, row.key)
    return thread.steps
