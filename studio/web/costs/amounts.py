"""An amount on a page. What is unknown says so, and a scripted model's cost is marked as an example."""

from __future__ import annotations

from nicegui import ui

from studio.runtime.costs import STAND_IN_NOTE, why_unknown
from studio.store.spending import Spent
from studio.web.figures import counted, price
from studio.web.kit import Text, tag


def amount(spent: Spent) -> ui.element:
    with tag("div", "s-amount") as element:
        if spent.calls > spent.scripted:
            why = " ".join(why_unknown(spent.unpriced, spent.dropped)) or None
            Text(price(spent.paid) if spent.paid or not spent.unpriced else "unknown", title=why)
            if spent.paid and spent.unpriced > spent.dropped:
                Text("+ unknown", "s-muted s-small", title=why)
            if spent.dropped:
                Text(f"{'+ ' * bool(spent.paid)}{spent.dropped:,} dropped", "s-muted s-small", title=why)
            if spent.example:
                Text(f"+ {price(spent.example)} example", "s-muted s-small", title=STAND_IN_NOTE)
        elif spent.calls:
            Text(price(spent.example))
            Text("example", "s-muted s-small", title=STAND_IN_NOTE)
        else:
            Text("–", "s-muted", title="No model was called")
    return element


def described(spent: Spent) -> str:
    parts = (
        counted(spent.calls, "call"),
        price(spent.paid, spent.unpriced) if spent.calls > spent.scripted else "",
        f"{spent.dropped:,} dropped" if spent.dropped else "",
        f"{price(spent.example)} at example prices" if spent.scripted else "",
    )
    return " · ".join(filter(None, parts))
