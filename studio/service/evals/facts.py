"""What a check may read of one run of a case."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from studio.engine.values import thaw
from studio.graph.fields import Json
from studio.runtime.trace.trace import Trace
from studio.service.evals.course import course, path_of
from studio.service.evals.files.model import FACTS
from studio.store import ledger, rows
from studio.store.database import Database

_RECORDS = (*rows.REPLAYED, "begin")


@dataclass(frozen=True)
class Facts:
    """`cost` and `seconds` count a reused call as it first was, so that reuse changes no score."""

    input: Mapping[str, Json]
    expected: Json
    output: Json  # the whole state, if the graph names no output
    state: Mapping[str, Json] | None  # this and `path` are `None` if no check reads them
    path: Sequence[str] | None
    cost: Decimal | None  # `None` is unknown
    seconds: float
    calls: int = 0
    reused: int = 0

    def values(self) -> dict[str, Json]:
        """As checks read them."""
        cost = None if self.cost is None else float(self.cost)
        return {name: getattr(self, name) for name in FACTS} | {"cost": cost}


def facts_of(
    database: Database,
    thread_id: str,
    input: Mapping[str, Json],
    expected: Json,
    reads: Collection[str] = FACTS,
) -> Facts:
    """`reads` is what the checks can read, from `scoring.reads_of`."""
    with database.read() as connection:
        row = rows.require(connection, thread_id)
        channel = rows.version(connection, row.version)[0]["graph"].get("output")
        records = list(rows.records(connection, row.key, kinds=_RECORDS))
        charges = ledger.entries(connection, row.id)
    trace = Trace()
    for seq, record in records:
        trace.add(seq, record)
    state = trace.progress.readable(None)
    is_priced = all(charge.cost is not None or charge.is_dropped for charge in charges)
    return Facts(
        input,
        expected,
        thaw(state if channel is None else state.get(channel)),
        thaw(state) if "state" in reads else None,
        path_of(course(record for _, record in records)) if "path" in reads else None,
        ledger.known_cost(charges) if is_priced else None,
        trace.seconds(),
    )
