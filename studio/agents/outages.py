"""Remembering that a model is down, so that not every round of tools and item of a map finds it out anew."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import monotonic
from weakref import WeakKeyDictionary

from studio.agents.exchange import Model
from studio.agents.failures import TIMED_OUT, ModelError

REST_SECONDS = 60
MEMORY_SECONDS = 900


@dataclass(frozen=True)
class Outage:
    message: str
    outcome: str
    seen: float  # last, by the monotonic clock
    threads: set[str] = field(default_factory=set)  # that have been told of it

    def spares(self, thread_id: str) -> bool:
        """Whether the thread should not even try. Another one does, unless that costs it a whole timeout."""
        is_fresh = monotonic() - self.seen < REST_SECONDS
        return is_fresh and (thread_id in self.threads or self.outcome == TIMED_OUT)


_outages: WeakKeyDictionary[Model, Outage] = WeakKeyDictionary()


def outage_of(model: Model) -> Outage | None:
    outage = _outages.get(model)
    return outage if outage and monotonic() - outage.seen < MEMORY_SECONDS else None


def note_down(model: Model, error: ModelError, thread_id: str) -> None:
    before = outage_of(model)
    threads = before.threads if before else set()
    threads.add(thread_id)
    _outages[model] = Outage(str(error), error.outcome, monotonic(), threads)


def note_up(model: Model) -> None:
    _outages.pop(model, None)
