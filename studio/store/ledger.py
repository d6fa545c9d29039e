"""The cost ledger: one row for each request to a model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from decimal import Decimal
from itertools import groupby
from operator import attrgetter
from time import time
from typing import Any

from sqlalchemy import Connection, and_, bindparam, insert, select

from studio.engine.node_api import REPLIED, Charge
from studio.store import totals
from studio.store.tables import LEDGER

_OWNER = attrgetter("thread", "agent")
_ADD = insert(LEDGER)
DROPPED = and_(LEDGER.c.cost.is_(None), LEDGER.c.outcome != "ok", LEDGER.c.input_tokens == 0)


@dataclass(frozen=True)
class Entry:
    thread: str
    graph: str
    node: str
    visit: int  # the `key` of its records
    agent: str
    provider: str
    model: str
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: Decimal | None
    outcome: str
    inherited: bool
    time: float

    @property
    def is_dropped(self) -> bool:
        """Whether it broke off before its usage was reported. Its model's price may well be known."""
        return self.cost is None and self.outcome != "ok" and not self.input_tokens

    @classmethod
    def of(cls, charge: Charge, thread: str, graph: str, node: str, visit: int) -> Entry:
        return cls(thread, graph, node, visit, **vars(charge), inherited=False, time=time())


def add(connection: Connection, new: list[Entry]) -> None:
    if new:
        connection.execute(_ADD, [vars(entry) for entry in new])
    for (thread_id, agent), group in groupby(sorted(new, key=_OWNER), _OWNER):
        its = list(group)
        replies = sum(entry.outcome in REPLIED for entry in its)
        spent = known_cost(entry for entry in its if not entry.inherited)
        totals.add(connection, thread_id, agent, replies, spent)


_ENTRIES = select(*(LEDGER.c[field.name] for field in fields(Entry))).order_by(LEDGER.c.id)
_PAID_ONCE, _OF_THREAD = (
    _ENTRIES.where(~LEDGER.c.inherited),
    _ENTRIES.where(LEDGER.c.thread == bindparam("of")),
)


def entries(connection: Connection, thread_id: str | None = None, *where: Any, skip: int = 0) -> list[Entry]:
    """A thread's entries, inherited ones included; or those of all threads, each payment once."""
    query = _PAID_ONCE if thread_id is None else _OF_THREAD
    query = query.where(*where).offset(skip) if where or skip else query  # which would be built anew
    return [Entry(*row) for row in connection.execute(query, {"of": thread_id})]


def known_cost(paid: Iterable[Entry]) -> Decimal:
    """The exact sum of the costs that are known."""
    return sum((entry.cost for entry in paid if entry.cost is not None), Decimal(0))
