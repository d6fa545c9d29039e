"""What a run did, to be drawn over its graph."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from studio.graph.model import Edge
from studio.text.wording import counted, duration, price


@dataclass(frozen=True)
class NodeRun:
    """One node's part in a run, over all of its visits."""

    status: str = "done"
    """`idle`, `running`, `retrying`, `waiting`, `paused`, `done` or `failed`."""
    visits: int = 0
    seconds: float | None = None
    cost: float | None = None
    """US dollars, for the calls whose price is known."""
    unpriced: bool = False
    """A call was made whose price is not known."""

    def __str__(self) -> str:
        parts = (
            counted(self.visits, "visit") if self.visits else self.status,
            "" if self.seconds is None else _duration(self.seconds),
            _price(self.cost, self.unpriced),
        )
        return " · ".join(part for part in parts if part)


@dataclass(frozen=True)
class Overlay:
    """The nodes that a run reached and the edges that it took. The rest of the graph is faded."""

    nodes: Mapping[str, NodeRun] = field(default_factory=dict)
    edges: Collection[Edge] = ()
    caption: str | None = None

    def __str__(self) -> str:
        runs = self.nodes.values()
        costs = [run.cost for run in runs if run.cost is not None]
        total = _price(sum(costs) if costs else None, any(run.unpriced for run in runs))
        return " · ".join(part for part in (self.caption, total) if part)


def _duration(seconds: float) -> str:
    return duration(seconds) if seconds < 120 else f"{seconds / 60:.0f} min"


def _price(cost: float | None, unpriced: bool) -> str:
    if unpriced:
        return f"over {price(cost)}" if cost else "cost unknown"
    return "" if cost is None else price(cost)
