"""How one call drives a thread."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from studio.engine.events import Event
from studio.engine.journal import Requests
from studio.engine.keeper import Keeper
from studio.engine.records import StepRecord
from studio.engine.values import State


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
    ask_again: bool = False  # rejected and expired pauses are asked anew
    step: bool = False  # the first node runs even if the run is held before every node
    opening: Sequence[StepRecord] = ()  # stored before this call, and still to be announced
    keeper: Keeper = field(default_factory=Keeper)
    redact: Callable[[str], str] = str
