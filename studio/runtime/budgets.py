"""A thread's budget beside what it has spent, and the refusal of a new one that is used up."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from studio.errors import InputError
from studio.runtime.bundle import Bundle
from studio.store import rows, spending, totals
from studio.store.database import Connection


@dataclass(frozen=True)
class Budget:
    spent: Decimal
    limit: Decimal | None
    has_examples: bool  # some of what was spent is a scripted model's

    @property
    def has_room(self) -> bool:
        return self.limit is not None and self.spent < self.limit

    @property
    def spending(self) -> str:
        """Exact, since a budget just above a rounded figure might be refused."""
        return _exact(self.spent) + (" (counting example prices)" if self.has_examples else "")


class BudgetSpent(InputError):
    """The thread would stop again at its next model call."""


def budget_of(connection: Connection, row: rows.ThreadRow, latest: Bundle | None = None) -> Budget:
    """The thread's own limit, or else that of the graph that it goes on with."""
    limit = row.budget
    if limit is None:
        own = rows.version(connection, row.version)[0]["graph"].get("budget")
        written = own if latest is None else latest.graphs[0].budget
        limit = None if written is None else Decimal(str(written))
    spent = sum((total.spent for total in totals.of(connection, row.id)), Decimal(0))
    examples = any(each.example for each in spending.spent_by_node(connection, row.id).values())
    return Budget(spent, limit, examples)


def refuse_spent(connection: Connection, row: rows.ThreadRow, given: Decimal | None) -> None:
    """Refuse a new budget below what was spent, or one that would leave the thread stopped.

    A program may give the same budget to every call, also after the thread has overshot it.
    """
    if given is None or given == row.budget:
        return
    budget = budget_of(connection, row)
    was_stopped = (row.phase, row.reason) == ("stopped", "budget")
    if given < budget.spent or (was_stopped and given == budget.spent):
        raise BudgetSpent(
            f'Thread "{row.id}" has spent {budget.spending}, which uses up a budget of {_exact(given)}. '
            f"Give it a budget above {_exact(budget.spent)}."
        )


def _exact(dollars: Decimal) -> str:
    if abs(dollars.adjusted()) > 30:  # 1e-999999 would fill the screen
        return f"${dollars}"
    whole, _, decimals = f"{dollars:f}".partition(".")
    return f"${whole}.{decimals.rstrip('0'):0<2}"
