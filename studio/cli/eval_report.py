"""An experiment for a person: the cases that fell short, what changed since another, and the scores.

The scores come last, so that they are what is left on the screen.
"""

from __future__ import annotations

from collections.abc import Sequence

from studio.cli.terminal import Terminal, styled
from studio.graph.fields import Json
from studio.service.evals.comparison import CaseChange, Comparison
from studio.service.evals.findings import Findings
from studio.service.evals.parting import Parting
from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.shortfalls import (
    in_a_line,
    is_missed,
    score_text,
    shortfalls,
    title_of,
    why_not_run,
)
from studio.service.evals.summary import Effort, summary
from studio.text.wording import counted, duration, price

_IN_FULL, _LISTED, _LINES_SHOWN = 10, 50, 30  # cases with their details, cases at all, lines of a diff
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_MOVE_STYLES = {"broke": "red", "worse": "red", "mended": "green", "better": "green"}

Cell = str | tuple[str, str]


def tell(terminal: Terminal, found: Findings, seconds: float, has_stand_ins: bool) -> None:
    experiment, figures = found.experiment, summary(found.experiment, found.cases)
    _short_cases(terminal, experiment, found.cases)
    if figures.unstable:
        terminal.result("Unstable: these cases scored differently between repeats.", "bold")
        for name, checks in list(figures.unstable.items())[:_LISTED]:
            terminal.result(f"  {name}: {', '.join(checks)}")
        _more(terminal, len(figures.unstable))
        terminal.result()
    if found.comparison is not None:
        _comparison(terminal, found, found.comparison)
    rows: list[list[Cell]] = [[("Check", "dim"), ("Score", "dim"), ("Minimum", "dim"), "", ""]]
    for check, counts in zip(experiment.checks, figures.checks, strict=True):
        is_judged = check.minimum is not None and experiment.status == "finished"
        standing = ("missed", "red") if is_missed(check) else ("met", "green")
        minimum = "none" if check.minimum is None else f"{check.minimum:g}"
        score = score_text(check) if experiment.status == "finished" else _figure(counts.mean)
        rows.append([check.name, (score, "bold"), minimum, standing if is_judged else "", counts.words])
    terminal.table(rows)
    terminal.result()
    effort = figures.effort
    paid = price(experiment.spent, precise=True) + " (counting stand-ins' example prices)" * (
        has_stand_ins and experiment.spent > 0
    )
    unknown = any(case.cost is None and case.calls > case.reused for case in found.cases)
    parts = (
        f"Paid {paid}" + ", and for calls with no known price" * unknown,
        f"{effort.reused:,} of {counted(effort.calls, 'call')} reused" if effort.calls else "",
        f"Took {duration(seconds)}",
    )
    terminal.result(" ".join(f"{part}." for part in parts if part), "dim")
    terminal.result(found.verdict, "bold green" if experiment.passed else "bold red")


def _short_cases(terminal: Terminal, experiment: Experiment, cases: Sequence[CaseResult]) -> None:
    short = [(case, its) for case in cases if (its := shortfalls(case, experiment.checks))]
    short.sort(key=lambda pair: (not any(is_missed(each.check) for each in pair[1]), pair[0].repeat))
    short.sort(key=lambda pair: not pair[0].unrecorded)
    for case, its in short[:_IN_FULL]:
        thread = f"  thread {case.thread_id}" if case.thread_id else ""
        title = (title_of(case, experiment), "bold")
        terminal.result(styled(terminal.mark("failed"), " ", title, (thread, "dim")))
        if case.status != "completed":
            _block(terminal, why_not_run(case), "yellow")
            continue
        for each in its:
            _block(terminal, str(each), "red" if each.score.outcome == "scored" else "yellow")
        _value(terminal, "input", case.input)
        if case.expected is not None:
            _value(terminal, "expected", case.expected)
        _value(terminal, "output", case.output)
    for case, its in short[_IN_FULL:_LISTED]:
        kinds = (f"{each.check.name}: {each.kind}" for each in its)
        told = ", ".join(kinds) if case.status == "completed" else f"not run ({case.status})"
        terminal.result(
            styled(terminal.mark("failed"), " ", (title_of(case, experiment), "bold"), f"  {told}")
        )
    _more(terminal, len(short))
    if short:
        terminal.result()


def _value(terminal: Terminal, label: str, value: Json) -> None:
    terminal.result(styled((f"  {label + ':':<10}", "dim"), in_a_line(value)))


def _block(terminal: Terminal, text: str, style: str = "", indent: str = "  ") -> None:
    """Text whose lines after the first may be a diff."""
    lines = text.splitlines()
    for number, line in enumerate(lines[:_LINES_SHOWN]):
        own = style if style and not number else _DIFF_STYLES.get(line[:1], "")
        terminal.result(indent + line, own)
    if len(lines) > _LINES_SHOWN:
        terminal.result(f"{indent}and {counted(len(lines) - _LINES_SHOWN, 'more line')}", "dim")


def _more(terminal: Terminal, count: int) -> None:
    if count > _LISTED:
        terminal.result(f"And {count - _LISTED:,} more. --json and the editor have them all.", "dim")


def _comparison(terminal: Terminal, found: Findings, comparison: Comparison) -> None:
    old, moved = comparison.old, comparison.moved
    variant = f" (variant {old.variant})" if old.variant else ""
    terminal.result(f"Against experiment {old.number}{variant}:", "bold")
    for number, case in enumerate(moved[:_LISTED]):
        _changed_case(terminal, case, found.parting(case), with_diff=number < _IN_FULL)
    _more(terminal, len(moved))
    if moved:
        terminal.result()
    rows: list[list[Cell]] = [[(title, "dim") for title in ("Check", "Before", "Now", "Change", "")]]
    for check in comparison.checks:
        change: Cell = ""
        if check.moved and check.old is not None and check.new is not None:
            change = (f"{check.new - check.old:+.3f}", "green" if check.new >= check.old else "red")
        words = check.words + (f" (p = {check.p:.2g})" if check.moved else "")
        rows.append([check.name, _figure(check.old), _figure(check.new), change, words])
    terminal.table(rows)
    before, now = _each(comparison.old_effort), _each(comparison.new_effort)
    if before and now:
        terminal.result(f"A case took {before} before, and takes {now} now.")
    for note in comparison.notes:
        terminal.result(note, "yellow")
    terminal.result()


def _changed_case(terminal: Terminal, case: CaseChange, parting: Parting | str, *, with_diff: bool) -> None:
    scores = ", ".join(
        f"{name} {each.old:.3g} to {each.new:.3g}"
        for name, each in case.checks.items()
        if each.change != "same"
    )
    move = (case.change, _MOVE_STYLES.get(case.change, "yellow"))
    terminal.result(styled("  ", move, " ", (case.name, "bold"), f": {scores}"))
    if isinstance(parting, str):
        terminal.result(f"    {parting}", "dim")
    else:
        terminal.result(f"    The runs part at {parting.place}. {parting.words}")
        _block(terminal, parting.unified() if with_diff else "", indent="    ")


def _figure(mean: float | None) -> str:
    return "-" if mean is None else f"{mean:.3f}"


def _each(effort: Effort) -> str:
    cost = "an unknown cost" if effort.cost is None else price(effort.cost, precise=True)
    return "" if effort.seconds is None else f"{cost} and {duration(effort.seconds)}"
