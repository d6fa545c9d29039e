"""The interface between the engine and the store that keeps a thread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Lock, RLock
from time import time
from typing import Literal

from studio.engine.files import Files
from studio.engine.node_api import Answer, Charge, Question
from studio.engine.pins import Address, NodeOutput
from studio.engine.records import CallRecord, EventRecord, Record, RunRecord, StartRecord
from studio.engine.values import freeze
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.graph.times import SHORT_WAIT

WAITS = ("timer", "signal")  # the kinds of pause that no person answers


@dataclass(frozen=True)
class PauseStatus:
    """A stored pause of one visit. `slot` tells it from the visit's other pauses."""

    id: str
    key: int
    slot: str
    state: Literal["open", "answered", "expired"] = "open"
    answer: Answer | None = None
    before_edit: Question | None = None  # what a node asked, if the state has been edited since
    kind: str = ""
    deadline: float | None = None
    asked: float = 0.0

    @property
    def is_retry(self) -> bool:
        return self.slot.startswith("retry ")

    @property
    def is_short(self) -> bool:
        """Whether the run sits it out, if it is a timer."""
        return self.deadline is not None and self.deadline - self.asked <= SHORT_WAIT + 0.001

    @property
    def holds_round(self) -> bool:
        """Whether it keeps a round of tool calls from being made, whatever else has been answered."""
        return self.kind == "tool" and self.state == "open"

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
    pins: Mapping[Address, NodeOutput] = field(default_factory=dict)  # used in the place of these nodes


@dataclass(frozen=True)
class Outcome:
    status: Literal["ready", "paused", "completed", "stopped", "failed", "crashed"]
    reason: str | None = None
    detail: str | None = None  # a sentence for people
    error: dict[str, Json] | None = None
    cause: BaseException | None = field(default=None, compare=False)

    def record(self) -> RunRecord:
        return {"type": "end", "time": time(), "data": {"status": self.status, "reason": self.reason}}


class Journal:
    """Where a run's records and charges go. Every method may be called from any thread.

    This one, for a run with no store, keeps only totals and hands each charge to `on_charge`.
    """

    durable = False
    batch_budget: Decimal | None = None  # which the thread shares with others

    def __init__(
        self, on_charge: Callable[[Charge, str, int], None] = lambda *_: None, files: Files | None = None
    ) -> None:
        self.files = files or Files()
        self._on_charge, self._spent, self._counting = on_charge, Decimal(0), Lock()
        self.replies: Counter[str] = Counter()  # by agent
        self.lock = RLock()  # while a thread holds it, no other stores anything

    def listen(
        self, on_requests: Callable[[Requests], None], on_failure: Callable[[Exception], None]
    ) -> None:
        """Pass on what people ask of the run, and the loss of its lease."""

    def commit(self, records: Sequence[Record]) -> None:
        """Store the records, and all that was noted before, in one transaction."""

    def withdraw(self, ids: Collection[str]) -> None:
        """Close these pauses now, and not only at the end of the run."""

    def note(self, record: StartRecord | EventRecord) -> None:
        """Store the record soon. Losing it in a crash does no harm."""

    def charge(self, charge: Charge, node: str, key: int, call: CallRecord | None) -> None:
        """Write a counted charge to the ledger, with the recorded call that was paid for, if any."""
        self._on_charge(charge, node, key)

    def count(self, agent: str, replies: int, cost: Decimal | None) -> None:
        with self._counting:
            self._spent += cost or 0
            self.replies[agent] += replies

    def over_budget(self, budget: Decimal | None) -> str | None:
        """Why no more may be spent, if that is so."""
        if budget is None or self._spent < budget:
            return None
        return f"The thread has spent its budget of ${budget:f}. Resume with a higher one to go on."

    def close(self, outcome: Outcome, end: RunRecord, over: Collection[str] | None) -> bool:
        """Release the thread, and put away the pauses with the ids in `over`.

        If a request came in meanwhile, pass it on instead and return false. Without `over`, close anyway.
        """
        return True
