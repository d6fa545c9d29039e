"""The strip that says how an experiment stands, and what has changed since it ran."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from studio.service.evals.results import Experiment
from studio.service.evals.shortfalls import is_missed, why_unrecorded
from studio.web.callers import page_caller
from studio.web.evals.reading import EvalFile, Shown
from studio.web.evals.running import Running
from studio.web.evals.wording import standing_chip
from studio.web.figures import counted
from studio.web.kit import Button, Text, row, set_prop, tag
from studio.web.kit.buttons import Look
from studio.web.lists import KeyedList
from studio.web.values import as_text


class Standing(ui.element):
    def __init__(self, running: Running, watch: Callable[[Experiment], object]) -> None:
        super().__init__()
        self._running, self._watch = running, watch
        with self.classes("s-card s-row s-eval-standing"):
            self._chip: KeyedList[Experiment, Text] = KeyedList(
                row("s-eval-status", role="status"), standing_chip, lambda it: (it.status, it.passed)
            )
            with tag("div", "s-grow s-eval-said") as self._said:
                self._facts = Text("", tag="span")
                self._stale = Text("", "s-eval-stale", tag="span")
                self._notes = Text("", "s-muted", tag="span")
            self._buttons: KeyedList[tuple[str, Experiment], Button] = KeyedList(
                row("s-eval-doings"), self._button, lambda each: (each[0], each[1].number, each[1].created)
            )
            with tag("div", "s-eval-progress", role="progressbar", aria_label="Progress") as self._bar:
                self._fill = tag("div")
        self._by_number: dict[int, Experiment] = {}

    def show(self, shown: Shown, file: EvalFile) -> None:
        new, changed, may_change = shown.new, shown.changed, page_caller().may("change")
        advice = (
            "Press Run eval to score the cases." * (not file.problems)
            or "Add a case to begin." * file.lacks_only_cases
        )
        self._by_number = {each.number: each for each in shown.experiments}
        self._chip.show({"": new} if new else {})
        self._facts.text = as_text(_facts(new), 600) if new else f"No experiment yet. {advice * may_change}"
        self._stale.text = f" Changed since #{new.number}: {', '.join(changed)}." if new and changed else ""
        notes = shown.comparison.notes if shown.comparison and new and new.status == "finished" else ()
        self._notes.text = "".join(f" {note}" for note in notes)
        set_prop(self._said, "title", self._facts.text + self._stale.text + self._notes.text)
        other = next(
            (each for each in shown.experiments if each.status == "running" and each is not new), None
        )
        doings = {"Watch": other} if other else {}
        if new and may_change:
            own = {"running": ["Stop"], "finished": ["Delete"]}.get(new.status, ["Resume", "Delete"])
            doings |= dict.fromkeys(own, new)
        self._buttons.show({name: (name, each) for name, each in doings.items()})
        self._bar.visible = new is not None and new.status != "finished"
        if new:
            set_prop(self._bar, "aria-valuemax", new.total)
            set_prop(self._bar, "aria-valuenow", new.scored)
            self._fill.style(f"width: {new.scored / new.total:.1%}")

    def _button(self, doing: tuple[str, Experiment]) -> Button:
        name, drawn = doing
        shape, act = {
            "Watch": ("autorenew", self._watch),
            "Stop": ("stop", self._running.stop),
            "Resume": ("play_arrow", self._running.resume),
            "Delete": ("delete", self._running.delete),
        }[name]
        label = f"#{drawn.number} is running" if name == "Watch" else name
        look: Look = "plain" if name in ("Stop", "Resume") else "quiet"
        return Button(label, lambda: act(self._by_number.get(drawn.number, drawn)), shape, look=look).classes(
            "s-small"
        )


def _facts(experiment: Experiment) -> str:
    name = f"#{experiment.number}" + ("" if experiment.mode == "reuse" else f" ({experiment.mode})")
    cases = counted(experiment.total // experiment.repeats, "case")
    if experiment.status != "finished":
        total = cases if experiment.repeats == 1 else counted(experiment.total, "run")
        is_spent = experiment.budget is not None and experiment.spent >= experiment.budget
        why = "Its budget is spent." if is_spent and experiment.status == "stopped" else experiment.detail
        return f"{name} has scored {experiment.scored:,} of {total}. {why or ''}".rstrip()
    ran = f"{name} ran {cases}" + f" {experiment.repeats:,} times each" * (experiment.repeats > 1)
    if experiment.unrecorded:
        return f"{name} failed: {why_unrecorded(experiment)}. Run the eval again, not offline, to record it."
    if missed := [f"“{check.name}”" for check in experiment.checks if is_missed(check)]:
        return f"{ran}, and missed the minimum of {', '.join(missed)}."
    return f"{ran}, and met every minimum."
