"""How one call drives a thread."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Protocol, TypeAlias

from studio.engine.doubts import Doubt
from studio.engine.events import Event
from studio.engine.journal import Outcome, Requests
from studio.engine.keeper import Keeper
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import CompiledNode
from studio.engine.records import RunRecord, StepRecord
from studio.engine.values import State

# Given a completed turn's end and its pauses, it stores that end and takes the next queued input, if any.
# It gives the settings that are new for that turn or, if the input was refused, how it has ended the run.
NextTurn: TypeAlias = Callable[[RunRecord, Collection[str]], dict[str, Any] | Outcome | None]


class Spans(Protocol):
    """Traces each turn of a run, and each attempt at a work node."""

    def begin(self) -> None: ...

    def end(self, outcome: Outcome) -> None: ...

    def attempt(self, node: CompiledNode, state: State, attempt: NodeAttempt) -> Any:
        """Run the node's executor."""

    def settle(self, attempt: NodeAttempt, error: BaseException | None) -> None:
        """The attempt's result was taken, or it failed. One that breaks off is never settled."""


@dataclass(frozen=True)
class Observers:
    """Who follows a call as it goes."""

    listeners: Sequence[Callable[[Event], object]] = ()
    on_step: Callable[[str, State], object] | None = None
    streaming: bool = False
    cancel_on_stop: bool = False  # a stop does not wait for running nodes


@dataclass(frozen=True, kw_only=True)
class Settings(Observers):
    thread_id: str
    salt: str  # tells this thread's idempotency keys from those of any other of the same name
    max_iterations: int | None = None
    budget: Decimal | None = None
    interrupt_before: Collection[str] = ()  # beside the graph's own
    interrupt_after: Collection[str] = ()
    requests: Requests = field(default_factory=Requests)
    doubted: list[Doubt] = field(default_factory=list)  # of the input, and still to be warned of
    ask_again: bool = False  # rejected and expired pauses are asked anew
    step: bool = False  # the first node runs even if the run is held before every node
    frees_worker: bool = False  # a long wait before a retry ends the run, since something will wake it
    skips_timers: bool = False
    opening: Sequence[StepRecord] = ()  # stored before this call, and still to be announced
    keeper: Keeper = field(default_factory=Keeper)
    next_turn: NextTurn | None = None
    recorder: object = None  # for the nodes, which look their calls up in it
    spans: Spans | None = None
    redact: Callable[[str], str] = str
