"""A page of the list of threads, with their costs, forks and pauses. A long list is no slower to read."""

from __future__ import annotations

from dataclasses import dataclass, field

from sqlalchemy import Connection, Select, func, select

from studio.store import listing, pauses, rows
from studio.store.database import Database
from studio.store.listing import Filter, Summary
from studio.store.spending import Spent, spent_by
from studio.store.tables import LEDGER, PAUSES, THREADS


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
        return thread.runnable and not (thread.status == "completed" or thread.goes_on or self.waiting)


def listed(database: Database, wanted: Filter, limit: int, offset: int) -> list[Listed]:
    threads = listing.summaries(database, wanted, limit, offset)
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


def graphs_run(database: Database) -> list[str]:
    with database.read() as connection:
        return sorted(connection.scalars(select(THREADS.c.graph).distinct()))


def _counts(connection: Connection, names: Select[str]) -> dict[str, int]:
    query = names.add_columns(func.count()).group_by(*names.selected_columns)
    return dict(connection.execute(query).all())


def _steps(connection: Connection, thread: Summary) -> int:
    if thread.status in ("running", "crashed") and (row := rows.find(connection, thread.thread_id)):
        return rows.last_step(connection, row.key)
    return thread.steps
