"""What a call gives back: the run as it stands, and the pauses that it waits at."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from studio.engine.journal import WAITS
from studio.errors import StudioError


@dataclass(frozen=True)
class Pause:
    """Something that waits for a person, a time or a signal."""

    id: str
    node: str
    kind: str  # interrupt, approval, question, tool, step (the debugger's), timer or signal
    path: tuple[str | int, ...]
    message: str
    choices: list[str]
    data: dict[str, Any]
    deadline: float | None  # Unix seconds
    revision: int = 1  # goes up whenever what it shows has changed


@dataclass(frozen=True)
class Run:
    """A thread as it stands."""

    thread_id: str
    status: str  # ready, running, paused, completed, stopped, failed or crashed
    reason: str | None
    state: dict[str, Any]
    output: Any  # the value of the graph's output channel, if it names one
    pending: list[Pause] = field(default_factory=list)
    detail: str | None = None  # a sentence on why it stopped, and what to do
    error: dict[str, Any] | None = None  # of a failed run: node, type, message, and perhaps traceback
    queued: list[dict[str, Any]] = field(default_factory=list)  # inputs that wait for their turns, in order


def is_wait(pause: Pause) -> bool:
    """Whether it waits for a time or a signal, so that nobody can answer it."""
    return pause.kind in WAITS


def is_for_people(pause: Pause) -> bool:
    return pause.kind not in ("step", *WAITS)


class RunFailed(StudioError):
    """A node failed and nothing handled it. With a checkpointer, invoking the thread again resumes it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.reason)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return RunFailed, (self.run,)


def as_json(run: Run) -> dict[str, Any]:
    return {**vars(run), "pending": [{**vars(pause), "path": list(pause.path)} for pause in run.pending]}
