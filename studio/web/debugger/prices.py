"""What a run or a visit cost, in words."""

from __future__ import annotations

from studio.runtime.trace.spent import spent_on
from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import Visit
from studio.store.spending import Spent
from studio.web.figures import price


def in_words(spent: Spent) -> str:
    """A scripted model's cost is called an example, and is never added to what was paid."""
    parts = (
        price(spent.paid, spent.unpriced) if spent.calls > spent.scripted else "",
        f"{price(spent.example)} example" if spent.scripted else "",
    )
    return price(0) if 0 < spent.reused == spent.calls else " + ".join(filter(None, parts))


def cost_of(trace: Trace, visit: Visit | None) -> str:
    spent = spent_on(trace.charges.get(visit.key, ()) if visit else ())
    return "reused" if 0 < spent.reused == spent.calls else in_words(spent)
