"""What an experiment found: in full for the report, and in the public form of `evaluate` and `--json`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from studio.errors import NotFound
from studio.graph.fields import Json
from studio.service.evals import reading
from studio.service.evals.comparison import CaseChange, Comparison, compare
from studio.service.evals.files.model import Eval
from studio.service.evals.parting import Parting, first_difference
from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.shortfalls import is_missed, score_text, why_unrecorded
from studio.service.evals.staleness import changed_since
from studio.service.evals.summary import unstable
from studio.store.database import Database
from studio.text.wording import counted


@dataclass(frozen=True)
class EvaluatedCase:
    """One run of a case."""

    name: str
    repeat: int
    status: str
    detail: str | None  # why it did not complete
    expected: Json
    output: Json
    checks: dict[str, float]
    outcomes: dict[str, str]  # of each check: scored, not_run, error or no_verdict
    reasons: dict[str, str]  # the judges' reasons, and the checks' errors
    unrecorded: bool  # offline, it or a judge asked for a call that is not recorded
    thread_id: str | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` gives. It is true if the experiment passed, so it can be asserted."""

    experiment: int
    status: str
    passed: bool
    summary: str
    checks: dict[str, float]  # each one's mean
    cost: float  # US dollars that were paid
    calls: int
    reused: int
    unstable: dict[str, list[str]]
    comparison: dict[str, Json] | None
    cases: list[EvaluatedCase]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<{self.summary}>"


class Findings:
    def __init__(
        self, database: Database, experiment: Experiment, eval: Eval, against: Experiment | None
    ) -> None:
        self._database, self.experiment = database, experiment
        self.cases = reading.cases(database, experiment)
        self.comparison = None if against is None else self._compare(eval, against)

    def _compare(self, eval: Eval, old: Experiment) -> Comparison:
        runs = reading.cases(self._database, old)
        comparison = compare((old, runs), (self.experiment, self.cases))
        if old.variant != self.experiment.variant and (
            changed := changed_since(self._database, eval, old, runs)
        ):
            note = f"Changed since experiment {old.number}, besides the variant: {', '.join(changed)}."
            return replace(comparison, notes=[*comparison.notes, note])
        return comparison

    @property
    def verdict(self) -> str:
        it = self.experiment
        name = f"Experiment {it.number}" + (f" (variant {it.variant})" if it.variant else "")
        if it.status != "finished":
            return (
                f"{name} is unfinished, with {it.scored:,} of {counted(it.total, 'run')} scored. {it.detail}"
            )
        if it.unrecorded:
            return (
                f"{name} failed: {why_unrecorded(it)}. To record it, run the same eval without --offline, "
                f"and commit its recordings."
            )
        missed = (
            f"{check.name} is {score_text(check)}, under its minimum of {check.minimum:g}"
            for check in it.checks
            if is_missed(check)
        )
        return f"{name} passed." if it.passed else f"{name} failed: {'; '.join(missed)}."

    def parting(self, case: CaseChange) -> Parting | str:
        """Where the case's two runs first differ, or a sentence on why there is no such place."""
        old, new = (run and run.thread_id for run in (case.old, case.new))
        try:
            if old and new:
                return first_difference(self._database, old, new) or "Both runs did the same."
        except NotFound:
            pass
        return "One of the runs has no thread to compare."

    def evaluation(self) -> Evaluation:
        it = self.experiment
        return Evaluation(
            experiment=it.number,
            status=it.status,
            passed=it.passed,
            summary=self.verdict,
            checks={check.name: check.mean for check in it.checks},
            cost=float(it.spent),
            calls=sum(case.calls for case in self.cases),
            reused=sum(case.reused for case in self.cases),
            unstable=unstable(self.cases),
            comparison=None if self.comparison is None else self._compared(self.comparison),
            cases=list(map(_evaluated, self.cases)),
        )

    def _compared(self, comparison: Comparison) -> dict[str, Json]:
        checks = {
            check.name: {key: value for key, value in vars(check).items() if key not in ("name", "paired")}
            | {"may_be_chance": check.may_be_chance}
            for check in comparison.checks
        }
        efforts = {"old": comparison.old_effort, "new": comparison.new_effort}
        return {
            "against": comparison.old.number,
            "checks": checks,
            "cost": {side: None if it.cost is None else float(it.cost) for side, it in efforts.items()},
            "seconds": {side: it.seconds for side, it in efforts.items()},
            "cases": [self._changed(case) for case in comparison.moved],
            "notes": list(comparison.notes),
        }

    def _changed(self, case: CaseChange) -> dict[str, Json]:
        parting = self.parting(case)
        return {
            "name": case.name,
            "change": case.change,
            "checks": {name: asdict(score) for name, score in case.checks.items()},
            "first_difference": None
            if isinstance(parting, str)
            else {"node": parting.place, "diff": parting.unified()},
        }


def _evaluated(case: CaseResult) -> EvaluatedCase:
    return EvaluatedCase(
        name=case.name,
        repeat=case.repeat,
        status=case.status,
        detail=case.detail,
        expected=case.expected,
        output=case.output,
        checks={name: score.value for name, score in case.scores.items()},
        outcomes={name: score.outcome for name, score in case.scores.items()},
        reasons={name: score.reason for name, score in case.scores.items() if score.reason},
        unrecorded=case.unrecorded,
        thread_id=case.thread_id,
    )
