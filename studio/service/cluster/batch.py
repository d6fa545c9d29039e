"""A batch on the workers, which learn its budget from each row and its spending from the ledger."""

from __future__ import annotations

import asyncio
from decimal import Decimal

from sqlalchemy import Numeric, cast, func, select

from studio.runtime.costs import cost_report
from studio.runtime.run import Run
from studio.runtime.session import Session
from studio.service.batch.budget import BatchBudget
from studio.service.cluster.backlog import is_owed
from studio.service.cluster.client import Cluster
from studio.store import rows
from studio.store.database import Database
from studio.store.listing import Filter, summary_of
from studio.store.tables import LEDGER, THREADS

_POLL_SECONDS = 0.05


class RemoteRows:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._database = cluster, cluster.database
        self._waiting: set[str] = set()
        self._poll: asyncio.Task[None] | None = None

    async def drive(self, thread_id: str, purse: BatchBudget) -> Run:
        """If this is cancelled, the row's worker still sees it through."""
        with self._database.write() as connection:
            row = rows.require(connection, thread_id, lock=True)
            budget = None if purse.budget is None else str(purse.budget)
            if row.control.get("batch_budget") != budget:
                rows.change(connection, row.key, control={**row.control, "batch_budget": budget})
        before = cost_report(self._database, thread_id).known_total
        await self._cluster.dispatch(thread_id)
        self._waiting.add(thread_id)
        while thread_id in self._waiting:
            if self._poll is None or self._poll.done():  # one query serves all rows in flight
                self._poll = asyncio.create_task(self._look())
            await self._poll
        purse.pay(cost_report(self._database, thread_id).known_total - before)
        return self._cluster.threads.get(thread_id)

    async def _look(self) -> None:
        await asyncio.sleep(_POLL_SECONDS)
        with self._database.read() as connection:
            found = connection.execute(select(THREADS).where(THREADS.c.id.in_(self._waiting)))
            self._waiting = {row.id for row in found if is_owed(summary_of(row))}


class _StoredPurse(BatchBudget):
    def __init__(self, database: Database, budget: Decimal, batch: str) -> None:
        super().__init__(budget, Decimal(0))
        self._database, self._rows = database, Filter(prefix=f"{batch}/")

    @property
    def is_empty(self) -> bool:
        with self._database.read() as connection:
            own = LEDGER.c.thread.in_(select(THREADS.c.id).where(*self._rows.where(connection)))
            total = select(func.sum(cast(LEDGER.c.cost, Numeric))).where(own, ~LEDGER.c.inherited)
            self.spent = connection.scalar(total) or Decimal(0)
        return super().is_empty


def cover(database: Database, session: Session) -> None:
    """On a worker: put a row under its batch's budget."""
    if (budget := session.control.get("batch_budget")) is not None:
        _StoredPurse(database, Decimal(budget), session.thread_id.partition("/")[0]).cover(session)
