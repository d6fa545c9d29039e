"""How stored batches stand, as a whole and row by row. Every function here blocks on the database."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from studio.errors import NotFound
from studio.store import batch_plans, batches, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection, Database
from studio.store.spending import Spent
from studio.store.stored_rows import Tally

State = Literal["running", "interrupted", "budget", "stopped", "paused", "finished", "completed"]


@dataclass(frozen=True)
class Overview:
    plan: PlanRow
    tallies: Sequence[Tally]
    is_attended: bool  # a living process starts its rows
    going: int  # threads that run, or are queued
    waiting: int  # threads with a question for a person
    spent: Decimal  # as its budget counts it: with example prices, and with threads that were deleted
    spending: Spent  # of its present threads
    is_over_budget: bool

    @property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for tally in self.tallies:
            counts[tally.status] += tally.count
        return counts

    @property
    def total(self) -> int:
        return sum(tally.count for tally in self.tallies)

    @property
    def left(self) -> int:
        """How many rows have yet to start, or were cut short."""
        return sum(tally.count for tally in self.tallies if tally.is_left)

    @property
    def on_disk(self) -> int:
        """How many of those only `studio batch` can start, since it has yet to store their files."""
        return sum(tally.count for tally in self.tallies if tally.is_left and tally.on_disk)

    @property
    def is_run_by_cli(self) -> bool:
        return self.plan.lease is not None and bool(self.plan.holder["cli"])

    @property
    def state(self) -> State:
        if self.plan.lease and self.left and not self.is_attended:
            return "interrupted"
        if self.is_attended or self.going:
            return "running"
        if self.left:
            return "budget" if self.is_over_budget else "stopped"
        counts = self.counts
        if counts["paused"]:
            return "paused"
        return "completed" if counts["completed"] + counts["rejected"] == self.total else "finished"


def overview(database: Database, name: str) -> Overview:
    if batch_plans.is_experiment(name):
        raise NotFound(f'There is no batch "{name}".')
    with database.read() as connection:
        return _overview(connection, batch_plans.require(connection, name))


def count(database: Database) -> int:
    with database.read() as connection:
        return batch_plans.count(connection)


def newest(database: Database, limit: int, offset: int) -> list[Overview]:
    with database.read() as connection:
        return [_overview(connection, plan) for plan in batch_plans.newest(connection, limit, offset)]


def named(database: Database, names: Collection[str]) -> dict[str, Overview]:
    """Those of these batches that exist."""
    with database.read() as connection:
        plans = (batch_plans.find(connection, name) for name in names if not batch_plans.is_experiment(name))
        return {plan.name: _overview(connection, plan) for plan in plans if plan}


def _overview(connection: Connection, plan: PlanRow) -> Overview:
    name = plan.name
    return Overview(
        plan,
        stored_rows.tally(connection, name),
        batch_plans.is_attended(plan),
        len(stored_rows.active(connection, name)),
        len(stored_rows.waiting(connection, name)),
        batches.spent(connection, name),
        stored_rows.spending(connection, name),
        batches.is_spent(connection, name, plan.budget),
    )
