"""What an experiment has come to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from studio.agents.recordings.recorder import Mode as Mode
from studio.graph.fields import Json

# `scored` has a verdict, right or wrong. The others count as 0: the case did not complete, the check
# raised, or the judge gave no verdict.
Outcome = Literal["scored", "not_run", "error", "no_verdict"]


@dataclass(frozen=True)
class Score:
    """One check of one run of a case."""

    value: float  # from 0 to 1
    outcome: Outcome = "scored"
    reason: str | None = None  # the judge's, or the error


@dataclass(frozen=True)
class CaseResult:
    """One run of a case. Until it has been scored, it has no `scores`."""

    name: str
    repeat: int  # from 1
    status: str  # its thread's, or `unstarted`, or `invalid`
    thread_id: str | None
    input: Mapping[str, Json]
    expected: Json
    output: Json
    scores: Mapping[str, Score]
    detail: str | None = None  # why it did not complete
    cost: Decimal | None = None  # of its calls, reused ones at the price that they had. `None` is unknown.
    seconds: float | None = None  # likewise with the time that reused calls took
    calls: int = 0
    reused: int = 0
    checks_thread_id: str | None = None  # in which its judges and functions ran
    unrecorded: bool = False  # offline, it or one of its checks asked for a call that is not recorded


@dataclass(frozen=True)
class CheckResult:
    name: str
    kind: Literal["expression", "function", "judge"]
    rule: str  # the expression, the function, or the judge and its rubric
    minimum: float | None
    mean: float  # over all runs of all cases
    version: str = ""  # a digest of the function's code or of the judge's agent


@dataclass(frozen=True)
class Experiment:
    """One run of an eval file, without its cases."""

    file: str  # the eval file's path in the project
    number: int  # from 1, for each file
    variant: str | None
    graph: str
    version: str  # of the graph that ran
    created: float
    status: Literal["running", "finished", "stopped", "crashed"]
    repeats: int
    total: int  # runs of cases
    scored: int
    checks: Sequence[CheckResult]
    passed: bool  # it finished and met every minimum, and no run is `unrecorded`
    spent: Decimal  # what was paid, with the judges
    detail: str | None = None  # why it stopped
    mode: Mode = "reuse"
    budget: Decimal | None = None
    unrecorded: int = 0  # runs of cases

    @property
    def is_baseline(self) -> bool:
        """Whether it is compared with by default. Beside one that lacked recordings, all look good."""
        return self.status == "finished" and not self.unrecorded
