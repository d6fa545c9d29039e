"""One budget over many threads.

The engine asks a thread's journal what has been spent before every model call. A row's journal is wrapped
so that it answers for the whole batch, which also stops a row in the middle of a loop.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from threading import Lock
from typing import Any, cast

from studio.engine.journal import Journal, Outcome
from studio.engine.node_api import Charge
from studio.engine.records import Record
from studio.runtime.session import Session


class BatchBudget:
    def __init__(self, budget: Decimal | None, spent: Decimal) -> None:
        self.budget, self.spent = budget, spent
        self._lock = Lock()

    @property
    def is_empty(self) -> bool:
        return self.budget is not None and self.spent >= self.budget

    @property
    def advice(self) -> str:
        return f"The batch has spent its budget of ${self.budget}. Run it again with a higher --budget."

    def pay(self, cost: Decimal | None) -> None:
        with self._lock:
            self.spent += cost or 0

    def cover(self, session: Session) -> None:
        """Have the session pay from here. Its own budget holds as well."""
        session.journal = cast(Journal, _Paying(session.journal, self))
        if self.budget is not None and session.control.get("budget", session.plan.graph.budget) is None:
            session.control = {**session.control, "budget": self.budget}


class _Paying:
    def __init__(self, journal: Journal, purse: BatchBudget) -> None:
        self._journal, self._purse = journal, purse

    def __getattr__(self, name: str) -> Any:
        return getattr(self._journal, name)

    def charge(self, charge: Charge, node: str, key: int, call: Record | None) -> None:
        self._purse.pay(charge.cost)
        self._journal.charge(charge, node, key, call)

    def spent(self) -> Decimal:
        return Decimal("Infinity") if self._purse.is_empty else self._journal.spent()

    def close(self, outcome: Outcome, end: Record, live: Collection[int] | None) -> bool:
        if outcome.reason == "budget" and self._purse.is_empty:
            outcome = replace(outcome, detail=self._purse.advice)
        return self._journal.close(outcome, end, live)
