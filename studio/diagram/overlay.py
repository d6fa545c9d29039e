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
    example: float | None = field(default=None, kw_only=True)
    """The part of `cost` that scripted models ran up at example prices, which nobody paid."""

    def __str__(self) -> str:
        parts = (
            counted(self.visits, "visit") if self.visits else self.status,
            "" if self.seconds is None else _duration(self.seconds),
            _price([self]),
        )
        return " · ".join(part for part in parts if part)


@dataclass(frozen=True)
class Overlay:
    """The nodes that a run reached and the edges that it took. The rest of the graph is faded."""

    nodes: Mapping[str, NodeRun] = field(default_factory=dict)
    edges: Collection[Edge] = ()
    caption: str | None = None

    def __str__(self) -> str:
        return " · ".join(part for part in (self.caption, _price(self.nodes.values())) if part)


def _duration(seconds: float) -> str:
    return duration(seconds) if seconds < 120 else f"{seconds / 60:.0f} min"


def _price(runs: Collection[NodeRun]) -> str:
    """Example prices are never added to what was paid."""
    examples = [run.example for run in runs if run.example is not None]
    costs = [run.cost - (run.example or 0) for run in runs if run.cost is not None]
    paid = round(sum(costs), 12)
    if any(run.unpriced for run in runs):
        real = f"over {price(paid)}" if paid else "cost unknown"
    else:
        real = price(paid) if paid or (costs and not examples) else ""
    return " + ".join(part for part in (real, f"{price(sum(examples))} example" if examples else "") if part)
