"""How the pages name experiments, and mark what became of a case."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from studio.service.evals.results import CaseResult, CheckResult, Experiment, Score
from studio.service.evals.shortfalls import shortfalls
from studio.web.kit import Text, chip, icon, row
from studio.web.kit.parts import Tone

BASE = "no variant"


class Mark(NamedTuple):
    kind: str
    tone: Tone
    shape: str


RIGHT = Mark("right", "ok", "check")
WRONG = Mark("wrong", "danger", "close")
WAITING = Mark("waiting", "plain", "more_horiz")
RUNNING = Mark("running", "accent", "autorenew")
# The gravest first.
FAULTS = {
    "not_run": Mark("not run", "warning", "block"),
    "error": Mark("check raised", "warning", "bug_report"),
    "no_verdict": Mark("no verdict", "warning", "help_outline"),
    "scored": WRONG,
}


def share(score: float) -> str:
    """Only a full score reads as 1, and only none as 0."""
    return f"{min(max(score, 0.01), 0.99) if 0 < score < 1 else score:.2f}"


def label(experiment: Experiment) -> str:
    """As in "#7 small · today 14:02"."""
    moment = datetime.fromtimestamp(experiment.created)
    days = (date.today() - moment.date()).days
    day = {0: "today", 1: "yesterday"}.get(days, f"{moment:%b} {moment.day}")
    return f"#{experiment.number} {experiment.variant or ''}".rstrip() + f" · {day} {moment:%H:%M}"


def standing_chip(experiment: Experiment) -> Text:
    marks = {
        "running": Mark("Running", "accent", "autorenew"),
        "stopped": Mark("Stopped", "plain", "stop"),
        "crashed": Mark("Interrupted", "danger", "bolt"),
        "finished": Mark("Passed", "ok", "check") if experiment.passed else Mark("Failed", "danger", "close"),
    }
    text, tone, shape = marks[experiment.status]
    with chip("", tone).classes("s-status") as element:
        icon(shape)
        Text(text, tag="span")
    return element


def mark_of_score(score: Score, check: CheckResult) -> Mark:
    return RIGHT if score.value >= (check.minimum or 1) else FAULTS[score.outcome]


def mark_of(runs: Sequence[CaseResult], checks: Sequence[CheckResult]) -> Mark:
    """Of a case's runs together: the gravest fault in any."""
    outcomes = {each.score.outcome for run in runs for each in shortfalls(run, checks)}
    if fault := next((mark for outcome, mark in FAULTS.items() if outcome in outcomes), None):
        return fault
    if all(run.scores for run in runs):
        return RIGHT
    return WAITING if all(run.status in ("unstarted", "stopped", "crashed") for run in runs) else RUNNING


def draw_mark(mark: Mark, passed: str = "") -> Text:
    """Its icon, and its name where the icon is not enough. Gives the text beside it, to fill."""
    with row("s-eval-mark", data_tone=mark.tone, data_mark=mark.kind):
        shape = icon(mark.shape)
        if passed:
            Text(passed, "s-strong", tag="span", title="Repeats that passed")
        if mark in (RIGHT, WRONG):
            shape.props.update({"aria-hidden": None, "role": "img", "aria-label": mark.kind})
        else:
            Text(mark.kind, "s-strong", tag="span")
        return Text("", "s-clip", tag="span")
