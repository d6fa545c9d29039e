"""Two experiments side by side. Cases are paired by name, and only like is compared with like."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, get_args

from studio.graph.merge import same
from studio.service.evals.chance import LEVEL, sign_test
from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.summary import SAME, Effort, by_name, effort, mean_of, scores_of
from studio.service.evals.summary import unstable as unstable
from studio.text.wording import counted

# A score broke if it went from 1 to 0, and was mended if it went from 0 to 1. Any smaller move is worse or
# better. `mixed` is a case that rose on one check and fell on another.
Move = Literal["broke", "worse", "mixed", "mended", "better", "same"]
# Why a case is left out. An `edited` one has another input or expected value.
Unpaired = Literal["added", "removed", "edited", "unscored"]

Scored = tuple[Experiment, Sequence[CaseResult]]

_LEFT_OUT = {
    "added": "only in the new experiment",
    "removed": "only in the old experiment",
    "edited": "with a changed input or expected value",
    "unscored": "not scored in both",
}
_RULES = {
    "added": "a new check",
    "removed": "no longer checked",
    "changed": "the check itself changed: not compared",
}


@dataclass(frozen=True)
class ScoreChange:
    """One check of one case. Each side is the mean of its repeats."""

    old: float
    new: float

    @property
    def change(self) -> Move:
        rise = self.new - self.old
        if abs(rise) <= SAME:
            return "same"
        if abs(rise) == 1:
            return "mended" if rise > 0 else "broke"
        return "better" if rise > 0 else "worse"


@dataclass(frozen=True)
class CaseChange:
    name: str
    change: Move | Unpaired
    checks: Mapping[str, ScoreChange]  # those that are compared
    old: CaseResult | None  # with repeats, two runs that show the change
    new: CaseResult | None

    @property
    def moved(self) -> bool:
        return bool(self.checks) and self.change != "same"


@dataclass(frozen=True)
class CheckChange:
    """If the rule is the `same`, the means are over the paired cases. Otherwise they are over all."""

    name: str
    rule: Literal["same", "changed", "added", "removed"]
    old: float | None
    new: float | None
    paired: int = 0  # cases
    broke: Sequence[str] = ()
    mended: Sequence[str] = ()
    worse: Sequence[str] = ()
    better: Sequence[str] = ()
    p: float = 1.0  # of the sign test over cases

    @property
    def moved(self) -> bool:
        return any((self.broke, self.mended, self.worse, self.better))

    @property
    def may_be_chance(self) -> bool:
        """False also if no case moved, since there is then no difference to doubt."""
        return self.moved and self.p > LEVEL

    @property
    def words(self) -> str:
        """As in "3 mended, 1 broke: may be chance"."""
        if self.rule != "same":
            return _RULES[self.rule]
        if not self.moved:
            return "no case changed" if self.paired else "no case to compare"
        moves = {"mended": self.mended, "better": self.better, "broke": self.broke, "worse": self.worse}
        counts = ", ".join(f"{len(names):,} {move}" for move, names in moves.items() if names)
        return f"{counts}: {'may be chance' if self.may_be_chance else 'unlikely to be chance'}"


@dataclass(frozen=True)
class Comparison:
    old: Experiment
    new: Experiment
    checks: Sequence[CheckChange]
    cases: Sequence[CaseChange]  # in the new experiment's order, and then the removed ones
    old_effort: Effort  # cost and time are over the paired cases that completed in both
    new_effort: Effort
    unstable: Mapping[str, Sequence[str]]  # in the new experiment
    notes: Sequence[str]  # sentences on what was left out, to be shown with the figures

    @property
    def moved(self) -> list[CaseChange]:
        """The cases whose scores changed, those that broke first."""
        return sorted(
            (case for case in self.cases if case.moved), key=lambda c: get_args(Move).index(c.change)
        )


def compare(old: Scored, new: Scored) -> Comparison:
    (before, old_runs), (after, new_runs) = old, new
    old_rules, new_rules = (
        {it.name: (it.kind, it.rule, it.version) for it in side.checks} for side in (before, after)
    )
    alike = [name for name, rule in new_rules.items() if old_rules.get(name) == rule]
    olds, news = by_name(old_runs), by_name(new_runs)
    cases = [_case(name, olds.get(name, []), news.get(name, []), alike) for name in news | olds]
    checks = [
        _check(name, cases)
        if name in alike
        else CheckChange(
            name,
            "added" if name not in old_rules else "changed" if name in new_rules else "removed",
            mean_of(scores_of(old_runs, name)),
            mean_of(scores_of(new_runs, name)),
        )
        for name in new_rules | old_rules
    ]
    measured = {
        case.name
        for case in cases
        if case.change not in _LEFT_OUT
        and all(
            any(run.status == "completed" and run.scores for run in side[case.name]) for side in (olds, news)
        )
    }
    old_effort, new_effort = (
        effort(runs, (run for run in runs if run.name in measured)) for runs in (old_runs, new_runs)
    )
    notes = _notes(before, after, cases)
    return Comparison(before, after, checks, cases, old_effort, new_effort, unstable(new_runs), notes)


def _case(name: str, old: list[CaseResult], new: list[CaseResult], checks: Sequence[str]) -> CaseChange:
    if why := _unpaired(old, new):
        return CaseChange(name, why, {}, next(iter(old), None), next(iter(new), None))
    changes = {}
    for check in checks:
        before, after = mean_of(scores_of(old, check)), mean_of(scores_of(new, check))
        if before is not None and after is not None:
            changes[check] = ScoreChange(before, after)
    moves = {each.change for each in changes.values()}
    is_mixed = moves & {"broke", "worse"} and moves & {"mended", "better"}
    change: Move = "mixed" if is_mixed else min(moves, key=get_args(Move).index, default="same")

    def lead(run: CaseResult) -> float:
        """How far a run lies in the direction in which the case moved."""
        return sum((each.new - each.old) * run.scores[check].value for check, each in changes.items())

    was, now = ([run for run in runs if run.scores] for runs in (old, new))
    return CaseChange(name, change, changes, min(was, key=lead), max(now, key=lead))


def _unpaired(old: list[CaseResult], new: list[CaseResult]) -> Unpaired | None:
    if not old or not new:
        return "added" if new else "removed"
    if not all(any(run.scores for run in runs) for runs in (old, new)):
        return "unscored"
    is_alike = same(dict(old[0].input), dict(new[0].input)) and same(old[0].expected, new[0].expected)
    return None if is_alike else "edited"


def _check(name: str, cases: Sequence[CaseChange]) -> CheckChange:
    paired = {case.name: case.checks[name] for case in cases if name in case.checks}
    if not paired:
        return CheckChange(name, "same", None, None)
    broke, mended, worse, better = (
        [case for case, score in paired.items() if score.change == move]
        for move in ("broke", "mended", "worse", "better")
    )
    old, new = fmean(score.old for score in paired.values()), fmean(score.new for score in paired.values())
    p = sign_test(len(mended) + len(better), len(broke) + len(worse))
    return CheckChange(name, "same", old, new, len(paired), broke, mended, worse, better, p)


def _notes(old: Experiment, new: Experiment, cases: Sequence[CaseChange]) -> list[str]:
    notes = [
        f"Experiment {each.number} is unfinished: {each.scored:,} of {counted(each.total, 'run')} scored."
        for each in (old, new)
        if each.scored < each.total
    ]
    counts = Counter[str](case.change for case in cases)
    if left_out := [
        f"{counted(counts[why], 'case')} {text}" for why, text in _LEFT_OUT.items() if counts[why]
    ]:
        notes.append(f"Left out of the comparison: {', '.join(left_out)}.")
    if old.repeats != new.repeats:
        notes.append(
            f"Experiment {old.number} has {counted(old.repeats, 'run')} of each case, and experiment "
            f"{new.number} has {new.repeats:,}. A case counts once, with the mean of its runs."
        )
    return notes
