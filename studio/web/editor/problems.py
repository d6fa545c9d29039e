"""The list of a graph's problems. Each leads to where it can be mended."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from studio.errors import Problem
from studio.web.forms.control import tone_of
from studio.web.kit import Tabs, Text, empty_state, icon, tag

TAB = "Problems"
_MOST_SHOWN = 200


class ProblemList:
    def __init__(self, dock: Tabs, go_to: Callable[[Problem], object]) -> None:
        self._dock, self._go_to = dock, go_to
        self._panel = dock.add(TAB)
        self._shown: Sequence[Problem] | None = None

    def show(self, problems: Sequence[Problem]) -> None:
        if problems == self._shown:
            return
        self._shown = problems
        self._dock.set_label(TAB, f"{TAB} {len(problems)}", tone_of(problems))
        with self._panel.clear():
            if not problems:
                empty_state("task_alt", "No problems", "The graph is checked after every edit.")
            for problem in problems[:_MOST_SHOWN]:
                self._row(problem)
            if len(problems) > _MOST_SHOWN:
                Text(f"and {len(problems) - _MOST_SHOWN:,} more", "s-muted")

    def _row(self, problem: Problem) -> None:
        with tag("button", "s-problem s-row", type="button", data_tone=tone_of([problem])) as row:
            icon(problem.severity)
            if problem.node is not None:
                Text(problem.node, "s-strong s-clip", tag="span")
            Text(problem.message, "s-grow s-wrap", tag="span")
            Text(
                problem.severity + (f", line {problem.line}" if problem.line else ""),
                "s-muted s-small",
                tag="span",
            )
        row.on("click", lambda: self._go_to(problem), args=[])
