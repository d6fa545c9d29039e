"""The part of the store that a caller may see, as conditions for lists, counts and sums."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import ColumnElement, select

from studio.store.tables import LEDGER, PAUSES, THREADS


@dataclass(frozen=True)
class Reach:
    """`Caller.reach` gives it. `None` is no limit."""

    graphs: frozenset[str] | None = None
    owner: str | None = None

    def of_graph(self, column: ColumnElement[str]) -> list[ColumnElement[bool]]:
        return [] if self.graphs is None else [column.in_(sorted(self.graphs))]

    def threads(self) -> list[ColumnElement[bool]]:
        return self.of_graph(THREADS.c.graph) + (
            [] if self.owner is None else [THREADS.c.owner == self.owner]
        )

    def pauses(self) -> list[ColumnElement[bool]]:
        within = select(THREADS.c.key).where(*self.threads()).correlate(None)
        return [] if self == EVERYTHING else [PAUSES.c.thread.in_(within)]

    def ledger(self) -> list[ColumnElement[bool]]:
        """A deleted thread's costs stay with its graph, and are no owner's."""
        own = [] if self.owner is None else [LEDGER.c.thread.in_(select(THREADS.c.id).where(*self.threads()))]
        return self.of_graph(LEDGER.c.graph) + own


EVERYTHING = Reach()
NOTHING = Reach(frozenset())
