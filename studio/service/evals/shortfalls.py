"""Where a case fell short, in the words that the terminal, JUnit and Python share."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

from studio.graph.fields import Json
from studio.service.evals.results import CaseResult, CheckResult, Experiment, Score
from studio.text.wording import counted

_LONGEST = 400
_OUTCOMES = {"not_run": "not run", "error": "check raised", "no_verdict": "no verdict"}


@dataclass(frozen=True)
class Shortfall:
    check: CheckResult
    score: Score

    @property
    def kind(self) -> str:
        return _OUTCOMES.get(self.score.outcome) or ("low score" if self.score.value else "wrong")

    def __str__(self) -> str:
        what = f"scored {self.score.value:.3g}" if self.kind == "low score" else self.kind
        return f"{self.check.name}: {what}" + (f": {self.score.reason}" if self.score.reason else "")


def shortfalls(case: CaseResult, checks: Sequence[CheckResult]) -> list[Shortfall]:
    """The scores that are under their check's minimum, or under 1 if it asks for nothing."""
    scored = ((check, case.scores[check.name]) for check in checks if check.name in case.scores)
    return [Shortfall(check, score) for check, score in scored if score.value < (check.minimum or 1)]


def is_missed(check: CheckResult) -> bool:
    return check.minimum is not None and check.mean < check.minimum


def why_unrecorded(experiment: Experiment) -> str:
    """Of an offline experiment with `unrecorded` runs, which fails whatever its scores."""
    runs = counted(experiment.total, "case" if experiment.repeats == 1 else "run")
    return f"{experiment.unrecorded:,} of {runs} asked for a call that is not recorded"


def title_of(case: CaseResult, experiment: Experiment) -> str:
    return case.name if experiment.repeats == 1 else f"{case.name} (repeat {case.repeat})"


def why_not_run(case: CaseResult) -> str:
    return f"not run ({case.status})" + (f": {case.detail}" if case.detail else "")


def score_text(check: CheckResult) -> str:
    """A mean with three decimals, or with all of them if it would seem to meet a minimum that it misses."""
    text = f"{check.mean:.3f}"
    return repr(check.mean) if is_missed(check) and float(text) >= (check.minimum or 0) else text


def in_a_line(value: Json) -> str:
    """As JSON, so that "1" and 1 look different."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."
