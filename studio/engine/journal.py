"""The interface between the engine and the store that keeps a thread."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from time import time
from typing import Literal, Protocol

from studio.engine.node_api import Answer, Charge, Question
from studio.engine.records import Record
from studio.engine.values import freeze
from studio.graph.fields import Json
from studio.graph.merge import same


@dataclass(frozen=True)
class PauseStatus:
    """A stored pause of one visit. `slot` tells it from the visit's other pauses."""

    id: str
    key: int
    slot: str
    state: Literal["open", "answered", "expired"] = "open"
    answer: Answer | None = None
    before_edit: Question | None = None  # what a node asked, if the state has been edited since

    def is_outdated_by(self, question: Question) -> bool:
        """Whether the edit has made the node ask something else, which nobody has seen."""
        if (old := self.before_edit) is None:
            return False
        return (old.message, old.choices) != (question.message, tuple(question.choices)) or not same(
            old.data, freeze(question.data)
        )


@dataclass(frozen=True)
class Requests:
    """What people have asked of a run."""

    stop: bool = False
    hold: bool = False  # pause before every node
    breakpoints: frozenset[tuple[str, ...]] = frozenset()  # each is the subgraph nodes, then the node
    pauses: Sequence[PauseStatus] = ()


@dataclass(frozen=True)
class Outcome:
    status: Literal["ready", "paused", "completed", "stopped", "failed", "crashed"]
    reason: str | None = None
    detail: str | None = None  # a sentence for people
    error: dict[str, Json] | None = None
    cause: BaseException | None = field(default=None, compare=False)

    def record(self) -> Record:
        return {"type": "end", "time": time(), "data": {"status": self.status, "reason": self.reason}}


class Journal(Protocol):
    """Where a run's records and charges go. Every method may be called from any thread."""

    durable: bool

    def listen(
        self, on_requests: Callable[[Requests], None], on_failure: Callable[[Exception], None]
    ) -> None: ...

    def commit(self, records: Sequence[Record]) -> None:
        """Store the records, and all that was noted before, in one transaction."""

    def note(self, record: Record) -> None:
        """Store the record soon. Losing it in a crash does no harm."""

    def charge(self, charge: Charge, node: str, key: int, call: Record | None) -> None:
        """Write to the ledger, with the recorded call that was paid for if there is one."""

    def spent(self) -> Decimal: ...

    def calls_made(self, agent: str) -> int: ...

    def close(self, outcome: Outcome, end: Record, live: Collection[int] | None) -> bool:
        """Release the thread, withdrawing the pauses of visits that are not `live`.

        If a request came in meanwhile, pass it on instead and return false. Without `live`, close anyway.
        """
