"""The table of cases: one page of all of them, or of those that changed, fail or are unstable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from nicegui import ui

from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.shortfalls import shortfalls
from studio.service.evals.summary import effort
from studio.web.batches.parts import in_a_line
from studio.web.evals.compared import answer_of, mismatches, reads_expected
from studio.web.evals.reading import CaseLine, Shown
from studio.web.evals.wording import FAULTS, RIGHT, Mark, draw_mark, mark_of
from studio.web.figures import price
from studio.web.kit import Button, Text, chip, empty_state, row, set_prop, tag
from studio.web.kit.buttons import perform
from studio.web.kit.parts import Tone
from studio.web.lists import KeyedList, Pager, keep_in_address
from studio.web.values import as_text

_PAGE = 25
_FILTERS: dict[str, tuple[Callable[[CaseLine], bool], str]] = {
    "": (lambda _: True, "No cases yet"),
    "changed": (lambda line: line.is_changed, "No case changed its score"),
    "failing": (lambda line: line.is_failing, "No case is failing"),
    "unstable": (lambda line: line.is_unstable, "No case is unstable"),
}
_HINTS = {
    "": "Add one here, or open a run in the editor and press Add to eval.",
    "unstable": "A case is unstable if its repeats score differently. Run with options sets the repeats.",
}
_TONES: dict[str, Tone] = {
    "broke": "danger",
    "worse": "danger",
    "mixed": "warning",
    "mended": "ok",
    "better": "ok",
    "unstable": "warning",
}
_ARROWS = """(event) => {
  const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!side) return;
  event.preventDefault();
  event.target.closest("tr")[side]?.querySelector("button").focus();
}"""


class CaseTable(ui.element):
    def __init__(self, only: str, choose: Callable[[str], object]) -> None:
        super().__init__()
        self._only = only if only in _FILTERS else ""
        self._shown, self._chosen = Shown((), {}), ""
        self._order: dict[str, None] = {}
        self._sorted_for: object = None
        with self.classes("s-card s-list"):
            with row("s-eval-filters", role="group", aria_label="Show cases"):
                self._filters = {
                    name: Button("", partial(self._filter, name), look="quiet") for name in _FILTERS
                }
                self._pager = Pager(_PAGE, self._draw, "page")
            with tag("table", "s-table s-eval-cases", aria_label="Cases") as self._table:
                with tag("thead"), tag("tr"):
                    Text("Case", "s-eval-name", tag="th", scope="col")
                    Text("Expected", "s-eval-expected", tag="th", scope="col")
                    self._old = Text("", "s-eval-old s-clip", tag="th", scope="col")
                    self._new = Text("", "s-eval-new s-clip", tag="th", scope="col")
                    with tag("th", "s-eval-change", scope="col"):
                        Text("Change", "s-unseen", tag="span")
                    Text("Cost", "s-figure s-eval-cost", tag="th", scope="col")
                body = tag("tbody").on("keydown", js_handler=_ARROWS)
            self._lines: KeyedList[str, _Line] = KeyedList(body, lambda name: _Line(name, choose))
            self._empty: KeyedList[str, ui.element] = KeyedList(tag("div"), _nothing)

    def show(self, shown: Shown, chosen: str) -> None:
        self._shown, self._chosen = shown, chosen
        self._draw()

    def turn_to_first_page(self) -> None:
        self._pager.offset = 0
        keep_in_address(page="")

    def _filter(self, name: str) -> None:
        self._only = name
        self.turn_to_first_page()
        keep_in_address(show=name)
        self._draw()

    def _names(self) -> list[str]:
        """Those that changed come first. Until the last result has arrived, a line keeps its place."""
        shown, holds = self._shown, _FILTERS[self._only][0]
        pair = [each and (each.number, each.status == "finished") for each in (shown.old, shown.new)]
        if self._sorted_for != (view := (self._only, pair)):
            moved = shown.comparison.moved if shown.comparison else ()
            self._sorted_for, self._order = view, dict.fromkeys(case.name for case in moved)
        held = {name: None for name, line in shown.lines.items() if holds(line)}
        self._order = {name: None for name in self._order if name in held} | held
        return list(self._order)

    def _draw(self) -> None:
        shown, names = self._shown, self._names()
        for name, button in self._filters.items():
            count = sum(map(_FILTERS[name][0], shown.lines.values()))
            button.text = f"{name.capitalize() or 'All'} {count:,}"
            set_prop(button, "aria-pressed", "true" if name == self._only else "false")
        offset = self._pager.fit(len(names))
        names = names[offset : offset + _PAGE]
        self._old.text, self._new.text = _heading(shown.old), _heading(shown.new)
        if (shown.old is None) != ("s-eval-alone" in self._table.classes):
            self._table.classes(toggle="s-eval-alone")
        self._lines.show({name: name for name in names})
        stop = self._chosen if self._chosen in names else next(iter(names), None)
        for name in names:
            self._lines[name].follow(shown, is_chosen=name == self._chosen, is_stop=name == stop)
        self._table.visible = bool(names)
        self._empty.show({} if names else {"": self._only})


def _nothing(only: str) -> ui.element:
    with tag("div", "s-list") as element:
        empty_state("search_off" if only else "playlist_add", _FILTERS[only][1], _HINTS.get(only, ""))
    return element


def _heading(experiment: Experiment | None) -> str:
    return f"#{experiment.number} {experiment.variant or ''}".rstrip() if experiment else "Result"


class _Cell(NamedTuple):
    mark: Mark | None
    text: str = "–"
    passed: str = ""  # of its repeats


def _cell(runs: Sequence[CaseResult], experiment: Experiment | None) -> _Cell:
    if not runs or experiment is None:
        return _Cell(None)
    checks = experiment.checks
    mark, marks = mark_of(runs, checks), [mark_of([run], checks) for run in runs]
    if mark not in (RIGHT, *FAULTS.values()):
        return _Cell(mark, "")
    run = runs[marks.index(mark)]
    missed = [each.check for each in shortfalls(run, checks)]
    wrong = {each.place: each.given for check in missed for each in mismatches(run, check) if each.place}
    text = in_a_line(wrong or answer_of(run, checks) if run.status == "completed" else run.detail)
    if len(checks) > 1 and run.status == "completed" and not all(map(reads_expected, missed)):
        text += f" ({', '.join(check.name for check in missed)})"
    return _Cell(mark, text, f"{marks.count(RIGHT)}/{len(runs)}" * (len(runs) > 1))


class _Line(ui.element):
    """It changes in place, so that no click on it is lost. Tab stops at one line. Arrows reach the rest."""

    def __init__(self, name: str, choose: Callable[[str], object]) -> None:
        super().__init__("tr")
        self._name = name
        self._drawn: dict[ui.element, object] = {}
        self.props["data-case"] = text = as_text(name, 300)
        self.on("click", lambda: perform(choose, name), args=[])
        with self:
            with tag("td", "s-eval-name"):
                self._button = Text(text, "s-clip", tag="button", type="button", title=text)
            self._expected = Text("", "s-muted s-eval-expected", tag="td")
            self._old, self._new = tag("td", "s-eval-old"), tag("td", "s-eval-new")
            self._change = tag("td", "s-eval-change")
            self._cost = Text("", "s-figure s-muted s-eval-cost", tag="td")

    def follow(self, shown: Shown, *, is_chosen: bool, is_stop: bool) -> None:
        line = shown.lines[self._name]
        set_prop(self, "data-chosen", is_chosen or None)
        set_prop(self._button, "aria-current", "true" if is_chosen else None)
        set_prop(self._button, "tabindex", "0" if is_stop else "-1")
        given = line.new[0] if line.new else line.case or line.old[0]
        self._expected.text = in_a_line(given.expected)
        set_prop(self._expected, "title", self._expected.text)
        new = _cell(line.new, shown.new)
        if not line.new and line.case and line.case.problem:
            new = _Cell(FAULTS["not_run"], in_a_line(line.case.problem))
        for place, experiment, cell in (
            (self._old, shown.old, _cell(line.old, shown.old)),
            (self._new, shown.new, new),
        ):
            set_prop(place, "data-number", f"#{experiment.number}" if experiment else None)
            if self._is_new(place, cell):
                with place.clear():
                    (draw_mark(cell.mark, cell.passed) if cell.mark else Text("", "s-muted")).text = cell.text
                place.props["title"] = cell.text
        move = line.change.change if line.change else "same"
        word = "unstable" * line.is_unstable if move in ("same", "unscored") else move
        if self._is_new(self._change, word):
            with self._change.clear():
                if word:
                    chip(word, _TONES.get(word, "plain"))
        cost = effort(line.new).cost
        self._cost.text = "–" if cost is None else price(cost)

    def _is_new(self, place: ui.element, content: object) -> bool:
        before, self._drawn[place] = self._drawn.get(place), content
        return before != content
