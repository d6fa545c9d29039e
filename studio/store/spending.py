"""Sums of the ledger for pages that redraw often, added up by the database.

They are floats, fit to be shown. Exact figures come from `studio.runtime.costs`.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import astuple, dataclass
from datetime import date
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, cast, func, literal_column, select

from studio.engine.node_api import REUSED
from studio.graph.agent import SCRIPTED
from studio.store.database import Database
from studio.store.ledger import DROPPED
from studio.store.reach import EVERYTHING, Reach
from studio.store.tables import LEDGER

_QUARTER_HOUR = 900  # Every time zone's midnight falls on one.


@dataclass(frozen=True)
class Spent:
    paid: float = 0
    example: float = 0  # what scripted models would have cost, at their example prices
    calls: int = 0
    unpriced: int = 0
    scripted: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dropped: int = 0  # those of the unpriced that broke off before their usage was reported
    reused: int = 0  # those of the calls that recordings answered

    def __add__(self, other: Spent) -> Spent:
        return Spent(*map(add, astuple(self), astuple(other)))

    @property
    def known(self) -> float:
        return self.paid + self.example


def within(since: float | None, before: float | None, graph: str | None) -> list[ColumnElement[bool]]:
    where = [] if since is None else [LEDGER.c.time >= since]
    where += [] if before is None else [LEDGER.c.time < before]
    return where + ([] if graph is None else [LEDGER.c.graph == graph])


def spent_by(
    connection: Connection, keys: tuple[Any, ...], *where: ColumnElement[bool]
) -> dict[tuple[Any, ...], Spent]:
    """For each combination of `keys`, which are columns of the ledger. What a fork inherited is left out."""
    column = LEDGER.c
    sums = (
        func.sum(cast(column.cost, Double)),
        func.count(),
        func.count(column.cost),
        func.sum(column.input_tokens),
        func.sum(column.output_tokens),
        func.count().filter(DROPPED),
        func.count().filter(column.outcome == REUSED),
    )
    groups = (*keys, column.provider.label("paid_to"))
    query = select(*groups, *sums).where(~column.inherited, *where).group_by(*groups)
    found: dict[tuple[Any, ...], Spent] = defaultdict(Spent)
    for *key, provider, cost, calls, priced, read, written, dropped, reused in connection.execute(query):
        paid, example, scripted = (0, cost or 0, calls) if provider == SCRIPTED else (cost or 0, 0, 0)
        found[tuple(key)] += Spent(
            paid, example, calls, calls - priced, scripted, read, written, dropped, reused
        )
    return dict(found)


def spent_by_node(connection: Connection, thread_id: str) -> dict[str, Spent]:
    found = spent_by(connection, (LEDGER.c.node,), LEDGER.c.thread == thread_id)
    return {node: spent for (node,), spent in found.items()}


def spent_by_day(connection: Connection, *where: ColumnElement[bool]) -> dict[date, Spent]:
    """The days are this machine's."""
    quarter = func.floor(LEDGER.c.time / literal_column(f"{_QUARTER_HOUR}.0", Double))
    days: dict[date, Spent] = defaultdict(Spent)
    for (number,), spent in spent_by(connection, (quarter,), *where).items():
        days[date.fromtimestamp(number * _QUARTER_HOUR)] += spent
    return dict(days)


@dataclass(frozen=True)
class Breakdown:
    by_day: dict[date, Spent]
    by_graph: dict[str, Spent]
    by_model: dict[tuple[str, str], Spent]  # provider and model
    by_node: dict[tuple[str, str], Spent]  # graph and node
    graphs: list[str]  # all that ever called a model


def breakdown(
    database: Database, since: float | None, graph: str | None, reach: Reach = EVERYTHING
) -> Breakdown:
    column, where = LEDGER.c, within(since, None, graph) + reach.ledger()
    with database.read() as connection:
        by_day = spent_by_day(connection, *where)
        finest = spent_by(connection, (column.graph, column.node, column.provider, column.model), *where)
        graphs = sorted(connection.scalars(select(column.graph).where(*reach.ledger()).distinct()))
    found = Breakdown(by_day, defaultdict(Spent), defaultdict(Spent), defaultdict(Spent), graphs)
    for (path, node, provider, model), spent in finest.items():
        found.by_graph[path] += spent
        found.by_model[provider, model] += spent
        found.by_node[path, node] += spent
    return found
