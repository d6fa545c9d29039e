"""One experiment's cases in figures, with no other to compare them with."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean, median

from studio.service.evals.results import CaseResult, Experiment, Score
from studio.text.wording import counted

SAME = 1e-9  # scores that are closer than this differ only by rounding


@dataclass(frozen=True)
class Effort:
    """What cases took. Reused calls count at the price and the time that they first had."""

    cost: Decimal | None  # the mean of the runs that completed. `None` if any is unknown, or there is none.
    seconds: float | None  # their median
    calls: int  # of all runs
    reused: int


@dataclass(frozen=True)
class CheckSummary:
    """One check over the runs that have been scored."""

    name: str
    mean: float | None
    minimum: float | None
    passed: int  # scored 1
    partly: int
    wrong: int  # scored 0
    not_run: int
    errors: int
    no_verdict: int

    @property
    def words(self) -> str:
        """As in "27 of 30 passed, 2 wrong, 1 did not run"."""
        total = self.passed + self.partly + self.wrong + self.not_run + self.errors + self.no_verdict
        others = (
            (self.partly, f"{self.partly:,} in part"),
            (self.wrong, f"{self.wrong:,} wrong"),
            (self.not_run, f"{self.not_run:,} did not run"),
            (self.errors, counted(self.errors, "error")),
            (self.no_verdict, f"{self.no_verdict:,} with no verdict"),
        )
        told = [f"{self.passed:,} of {total:,} passed", *(text for count, text in others if count)]
        return ", ".join(told) if total else "nothing is scored yet"


@dataclass(frozen=True)
class Summary:
    checks: Sequence[CheckSummary]
    effort: Effort
    unstable: Mapping[str, Sequence[str]]


def summary(experiment: Experiment, cases: Sequence[CaseResult]) -> Summary:
    checks = [_check(check.name, check.minimum, scores_of(cases, check.name)) for check in experiment.checks]
    return Summary(checks, effort(cases), unstable(cases))


def _check(name: str, minimum: float | None, scores: Sequence[Score]) -> CheckSummary:
    seen = Counter(
        {1.0: "passed", 0.0: "wrong"}.get(score.value, "partly")
        if score.outcome == "scored"
        else score.outcome
        for score in scores
    )
    counts = (seen[kind] for kind in ("passed", "partly", "wrong", "not_run", "error", "no_verdict"))
    return CheckSummary(name, mean_of(scores), minimum, *counts)


def effort(cases: Sequence[CaseResult], measured: Iterable[CaseResult] | None = None) -> Effort:
    """Cost and time are those of the `measured` runs. One that broke off would pass for cheap and quick."""
    done = [
        run for run in (cases if measured is None else measured) if run.status == "completed" and run.scores
    ]
    costs = [run.cost for run in done if run.cost is not None]
    times = [run.seconds for run in done if run.seconds is not None]
    return Effort(
        sum(costs, Decimal(0)) / len(costs) if costs and len(costs) == len(done) else None,
        median(times) if times else None,
        sum(run.calls for run in cases),
        sum(run.reused for run in cases),
    )


def unstable(cases: Iterable[CaseResult]) -> dict[str, list[str]]:
    """The cases whose repeats scored differently, each with the checks on which they did."""
    found = {}
    for name, runs in by_name(cases).items():
        checks = dict.fromkeys(check for run in runs for check in run.scores) if len(runs) > 1 else {}
        values = {check: [score.value for score in scores_of(runs, check)] for check in checks}
        if varying := [check for check, its in values.items() if max(its) - min(its) > SAME]:
            found[name] = varying
    return found


def by_name(cases: Iterable[CaseResult]) -> dict[str, list[CaseResult]]:
    """Each case's runs."""
    runs = defaultdict(list)
    for run in cases:
        runs[run.name].append(run)
    return dict(runs)


def scores_of(runs: Iterable[CaseResult], check: str) -> list[Score]:
    return [run.scores[check] for run in runs if check in run.scores]


def mean_of(scores: Sequence[Score]) -> float | None:
    return fmean([score.value for score in scores]) if scores else None
