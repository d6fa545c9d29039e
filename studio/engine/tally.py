"""A thread's running totals, and the journal of a run that has no store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from threading import Lock

from studio.engine.journal import Outcome, Requests
from studio.engine.node_api import Charge
from studio.engine.records import Record


class Tally:
    def __init__(self) -> None:
        self._spent = Decimal(0)
        self._replies: Counter[str] = Counter()
        self._counting = Lock()

    def count(self, agent: str, outcome: str, cost: Decimal | None) -> None:
        with self._counting:
            self._spent += cost or 0
            self._replies[agent] += outcome == "ok"

    def spent(self) -> Decimal:
        return self._spent

    def calls_made(self, agent: str) -> int:
        return self._replies[agent]


class NoJournal(Tally):
    """Keeps nothing but what the run cost, which it hands to `on_charge`."""

    durable = False

    def __init__(self, on_charge: Callable[[Charge, str, int], None]) -> None:
        super().__init__()
        self._on_charge = on_charge

    def listen(
        self, on_requests: Callable[[Requests], None], on_failure: Callable[[Exception], None]
    ) -> None:
        pass

    def commit(self, records: Sequence[Record]) -> None:
        pass

    def note(self, record: Record) -> None:
        pass

    def charge(self, charge: Charge, node: str, key: int, call: Record | None) -> None:
        self.count(charge.agent, charge.outcome, charge.cost)
        self._on_charge(charge, node, key)

    def close(self, outcome: Outcome, end: Record, live: Collection[int] | None) -> bool:
        return True
