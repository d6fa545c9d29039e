"""Sums of a trace's charges, which keep example prices apart from what was paid."""

from __future__ import annotations

from collections.abc import Iterable

from studio.engine.node_api import REUSED
from studio.graph.agent import SCRIPTED
from studio.store.ledger import Entry, known_cost
from studio.store.spending import Spent


def spent_on(charges: Iterable[Entry]) -> Spent:
    real: list[Entry] = []
    scripted: list[Entry] = []
    for each in charges:
        (scripted if each.provider == SCRIPTED else real).append(each)
    return Spent(
        paid=float(known_cost(real)),
        example=float(known_cost(scripted)),
        calls=len(real) + len(scripted),
        unpriced=sum(each.cost is None for each in real),
        scripted=len(scripted),
        reused=sum(each.outcome == REUSED for each in (*real, *scripted)),
    )
