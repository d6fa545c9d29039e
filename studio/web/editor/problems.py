"""The list of a graph's problems. Each leads to where it can be mended."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from nicegui import ui

from studio.errors import Problem
from studio.web.forms.control import tone_of
from studio.web.kit import Tabs, Text, empty_state, icon, tag
from studio.web.lists import KeyedList

TAB = "Problems"
_MOST_SHOWN = 200


class _Row(ui.element):
    def __init__(self, problem: Problem, go_to: Callable[[Problem], object]) -> None:
        super().__init__("button")
        self._problem = problem
        self.props.update({"type": "button", "data-tone": tone_of([problem])})
        with self.classes("s-problem s-row"):
            icon(problem.severity)
            if problem.node is not None:
                Text(problem.node, "s-strong s-clip", tag="span")
            Text(problem.message, "s-grow s-wrap", tag="span")
            self._place = Text("", "s-muted s-small", tag="span")
        self.on("click", lambda: go_to(self._problem), args=[])

    def follow(self, problem: Problem) -> None:
        """Update the problem, which an edit elsewhere may have moved to another line or edge."""
        self._problem = problem
        self._place.text = problem.severity + (f", line {problem.line}" if problem.line else "")


def _signature(problem: Problem) -> object:
    return problem.severity, problem.node, problem.field, problem.message


class ProblemList:
    def __init__(self, dock: Tabs, go_to: Callable[[Problem], object]) -> None:
        self._dock = dock
        self._shown: Sequence[Problem] | None = None
        with dock.add(TAB):
            self._rows = KeyedList(tag("div"), lambda problem: _Row(problem, go_to), _signature)
            self._end = tag("div", "s-problems-end")

    def show(self, problems: Sequence[Problem]) -> None:
        if problems == self._shown:
            return
        self._shown = problems
        self._dock.set_label(TAB, f"{TAB} {len(problems)}", tone_of(problems))
        keyed, alike = {}, Counter[object]()
        for problem in problems[:_MOST_SHOWN]:
            alike[signature := _signature(problem)] += 1
            keyed[f"{signature} {alike[signature]}"] = problem
        self._rows.show(keyed)
        for key, problem in keyed.items():
            self._rows[key].follow(problem)
        with self._end.clear():
            if not problems:
                empty_state("task_alt", "No problems", "The checks found nothing wrong with this graph.")
            elif len(problems) > _MOST_SHOWN:
                Text(f"and {len(problems) - _MOST_SHOWN:,} more", "s-muted")
