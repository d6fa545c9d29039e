"""A tile for each check, for cost and for time, with the change since the other experiment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import ceil
from typing import NamedTuple

from nicegui import ui

from studio.service.evals.comparison import CheckChange
from studio.service.evals.files.model import Check, JudgeCheck
from studio.service.evals.results import CheckResult, Experiment
from studio.service.evals.shortfalls import is_missed
from studio.service.evals.summary import SAME, CheckSummary, Effort
from studio.web.evals.reading import Shown
from studio.web.evals.wording import share
from studio.web.figures import counted, duration, price
from studio.web.kit import Text, chip, row, tag
from studio.web.kit.parts import Tone
from studio.web.lists import KeyedList
from studio.web.values import as_text


class _Figure(NamedTuple):
    name: str
    figure: str = "–"
    notes: tuple[str, ...] = ()
    change: str = ""
    tone: Tone = "plain"
    is_missed: bool = False
    rule: str = ""


class Tiles:
    def __init__(self) -> None:
        self._tiles: KeyedList[_Figure, ui.element] = KeyedList(tag("div", "s-eval-tiles"), _draw)

    def show(self, shown: Shown, checks: Mapping[str, Check]) -> None:
        """`checks` are the file's, whose tiles show their rules until the first experiment."""
        self._tiles.show({str(at): each for at, each in enumerate(_figures(shown, checks))})


def _draw(figure: _Figure) -> ui.element:
    with tag("div", "s-card s-total s-eval-tile", role="group", aria_label=figure.name) as tile:
        Text(figure.name, "s-muted s-small s-clip", title=figure.rule or None)
        with row():
            Text(figure.figure, "s-total-figure")
            chip(figure.change, figure.tone)
        notes = "\n".join(filter(None, figure.notes))
        Text(notes, "s-muted s-small s-eval-tile-note", title=notes)
    tile.props["data-missed"] = figure.is_missed or None
    return tile


def _figures(shown: Shown, checks: Mapping[str, Check]) -> Iterator[_Figure]:
    new, totals, comparison = shown.new, shown.summary, shown.comparison
    if new is None or totals is None:
        yield from (_Figure(name, notes=(_rule(check),)) for name, check in checks.items())
        yield from map(_Figure, ("Cost of a case", "Time of a case"))
        return
    changes = {each.name: each for each in comparison.checks} if comparison else {}
    are_single = all(each is None or each.repeats == 1 for each in (shown.old, new))
    for check, counts in zip(new.checks, totals.checks, strict=True):
        yield _check(new, check, counts, changes.get(check.name), are_single)
    old_effort, new_effort = (comparison.old_effort, comparison.new_effort) if comparison else (None, None)
    yield _cost(new, totals.effort, old_effort, new_effort, shown.is_example)
    yield _time(totals.effort, old_effort, new_effort)


def _rule(check: Check) -> str:
    if isinstance(check, JudgeCheck):
        return as_text(check.rubric or "", 600)
    return as_text(check if isinstance(check, str) else check.call, 600)


def _check(
    new: Experiment, check: CheckResult, counts: CheckSummary, change: CheckChange | None, are_single: bool
) -> _Figure:
    faults = (
        (counts.not_run, "not run"),
        (counts.errors, "check raised"),
        (counts.no_verdict, "no verdict"),
    )
    scored = counts.passed + counts.partly + counts.wrong + sum(count for count, _ in faults)
    figure = f"{counts.passed:,} / {scored:,}"
    needs = f"needs {ceil(round((check.minimum or 0) * new.total, 6)):,}"
    if counts.partly:
        figure, needs = share(counts.mean or 0), f"needs {check.minimum or 0:g}"
    facts = (
        "no minimum" if check.minimum is None else needs,
        f"judged by {check.rule.partition(':')[0]}" if check.kind == "judge" else "",
        *(f"{count:,} {fault}" for count, fault in faults if count),
    )
    notes = (change.words if change else "", " · ".join(filter(None, facts)))
    tile = _Figure(check.name, figure if scored else "–", notes, rule=check.rule)
    tile = tile._replace(is_missed=new.status == "finished" and is_missed(check))
    if change is None or not change.paired or abs(rise := (change.new or 0) - (change.old or 0)) <= SAME:
        return tile
    is_counted = are_single and not (counts.partly or change.better or change.worse)
    size = f"{abs(len(change.mended) - len(change.broke)):,}" if is_counted else share(abs(rise))
    return tile._replace(change=_signed(rise, size), tone="ok" if rise > 0 else "danger")


def _cost(
    new: Experiment, own: Effort, before: Effort | None, after: Effort | None, is_example: bool
) -> _Figure:
    notes = (
        f"{own.reused:,} of {counted(own.calls, 'call')} reused" if own.calls else "",
        f"spent {price(new.spent)}" + ("" if new.budget is None else f" of {price(new.budget)}"),
        "scripted models, at example prices" * is_example,
    )
    unknown = "–" if own.seconds is None else "unknown"
    tile = _Figure("Cost of a case", unknown if own.cost is None else price(own.cost), notes)
    if not (before and after and before.cost) or after.cost is None:
        return tile
    percent = round(100 * (after.cost / before.cost - 1))
    change = _signed(percent, f"{abs(percent):,}%") if percent else ""
    return tile._replace(change=change, tone="ok" if percent < 0 else "warning")


def _time(own: Effort, before: Effort | None, after: Effort | None) -> _Figure:
    notes = ("median", "reused calls count as they first did" * bool(own.reused))
    tile = _Figure("Time of a case", "–" if own.seconds is None else duration(own.seconds), notes)
    if not (before and after) or before.seconds is None or after.seconds is None:
        return tile
    rise = round(after.seconds - before.seconds, 3)
    return tile._replace(change=_signed(rise, duration(abs(rise))) if rise else "")


def _signed(rise: float, size: str) -> str:
    return f"{'+' if rise > 0 else '−'}{size}"
