"""The chosen case: where its two runs first differ, its checks, its repeats and its values."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from nicegui import ui

from studio.errors import NotFound
from studio.graph.merge import same
from studio.service.evals.parting import Parting, first_difference
from studio.service.evals.results import CaseResult, CheckResult, Experiment
from studio.service.studio import Studio
from studio.web.addresses import run_address
from studio.web.batches.parts import in_a_line
from studio.web.diff import DiffLine, draw_lines, text_lines
from studio.web.evals.compared import Mismatch, answer_of, mismatches, reads_expected
from studio.web.evals.reading import CaseLine, Shown
from studio.web.evals.wording import FAULTS, WRONG, draw_mark, mark_of, mark_of_score, share
from studio.web.kit import Button, IconButton, LinkButton, Text, code_block, fold, row, stack, tag
from studio.web.records.readable import show_readable
from studio.web.values import as_text

_REASON = 2000  # characters
_MOST_MISMATCHES = 5
_TITLES = {"writes": "What it wrote", "result": "The call's result"}
_UNPAIRED = {
    "added": "Only #{new} has this case.",
    "removed": "Only #{old} has this case.",
    "edited": "Its input or expected value is another in #{old}, so its scores are not compared.",
}

Accept = Callable[[CaseResult], object]


@dataclass(frozen=True)
class _Parted:
    words: str = ""  # if there is no parting
    parting: Parting | None = None
    diffs: dict[str, list[DiffLine]] = field(default_factory=dict)


class CasePanel(ui.element):
    """With no `accept`, it offers no change to the file."""

    def __init__(self, studio: Studio, accept: Accept | None, close: Callable[[], object]) -> None:
        super().__init__("section")
        self._database, self._accept, self._close = studio.database, accept, close
        self._drawn: object = None
        self._repeat: tuple[object, int] | None = None  # that the user chose, and of which case
        self._lock = asyncio.Lock()
        self.classes("s-card s-stack s-eval-case").props.update(
            {"aria-label": "Chosen case", "tabindex": "-1"}
        )
        self.visible = False

    async def show(self, shown: Shown, name: str) -> None:
        async with self._lock:
            self._shown, self._name = shown, name
            if (line := shown.lines.get(name)) is None:
                self.visible, self._drawn = False, None
                return
            old, new = self._runs(shown, line)
            numbers = [each and each.number for each in (shown.old, shown.new)]
            if (drawn := (line, old, new, numbers)) == self._drawn:
                return
            parted = await asyncio.to_thread(self._part, old, new)
            if not self.is_deleted:
                self._drawn, self.visible = drawn, True
                with self.clear():
                    self._draw(shown, line, old, new, parted)

    def _runs(self, shown: Shown, line: CaseLine) -> tuple[CaseResult | None, CaseResult | None]:
        """With repeats, two that show the change, or else the worst."""
        new = min(
            line.new,
            key=lambda run: (not run.scores, sum(s.value for s in run.scores.values())),
            default=None,
        )
        if line.change and line.change.moved:
            new = line.change.new
        if shown.new and self._repeat and self._repeat[0] == (shown.new.number, line.name):
            new = next((run for run in line.new if run.repeat == self._repeat[1]), new)
        return line.change.old if line.change else None, new

    async def _choose_repeat(self, experiment: Experiment, run: CaseResult) -> None:
        self._repeat = (experiment.number, run.name), run.repeat
        await self.show(self._shown, self._name)
        ui.run_javascript(f"getHtmlElement({self.id}).querySelector('[aria-pressed=true]')?.focus()")

    def _part(self, old: CaseResult | None, new: CaseResult | None) -> _Parted:
        if not (old and new and old.scores and new.scores and old.thread_id and new.thread_id):
            return _Parted()
        try:
            parting = first_difference(self._database, old.thread_id, new.thread_id)
        except NotFound:
            return _Parted("One of the two runs has been deleted, so they cannot be compared.")
        if parting is None:
            return _Parted("The two runs did the same at every node.")
        return _Parted("", parting, {aspect: text_lines(a, b) for aspect, a, b in parting.differences})

    def _draw(
        self, shown: Shown, line: CaseLine, old: CaseResult | None, new: CaseResult | None, parted: _Parted
    ) -> None:
        with row("s-eval-case-head"):
            Text(as_text(line.name, 300), "s-grow s-wrap", tag="h2")
            IconButton("Close the case", "close", self._close).classes("s-small")
        self._draw_buttons(shown, line, old, new, parted.parting)
        if shown.old and shown.new and line.change and (why := _UNPAIRED.get(line.change.change)):
            Text(why.format(old=shown.old.number, new=shown.new.number), "s-muted")
        if line.case and line.case.problem and not new:
            Text(as_text(line.case.problem, _REASON), "s-danger s-wrap")
        _draw_parting(parted)
        if new and shown.new:
            _draw_checks(new, old, shown.new, shown.old)
            if len(line.new) > 1:
                self._draw_repeats(shown.new, line, new)
        given = new or line.case or line.old[0]
        is_all = not parted.diffs
        with fold("Input, expected value and output" if new else "Input and expected value", is_open=is_all):
            values = {"Input": dict(given.input), "Expected": given.expected, "Output": new and new.output}
            for title, value in values.items():
                with _part(title):
                    Text("None", "s-muted") if value is None else show_readable(value)

    def _draw_buttons(
        self,
        shown: Shown,
        line: CaseLine,
        old: CaseResult | None,
        new: CaseResult | None,
        parting: Parting | None,
    ) -> None:
        """Above the rest, whose height changes as results arrive."""
        with row("s-eval-case-buttons"):
            if new and new.thread_id:
                LinkButton(
                    "Open in the debugger", run_address(new.thread_id, parting.new.step if parting else None)
                )
            if old and old.thread_id and shown.old:
                address = run_address(old.thread_id, parting.old.step if parting else None)
                link = LinkButton(f"Open #{shown.old.number}", address)
                link.props["aria-label"] = f"Open #{shown.old.number} in the debugger"
            if self._accept and new and shown.new and _is_acceptable(new, line, shown.new.checks):
                Button("Accept as expected", partial(self._accept, new))
        if new and line.case and not same(new.expected, line.case.expected):
            Text(f"The file now expects: {in_a_line(line.case.expected) or 'nothing'}", "s-eval-stale s-wrap")

    def _draw_repeats(self, experiment: Experiment, line: CaseLine, shown: CaseResult) -> None:
        with _part("Repeats, which score differently" if line.is_unstable else "Repeats"):
            for run in line.new:
                pick = partial(self._choose_repeat, experiment, run)
                with Button("", pick, look="quiet").classes("s-small s-eval-repeat") as button:
                    Text(f"Repeat {run.repeat}", tag="span")
                    draw_mark(mark_of([run], experiment.checks)).text = in_a_line(
                        answer_of(run, experiment.checks)
                    )
                button.props["aria-pressed"] = "true" if run is shown else "false"


def _is_acceptable(run: CaseResult, line: CaseLine, checks: Sequence[CheckResult]) -> bool:
    """Whether it has a result that the file does not expect yet."""
    if line.case is None or run.status != "completed" or not run.scores:
        return False
    return not same(answer_of(run, checks), line.case.expected)


def _part(title: str) -> ui.element:
    with stack("s-eval-part", role="group", aria_label=title) as part:
        Text(title, tag="h3")
    return part


def _draw_parting(parted: _Parted) -> None:
    if parted.parting is None:
        if parted.words:
            Text(parted.words, "s-muted")
        return
    with tag("p", "s-muted s-wrap"):
        Text("The two runs first differ at ", tag="span")
        Text(as_text(parted.parting.place, 300), "s-eval-node", tag="strong")
        Text(f". {parted.parting.words}", tag="span")
    for aspect, lines in parted.diffs.items():
        with _part(_TITLES.get(aspect, f"Its {aspect}")), tag("div", "s-code s-diff", tabindex="0"):
            draw_lines(lines)


def _draw_checks(run: CaseResult, old: CaseResult | None, new: Experiment, before: Experiment | None) -> None:
    with _part("Checks"):
        if not run.scores:
            draw_mark(mark_of([run], new.checks))
        elif run.status != "completed":
            draw_mark(FAULTS["not_run"]).text = f"({run.status})"
            if run.detail:
                code_block(as_text(run.detail, _REASON))
        else:
            for check in new.checks:
                score, earlier = run.scores[check.name], old.scores.get(check.name) if old else None
                facts = [_reason(run, check)]
                if before and earlier and earlier.value != score.value:
                    was = {0.0: "failed", 1.0: "passed"}.get(earlier.value, f"scored {share(earlier.value)}")
                    facts.append(f"It {was} in #{before.number}.")
                with draw_mark(mark_of_score(score, check)).classes(replace="s-wrap"):
                    figure = f" {share(score.value)}" if 0 < score.value < 1 else ""
                    Text(f"{check.name}{figure} ", "s-strong", tag="span", title=check.rule)
                    Text(as_text(" ".join(filter(None, facts)), _REASON), "s-muted", tag="span")
        if run.checks_thread_id:
            Text(
                "Open the run of its judges and functions",
                "s-small",
                tag="a",
                href=run_address(run.checks_thread_id),
            )


def _in_words(mismatch: Mismatch) -> str:
    values = mismatch.given, mismatch.expected
    given, expected = (f"“{words}”" if (words := in_a_line(each)) else "nothing" for each in values)
    if given == expected:  # as for the number 412 and the text "412"
        given, expected = (json.dumps(each, ensure_ascii=False) for each in values)
    start = f"For {mismatch.place} it" if mismatch.place else "It"
    return f"{start} gave {given}, where {expected} is expected."


def _reason(run: CaseResult, check: CheckResult) -> str:
    score = run.scores[check.name]
    if score.reason or mark_of_score(score, check) != WRONG:
        return score.reason or ""
    if found := mismatches(run, check):
        more = len(found[_MOST_MISMATCHES:])
        return " ".join(map(_in_words, found[:_MOST_MISMATCHES])) + f" And {more:,} more." * bool(more)
    expected = f", where expected is {in_a_line(run.expected) or 'empty'}" * reads_expected(check)
    return f"{check.rule}{expected}."
